"""Small programs of our own, for what no stock program does."""

import pytest

from harness.ndcm import NDCM, output

MISTAKES = """
from contextlib import suppress
from pyverbs import enums as e
from pyverbs.addr import AH, AHAttr
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

context = Context(name="ndcm0")
domain, queue = PD(context), CQ(context, 4)
pair = QP(domain, QPInitAttr(qp_type=e.IBV_QPT_RC, scq=queue, rcq=queue))
buffer = SGE(8, 8, 0)
for mistake in (
    lambda: pair.post_recv(RecvWR(num_sge=1, sg=[buffer])),
    lambda: pair.post_send(SendWR(num_sge=1, sg=[buffer])),
    lambda: pair.post_send(SendWR(num_sge=2, sg=[buffer, buffer])),
    lambda: pair.modify(QPAttr(qp_state=e.IBV_QPS_INIT), e.IBV_QP_STATE | e.IBV_QP_PORT),
    lambda: pair.modify(QPAttr(qp_state=e.IBV_QPS_RTS), e.IBV_QP_STATE),
    lambda: AH(domain, attr=AHAttr()),
):
    with suppress(Exception):
        mistake()
"""


@pytest.mark.parametrize("order", [("0.0.0.0", "::"), ("::", "0.0.0.0")])
def test_each_family_has_its_own_listener_on_one_port(run, user, order):
    server = run.start(NDCM.with_name("run_dual_stack"), *order)
    server.expect_text("listening")
    for address, listener in ("127.0.0.1", "0.0.0.0"), ("[::1]", "::"):
        user.start(NDCM, "connect", f"{address}:7471")
        server.expect_text(f"{listener} RDMA_CM_EVENT_CONNECT_REQUEST")


def test_the_trace_names_each_call_that_fails_and_the_cause(run):
    program = run.start("/usr/bin/python3", "-c", MISTAKES, flags=["--trace"])
    output(program)
    assert program.stderr.splitlines() == [
        "ndcm: post_recv fails: the QP is in RESET",
        "ndcm: post_send fails: the QP is not in RTS",
        "ndcm: post_send fails: num_sge is 2, and the queue takes 1",
        "ndcm: ibv_modify_qp fails: the move to INIT lacks IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX",
        "ndcm: ibv_modify_qp fails: a QP cannot move from RESET to RTS",
        "ndcm: ibv_create_ah fails: the device does not support it",
    ]
