"""RoCE traffic of any amount, made from the frames of one captured connection."""

import struct
from collections.abc import Iterator
from pathlib import Path

from harness.capture import ETHERNET_SIZE, Record, icrc_of, records

CAPTURES = Path(__file__).parents[1] / "captures"

# Offsets in an IPv4 frame
BTH = ETHERNET_SIZE + 28
MAD_BODY = BTH + 20 + 24

SEND_ONLY, ACKNOWLEDGE = 0x04, 0x11


def sealed(frame: bytearray) -> bytes:
    """With its lengths and its ICRC made right."""
    struct.pack_into("!H", frame, ETHERNET_SIZE + 2, len(frame) - ETHERNET_SIZE)
    struct.pack_into("!H", frame, BTH - 4, len(frame) - BTH + 8)
    frame[-4:] = icrc_of(bytes(frame[ETHERNET_SIZE:]))
    return bytes(frame)


def patched(frame: bytes, fields: dict[int, bytes]) -> bytes:
    """Of a CM message, by the offsets in its body."""
    copy = bytearray(frame)
    for offset, value in fields.items():
        copy[MAD_BODY + offset:MAD_BODY + offset + len(value)] = value
    return sealed(copy)


def rc_packet(like: bytes, opcode: int, qpn: int, psn: int, rest: bytes) -> bytes:
    bth = struct.pack("!BBHII", opcode, 0, 0xFFFF, qpn, psn % 2**24)
    return sealed(bytearray(like[:BTH] + bth + rest + bytes(4)))


def many_connections(count: int, rounds: int, size: int = 1024) -> Iterator[Record]:
    """All connect, take turns to send and be acknowledged, and disconnect."""
    model = records(CAPTURES / "connect-disconnect.pcap")
    req, rep, rtu, dreq, drep = (frame for _, frame in model)

    def frames() -> Iterator[bytes]:
        # A connection's two numbers serve as its ids and as its QPs.
        pairs = [(2 * n + 2, 2 * n + 3) for n in range(count)]
        for active, passive in pairs:
            ours, theirs = active.to_bytes(4, "big"), passive.to_bytes(4, "big")
            yield patched(req, {0: ours, 32: ours[1:]})
            yield patched(rep, {0: theirs + ours, 12: theirs[1:]})
            yield patched(rtu, {0: ours + theirs})
        for turn in range(rounds):
            for active, passive in pairs:
                psn = 1500 * active + turn
                yield rc_packet(req, SEND_ONLY, passive, psn, bytes(size))
                yield rc_packet(rep, ACKNOWLEDGE, active, psn, b"\x1f\0\0\0")
        for active, passive in pairs:
            ours, theirs = active.to_bytes(4, "big"), passive.to_bytes(4, "big")
            yield patched(dreq, {0: ours + theirs, 8: theirs[1:]})
            yield patched(drep, {0: theirs + ours})

    return ((number / 1e6, frame) for number, frame in enumerate(frames()))
