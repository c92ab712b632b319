"""examples/firmware on raw frames, against the guest's kernel across the tap."""

import pytest

from harness.ndcm import BIN, REPLY, REQUEST, depths, output, padded, qp_depths, wishes
from vm.pair import PEER
from vm.rig.guest import GUEST_IPV4

pytestmark = [pytest.mark.guest_only, pytest.mark.only_on("rxe")]

FIRMWARE = BIN.resolve() / "example_firmware"
ADDRESS = "198.51.100.3"


def test_the_firmware_connects(guest, tap):
    peer = guest.start(PEER, "listen", GUEST_IPV4, 0, *wishes(16, 4, "from Linux"))
    port = peer.expect("listening")["port"]
    assert output(tap.start(FIRMWARE, "tap0", ADDRESS, port, GUEST_IPV4)).splitlines() == [
        "firmware: established, and the peer says from Linux",
        "firmware: closed: disconnected",
    ]
    request = peer.expect("request")
    assert (depths(request), request["pdata"]) == ((2, 8), padded("hello", REQUEST))
    peer.expect("established")
    peer.expect("disconnected")
    assert peer.wait() == 0


def test_the_firmware_accepts(guest, tap):
    firmware = tap.start(FIRMWARE, "tap0", ADDRESS, 7471)
    firmware.expect_text("listening")
    peer = guest.start(PEER, "connect", ADDRESS, 7471, *wishes(16, 4, "from Linux"))
    established = peer.expect("established")
    assert (qp_depths(established), established["pdata"]) == ((2, 4), padded("welcome", REPLY))
    firmware.expect_text("established, and the peer says from Linux")

    peer.interrupt()
    assert peer.expect("disconnected").get("reason", 0) == 0
    assert output(firmware).endswith("closed: peer_disconnected\n")
