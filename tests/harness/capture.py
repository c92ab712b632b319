"""Reads and writes pcap files, with no help from ndcm."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

ETHERNET, RAW_IP, COOKED, ERF, COOKED_V2 = 1, 101, 113, 197, 276
ETHERNET_SIZE = 14

Record = tuple[float, bytes]  # A time in seconds, and a frame.


def records(path: Path) -> Iterator[Record]:
    data = path.read_bytes()
    offset = 24
    while offset < len(data):
        seconds, microseconds, size = struct.unpack_from("<III", data, offset)
        yield seconds + microseconds / 1e6, data[offset + 16:offset + 16 + size]
        offset += 16 + size


def ip_packets(path: Path) -> Iterator[bytes]:
    return (frame[ETHERNET_SIZE:] for _, frame in records(path))


def write_records(file: BinaryIO, frames: Iterable[Record], link_type: int = ETHERNET) -> None:
    file.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link_type))
    for time, frame in frames:
        seconds, microseconds = divmod(round(time * 1e6), 1_000_000)
        file.write(struct.pack("<IIII", seconds, microseconds, len(frame), len(frame)) + frame)


def write_capture(path: Path, frames: Iterable[Record], link_type: int = ETHERNET) -> Path:
    with path.open("wb") as file:
        write_records(file, frames, link_type)
    return path


def icrc_of(packet: bytes) -> bytes:
    """Of an IP packet. The CRC takes the fields that routers may change as all ones."""
    masked = bytearray(packet[:-4])
    if packet[0] >> 4 == 4:
        udp, variant = 20, [1, 8, 10, 11]
    else:
        udp, variant = 40, [1, 2, 3, 7]
        masked[0] |= 0x0F
    for offset in (*variant, udp + 6, udp + 7, udp + 8 + 4):
        masked[offset] = 0xFF
    return zlib.crc32(b"\xff" * 8 + masked).to_bytes(4, "little")


def icrc_is_right(packet: bytes) -> bool:
    return icrc_of(packet) == packet[-4:]
