"""ndcm against a plain librdmacm program, in InfiniBand's handshake.

Depths are unequal powers of two: a swap shows, and a device's rounding does not.
"""

import re

import pytest

from harness.ndcm import (
    CONSUMER_REJECT, HOLD, NOBODY_LISTENS, REJECT, REPLY, REQUEST,
    depths, padded, qp_depths, wishes,
)
from vm.pair import hang_up, on_each_fabric, on_each_fabric_and_family

pytestmark = pytest.mark.only_on("rxe")

# Linux repeats a REQ after 4.6 s, and only a repeat is answered with an MRA.
SLOW = 8


@on_each_fabric_and_family
def test_ndcm_connects(pair):
    peer, port = pair.peer_listens(*wishes(16, 4, "welcome"))
    ndcm = pair.ndcm_connects(port, *wishes(8, 2, "hello"), *HOLD)

    request = peer.expect("request")
    assert depths(request) == (2, 8)
    assert request["pdata"] == padded("hello", REQUEST)

    ours = ndcm.expect("established")
    assert ours["fabric"] == pair.ndcm.fabric
    assert ours["pdata"] == padded("welcome", REPLY)
    assert depths(ours) == qp_depths(ours) == (4, 2)
    assert qp_depths(peer.expect("established")) == (2, 4)
    hang_up(ndcm, peer)


@on_each_fabric_and_family
def test_ndcm_accepts(pair):
    ndcm, port = pair.ndcm_listens(*wishes(16, 4, "welcome"))
    peer = pair.peer_connects(port, *wishes(8, 2, "hello"))

    request = ndcm.expect("request")
    assert depths(request) == (2, 8)
    assert request["pdata"] == padded("hello", REQUEST)

    theirs = peer.expect("established")
    assert theirs["pdata"] == padded("welcome", REPLY)
    assert depths(theirs) == qp_depths(theirs) == (4, 2)
    ours = ndcm.expect("established")
    assert ours["fabric"] == pair.ndcm.fabric
    assert depths(ours) == qp_depths(ours) == (2, 4)
    hang_up(peer, ndcm)


@on_each_fabric
def test_full_private_data_and_the_accepting_peer_hangs_up(pair):
    peer, port = pair.peer_listens("--pdata", "p" * REPLY)
    ndcm = pair.ndcm_connects(port, "--pdata", "n" * REQUEST, *HOLD)
    assert peer.expect("request")["pdata"] == "6e" * REQUEST
    assert ndcm.expect("established")["pdata"] == "70" * REPLY
    peer.expect("established")
    hang_up(peer, ndcm)


@on_each_fabric
def test_zero_depth_and_the_accepting_ndcm_hangs_up(pair):
    ndcm, port = pair.ndcm_listens(*wishes(8, 8))
    peer = pair.peer_connects(port, *wishes(4, 0))
    assert qp_depths(peer.expect("established")) == (4, 0)
    assert qp_depths(ndcm.expect("established")) == (0, 4)
    hang_up(ndcm, peer)


@on_each_fabric_and_family
def test_ndcm_is_rejected(pair):
    peer, port = pair.peer_listens("--reject", "--pdata", "busy")
    ndcm = pair.ndcm_connects(port)
    rejected = ndcm.expect("rejected")
    assert (rejected["reason"], rejected["pdata"]) == (CONSUMER_REJECT, padded("busy", REJECT))
    assert (ndcm.wait(), peer.wait()) == (1, 0)


@on_each_fabric_and_family
def test_ndcm_rejects(pair):
    ndcm, port = pair.ndcm_listens("--reject", "--pdata", "busy")
    peer = pair.peer_connects(port)
    rejected = peer.expect("rejected")
    assert (rejected["reason"], rejected["pdata"]) == (CONSUMER_REJECT, padded("busy", REJECT))
    assert (ndcm.wait(), peer.wait()) == (0, 0)


@on_each_fabric
def test_ndcms_reply_is_rejected(pair):
    ndcm, port = pair.ndcm_listens("--pdata", "welcome")
    peer = pair.peer_connects(port, "--reject", "--pdata", "no thanks")
    assert peer.expect("reply")["pdata"] == padded("welcome", REPLY)
    rejected = ndcm.expect("rejected")
    assert (rejected["reason"], rejected["pdata"]) == (CONSUMER_REJECT, padded("no thanks", REJECT))
    assert (ndcm.wait(), peer.wait()) == (0, 0)
    assert "established" not in ndcm.event_names()


@on_each_fabric
def test_ndcm_finds_nobody_listening(pair):
    ndcm = pair.ndcm_connects(9)
    rejected = ndcm.expect("rejected")
    assert rejected["reason"] == NOBODY_LISTENS
    assert "nobody listens on that port" in rejected["message"]
    assert ndcm.wait() == 1


@on_each_fabric
def test_the_peer_calls_the_wrong_port(pair):
    ndcm, _ = pair.ndcm_listens()
    assert pair.peer_connects(9).expect("rejected")["reason"] == NOBODY_LISTENS
    assert ndcm.event_names() == ["listening"]


@on_each_fabric
def test_a_greedy_reply_raises_resp_res_but_not_init_depth(pair):
    peer, port = pair.peer_listens(*wishes(16, 32), "--greedy")
    ndcm = pair.ndcm_connects(port, *wishes(4, 2), *HOLD)
    ours = ndcm.expect("established")
    assert depths(ours) == qp_depths(ours) == (4, 16)
    assert qp_depths(peer.expect("established")) == (16, 32)
    hang_up(ndcm, peer)


@on_each_fabric
def test_a_greedy_reply_beyond_the_limit_is_rejected_with_both_numbers(pair):
    peer, port = pair.peer_listens(*wishes(64, 4), "--greedy")
    ndcm = pair.ndcm_connects(port, *wishes(4, 2), "--max-resp-res", 16)
    peer.expect("rejected")
    assert ndcm.wait() == 1
    assert {"64", "16"} <= set(re.findall(r"\d+", ndcm.events()[-1]["message"]))


@pytest.mark.guest_only
@pytest.mark.parametrize("pair", ["roce"], indirect=True)
class TestSlowAccept:
    """On rdmacm the kernel does this for ndcm."""

    def test_ndcm_waits_on_the_kernels_mra(self, pair):
        peer, port = pair.peer_listens("--delay", SLOW)
        ndcm = pair.ndcm_connects(port, "--timeout", 60, "--trace", *HOLD)
        ndcm.expect("established")
        ndcm.expect_text("MRA")
        peer.expect("established")
        hang_up(ndcm, peer)

    def test_the_kernel_waits_on_ndcms_mra(self, pair):
        ndcm, port = pair.ndcm_listens("--accept-delay", SLOW, "--trace")
        peer = pair.peer_connects(port)
        peer.expect("established")
        ndcm.expect("established")
        ndcm.expect_text("MRA")
        hang_up(peer, ndcm)
        assert len(ndcm.events("request")) == 1
