"""Atomics both ways at once, between ndcm and a plain verbs program on the kernel's stack."""

import pytest

from harness.ndcm import NDCM, endpoint, wishes
from vm.pair import on_each_fabric

pytestmark = pytest.mark.only_on("rxe")


def trade_atomics(pair, adds, faults):
    """Returns ndcm's last event."""
    peer, port = pair.peer_listens(*wishes(8, 4), "--atomics", adds)
    ndcm = pair.ndcm.machine.start(
        NDCM.with_name("atomics_client"), endpoint(pair.peer_address, port), adds, faults,
        env={"NDCM_FABRIC": pair.ndcm.fabric})
    total = 3 * adds
    for side in (ndcm, peer):
        assert side.expect("atomics")["originals"] == [*range(0, total, 3), total, total]
    ndcm.interrupt()
    for side in (ndcm, peer):
        assert side.expect("word")["value"] == 2**64 - 1 - total
        assert side.wait() == 0
    return ndcm.events()[-1]


@on_each_fabric
def test_atomics_pass_both_ways(pair):
    trade_atomics(pair, 500, "none")


@pytest.mark.guest_only
@pytest.mark.parametrize("pair", ["roce"], indirect=True)
def test_neither_side_executes_an_atomic_twice_when_packets_are_lost_and_repeated(pair):
    ours = trade_atomics(pair, 100, "loss=5%,repeat=10%")
    assert ours["retries"] > 0
    assert ours["duplicates"] > 0
