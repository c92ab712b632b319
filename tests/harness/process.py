"""A running program, here or in the guest, whose output can be waited for."""

import json
import shlex
import signal
import threading
from collections.abc import Callable, Sequence
from typing import Any

Event = dict[str, Any]

STDOUT, STDERR = 1, 2
SANITIZER_MARKS = ("Sanitizer", ": runtime error: ")


class Process:
    """Its machine reports through `feed` and `finish`, from any thread.

    A wait that outlasts `patience` seconds fails: the limit catches hangs, and measures nothing.
    """

    def __init__(self, argv: Sequence[str], kill: Callable[[int], None], patience: float | None):
        self.argv = argv
        self.patience = patience
        self.status: int | None = None
        self._kill = kill
        self._output = {STDOUT: bytearray(), STDERR: bytearray()}
        self._changed = threading.Condition()
        self._events_taken = 0

    def feed(self, stream: int, data: bytes) -> None:
        with self._changed:
            self._output[stream] += data
            self._changed.notify_all()

    def finish(self, status: int) -> None:
        with self._changed:
            self.status = status
            self._changed.notify_all()

    @property
    def stdout(self) -> str:
        return self._output[STDOUT].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._output[STDERR].decode(errors="replace")

    def events(self, kind: str | None = None) -> list[Event]:
        """The complete lines so far, each of which must be a JSON object."""
        events = [json.loads(line) for line in self.stdout.split("\n")[:-1]]
        return [event for event in events if kind in (None, event["event"])]

    def event_names(self) -> list[str]:
        return [event["event"] for event in self.events()]

    def expect(self, kind: str) -> Event:
        """Waits for the next event of this kind, passing over others."""
        self._wait_until(lambda: kind in self.event_names()[self._events_taken:], f"event '{kind}'")
        self._events_taken = self.event_names().index(kind, self._events_taken) + 1
        return self.events()[self._events_taken - 1]

    def expect_text(self, text: str) -> None:
        self._wait_until(lambda: text in self.stdout or text in self.stderr, repr(text))

    def wait(self) -> int:
        self._wait_until(lambda: self.status is not None, "exit")
        assert self.status is not None
        return self.status

    def send_signal(self, number: int) -> None:
        if self.status is None:
            self._kill(number)

    def interrupt(self) -> None:
        self.send_signal(signal.SIGINT)

    @property
    def tripped_sanitizer(self) -> bool:
        # A sanitizer exits with 1, as an expected failure does, so the status cannot tell.
        return any(mark in self.stderr for mark in SANITIZER_MARKS)

    def __repr__(self) -> str:
        return f"$ {shlex.join(self.argv)}\n{self.stdout}{self.stderr}[status {self.status}]"

    def _wait_until(self, done: Callable[[], bool], what: str) -> None:
        with self._changed:
            self._changed.wait_for(lambda: done() or self.status is not None, self.patience)
            assert done(), f"no {what} from\n{self!r}"
