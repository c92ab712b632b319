"""The pytest fixtures and rules that both black-box suites use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from harness import Unavailable
from harness.machine import Host, Machine

SKIPPED = 77  # What ctest is told to read as a skip.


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


@pytest.fixture
def host() -> Iterator[Machine]:
    with supervised(Host()) as machine:
        yield machine


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.exitstatus == pytest.ExitCode.OK and "skipped" in reporter.stats:
        in_ci = os.environ.get("CI") == "true"
        session.exitstatus = pytest.ExitCode.TESTS_FAILED if in_ci else SKIPPED
