"""tests/vm/test_run.py holds the guest's kernel to the same transcript."""

import pytest

from harness.run import SCRIPT, TRANSCRIPT

# Linux's text and ours. Each has its row in docs/run.md.
DIFFERENCES = [
    ("flow_control 1", "flow_control 0"),
    ("timeout 16", "timeout 14"),
]


@pytest.mark.parametrize("flags", [(), ("--ack-timeout", "10ms")])
def test_the_script_prints_what_it_does_on_linux(run, flags):
    expected = TRANSCRIPT.read_text()
    for linux, ours in DIFFERENCES:
        assert expected.count(linux) == 1
        expected = expected.replace(linux, ours)

    script = run.start(SCRIPT, "127.0.0.1", flags=flags)
    script.wait()
    assert script.stdout.splitlines() == expected.splitlines()
    assert script.status == 0
