"""What a fixture wraps around the machine that it gives a test."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from harness import Unavailable
from harness.machine import Machine


@contextmanager
def skip_if_unavailable() -> Iterator[None]:
    try:
        yield
    except Unavailable as reason:
        pytest.skip(str(reason))


@contextmanager
def supervised(machine: Machine) -> Iterator[Machine]:
    """Ends a test's programs with the test, and prints them for pytest to show if it failed."""
    try:
        yield machine
    finally:
        processes = machine.reap()
        print(*processes, sep="\n\n")
    assert [process for process in processes if process.tripped_sanitizer] == []
