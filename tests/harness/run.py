"""Programs under `ndcm run`."""

import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import pytest

from harness.machine import PATH, Machine
from harness.ndcm import NDCM
from harness.process import Process

LIBRARY = NDCM.with_name("libndcm_verbs.so")
SCRIPT = NDCM.with_name("cm_script")
# What SCRIPT prints on Linux 6.12 with Soft-RoCE.
TRANSCRIPT = Path(__file__).parents[1] / "run" / "script" / "linux.txt"

PATIENCE = 60


def need(program: str) -> None:
    if not shutil.which(program, path=PATH):
        pytest.skip(f"needs the program '{program}'")


class Run:
    def __init__(self, machine: Machine):
        self.machine = machine

    def start(self, *command: object, flags: Sequence[object] = (), **env: str) -> Process:
        need(str(command[0]))
        return self.machine.start(NDCM, "run", *flags, "--", *command, env=env)

    def serve(self, port: int, *command: object, flags: Sequence[object] = ()) -> Process:
        """Returns once the server waits on this TCP or UDP port. Stock servers do not say when."""
        server = self.start(*command, flags=flags)
        deadline = time.monotonic() + PATIENCE
        while not self._is_waited_on(port):
            assert server.status is None and time.monotonic() < deadline, server
            time.sleep(0.01)
        return server

    def _is_waited_on(self, port: int) -> bool:
        # A UDP port opens at the bind, before the listen. After that, its owner soon sleeps.
        owner = re.search(r"pid=(\d+)", self.machine.shell(f"ss -Hlnptu sport = :{port}"))
        return owner is not None and ") S " in Path(f"/proc/{owner[1]}/stat").read_text()
