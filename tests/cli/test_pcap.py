"""--pcap, judged by Wireshark and zlib, and the ICRC of what really leaves the socket."""

import socket
import struct

import pytest

from harness.capture import icrc_is_right, ip_packets
from harness.ndcm import failure, pinged, wishes

REQ, REP, RTU, DREQ, DREP = 0x10, 0x13, 0x14, 0x15, 0x16

# RC opcodes. Those of a long message are its first, middle and last.
SEND, READ_REQUEST, ACKNOWLEDGE = 0x04, 0x0C, 0x11
LONG_WRITE, LONG_READ_RESPONSE = [0x06, 0x07, 0x08], [0x0D, 0x0E, 0x0F]


@pytest.fixture(params=["127.0.0.1", "::1"])
def captures(request, ndcm, tmp_path):
    """One connection, as each side recorded it."""
    paths = tmp_path / "server.pcap", tmp_path / "client.pcap"
    server, port = ndcm.listen(request.param, *wishes(16, 4), "--count", 1, "--pcap", paths[0])
    client = ndcm.connect(request.param, port, *wishes(8, 2), "--pcap", paths[1])
    assert (client.wait(), server.wait()) == (0, 0)
    return paths


def test_the_icrc_check_agrees_with_linux():
    ack = bytearray.fromhex(
        "45000030 281e4000 40118e99 c0000202 c0000203 e00f12b7 001c0000"
        "1100ffff 00000018 00e351a4 1f000001 7adec2ea"
    )
    assert icrc_is_right(ack)
    ack[-5] ^= 1
    assert not icrc_is_right(ack)


def test_wireshark_decodes_the_handshake(captures, tshark):
    for path in captures:
        rows = tshark(path, "infiniband.mad.attributeid", "udp.dstport", "_ws.malformed")
        assert [int(row[0], 0) for row in rows] == [REQ, REP, RTU, DREQ, DREP]
        assert {row[1:] for row in rows} == {("4791", "")}


def test_wireshark_reads_the_depths(captures, tshark):
    names = ["req.initdepth", "req.responderres", "rep.initdepth", "rep.respres"]
    rows = tshark(captures[1], *(f"infiniband.cm.{name}" for name in names))
    assert [int(field, 0) for row in rows for field in row if field] == [8, 2, 2, 4]


def test_every_recorded_icrc_is_right(captures):
    for path in captures:
        packets = list(ip_packets(path))
        assert len(packets) >= 5
        assert all(map(icrc_is_right, packets))


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_wireshark_decodes_a_ping_whose_icrcs_are_right(ndcm, tshark, tmp_path, address):
    path = tmp_path / "client.pcap"
    size = 3001  # Three packets, and padding in the last.
    _, port = ndcm.answer_pings(address)
    client = ndcm.ping(address, port, "--count", 1, "--size", size, "--mtu", 1024, "--pcap", path)
    assert pinged(client) == (1, size)
    assert all(map(icrc_is_right, ip_packets(path)))

    rows = tshark(path, "infiniband.bth.opcode", "infiniband.reth.dmalen", "_ws.malformed")
    assert {malformed for _, _, malformed in rows} == {""}
    opcodes = [int(opcode, 0) for opcode, _, _ in rows]
    assert ACKNOWLEDGE in opcodes
    transfers = [opcode for opcode in opcodes if opcode < ACKNOWLEDGE]
    assert transfers == [SEND, READ_REQUEST, *LONG_READ_RESPONSE, *LONG_WRITE]
    assert [int(length, 0) for _, length, _ in rows if length] == [size, size]


def test_the_icrc_on_the_wire_is_right(ndcm, silent_peer):
    address, port = silent_peer.getsockname()
    ndcm.connect(address, port)
    payload, (source, source_port) = silent_peer.recvfrom(4096)
    # An unconnected socket that never fragments sends id 0.
    ip = struct.pack("!BxHHHxB2x", 0x45, 28 + len(payload), 0, 0x4000, socket.IPPROTO_UDP)
    udp = struct.pack("!HHH2x", source_port, port, 8 + len(payload))
    assert icrc_is_right(ip + socket.inet_aton(source) + socket.inet_aton(address) + udp + payload)


def test_ctrl_c_leaves_a_whole_file(ndcm, tmp_path):
    server, port = ndcm.listen("127.0.0.1", "--pcap", tmp_path / "server.pcap")
    assert ndcm.connect("127.0.0.1", port).wait() == 0
    server.interrupt()
    assert server.wait() == 0
    assert sum(map(icrc_is_right, ip_packets(tmp_path / "server.pcap"))) >= 5


def test_a_file_that_cannot_be_written_is_named(ndcm, tmp_path):
    path = tmp_path / "missing" / "server.pcap"
    assert str(path) in failure(ndcm.start("listen", "127.0.0.1:0", "--pcap", path))["message"]
