"""tests/vm/test_run.py holds the guest's kernel to the same transcript."""

from harness.run import SCRIPT, TRANSCRIPT


def test_the_script_prints_what_it_does_on_linux(run):
    script = run.start(SCRIPT, "127.0.0.1")
    script.wait()
    assert script.stdout == TRANSCRIPT.read_text()
    assert script.status == 0
