"""Places to run a program: the interface, and this machine."""

import os
import signal
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from io import BufferedReader

from harness.process import STDERR, STDOUT, Process

# Debian keeps ip, rdma and modinfo off an ordinary user's path.
PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


def clean_environment() -> dict[str, str]:
    """The caller's own NDCM_* settings must not steer a test."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NDCM_")}
    return kept | {"PATH": PATH}


class Machine(ABC):
    def __init__(self) -> None:
        self._started: list[Process] = []

    @abstractmethod
    def _spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> Process:
        ...

    def start(self, *argv: object, env: Mapping[str, str] | None = None) -> Process:
        process = self._spawn([str(word) for word in argv], env or {})
        self._started.append(process)
        return process

    def shell(self, script: str) -> str:
        """Runs a step of set-up, which must succeed, and returns its output."""
        process = self.start("sh", "-ec", script)
        assert process.wait() == 0, process
        return process.stdout

    def reap(self) -> list[Process]:
        """Ends what still runs, and returns all that was started since the last call."""
        started, self._started = self._started, []
        for process in started:
            process.send_signal(signal.SIGKILL)
            process.wait()
        return started


class Host(Machine):
    """This machine. Each command runs under `prefix`, which must exec it."""

    def __init__(self, prefix: Sequence[str] = ()):
        super().__init__()
        self.prefix = list(prefix)

    def _spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> Process:
        child = subprocess.Popen(
            [*self.prefix, *argv],
            env=clean_environment() | dict(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        process = Process(argv, child.send_signal, patience=60)

        def copy(pipe: BufferedReader, stream: int) -> None:
            with pipe:
                while data := pipe.read1():
                    process.feed(stream, data)

        copiers = [
            threading.Thread(target=copy, args=job, daemon=True)
            for job in ((child.stdout, STDOUT), (child.stderr, STDERR))
        ]

        def watch() -> None:
            for copier in copiers:
                copier.join()
            process.finish(child.wait())

        for thread in (*copiers, threading.Thread(target=watch, daemon=True)):
            thread.start()
        return process
