"""The empty first message of --peer-to-peer. siw works without it, so only the wire can tell."""

import struct
import sys
from pathlib import Path

import pytest

from harness.ndcm import HOLD
from harness.process import Event
from vm.pair import Pair, hang_up, on_rdmacm

pytestmark = [pytest.mark.guest_only, pytest.mark.only_on("siw")]

WATCH_TCP = Path(__file__).with_name("watch_tcp.py")

# RDMAP's opcodes (RFC 5040), and the size of a write's header.
WRITE, READ_REQUEST = 0, 1
TAGGED_HEADER = 14


def operation(segment: Event) -> tuple[int, int]:
    """The opcode of the write or read request in an MPA frame, and the bytes that it moves."""
    frame = bytes.fromhex(segment["data"])
    length, control = struct.unpack_from("!HxB", frame)
    opcode = control & 0x0F
    if opcode == READ_REQUEST:
        return opcode, int.from_bytes(frame[32:36], "big")
    return opcode, length - TAGGED_HEADER


@on_rdmacm
@pytest.mark.parametrize("listen", [Pair.ndcm_listens, Pair.peer_listens], ids=["ndcm", "peer"])
@pytest.mark.parametrize(
    "options, expected",
    [
        pytest.param(["--peer-to-peer", "on"], [(READ_REQUEST, 0)], id="read"),
        pytest.param(["--peer-to-peer", "on", "--init-depth", 0], [(WRITE, 0)], id="write"),
        pytest.param([], [], id="off"),
    ],
)
def test_what_follows_the_mpa_exchange(guest, pair, listen, options, expected):
    server, port = listen(pair)
    wire = guest.start(sys.executable, "-ISB", WATCH_TCP, port)
    wire.expect("watching")

    client = pair.ndcm_connects(port, *options, *HOLD)
    client.expect("established")
    server.expect("established")
    for _ in range(1 + len(expected)):
        wire.expect("segment")
    hang_up(client, server)

    assert wire.wait() == 0
    request, *rest = wire.events("segment")
    assert bytes.fromhex(request["data"]).startswith(b"MPA ID Req Frame")
    assert list(map(operation, rest)) == expected
    assert server.event_names() == ["listening", "request", "established", "disconnected"]
    assert client.event_names() == ["established", "disconnected"]
