"""The pytest fixtures and rules that both black-box suites use."""

import os
from collections.abc import Iterator

import pytest

from harness.guards import supervised
from harness.machine import Host, Machine

SKIPPED = 77  # What ctest is told to read as a skip.


@pytest.fixture
def host() -> Iterator[Machine]:
    with supervised(Host()) as machine:
        yield machine


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.exitstatus == pytest.ExitCode.OK and "skipped" in reporter.stats:
        in_ci = os.environ.get("CI") == "true"
        session.exitstatus = pytest.ExitCode.TESTS_FAILED if in_ci else SKIPPED
