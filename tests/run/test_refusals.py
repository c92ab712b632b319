"""Reliable connections only."""

import pytest

from harness.ndcm import NDCM, output


def test_each_call_out_of_scope_gives_eopnotsupp(run):
    lines = output(run.start(NDCM.with_name("run_refusals"))).splitlines()
    assert len(lines) == 17
    assert [line for line in lines if not line.endswith(": EOPNOTSUPP")] == []


@pytest.mark.parametrize(
    "command, says",
    [
        ("ibv_ud_pingpong", "Couldn't create QP"),
        ("ibv_uc_pingpong", "Couldn't create QP"),
        ("ibv_xsrq_pingpong", "Couldn't Open the XRC Domain"),
        ("udaddy", "Operation not supported"),
        ("rstream", "Operation not supported"),
    ],
)
def test_a_stock_program_out_of_scope_says_so_and_does_not_crash(run, command, says):
    program = run.start(*command.split())
    assert program.wait() > 0
    assert says in program.stdout + program.stderr
