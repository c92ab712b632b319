"""Reads what --pcap wrote, with no help from ndcm."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

LINK_HEADER_SIZES = {1: 14, 101: 0}  # Ethernet, and raw IP.


def ip_packets(path: Path) -> Iterator[bytes]:
    data = path.read_bytes()
    link_header = LINK_HEADER_SIZES[struct.unpack_from("<I", data, 20)[0]]
    offset = 24
    while offset < len(data):
        (size,) = struct.unpack_from("<I", data, offset + 8)
        yield data[offset + 16 + link_header:offset + 16 + size]
        offset += 16 + size


def icrc_is_right(packet: bytes) -> bool:
    """Of an IP packet. The CRC takes the fields that routers may change as all ones."""
    masked = bytearray(packet[:-4])
    if packet[0] >> 4 == 4:
        udp, variant = 20, [1, 8, 10, 11]
    else:
        udp, variant = 40, [1, 2, 3, 7]
        masked[0] |= 0x0F
    for offset in (*variant, udp + 6, udp + 7, udp + 8 + 4):
        masked[offset] = 0xFF
    return zlib.crc32(b"\xff" * 8 + masked) == int.from_bytes(packet[-4:], "little")
