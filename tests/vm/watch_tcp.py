"""usage: watch_tcp.py PORT

Runs inside the guest. Prints as JSON what IPv4 clients send to a TCP port over the loopback, which
is how siw reaches the guest's own address. Ends when one of them closes.
"""

import json
import socket
import struct
import sys

ETH_P_IP = 0x0800
FIN, RST = 0x01, 0x04


def report(event: str, **facts: object) -> None:
    print(json.dumps({"event": event, **facts}), flush=True)


def watch(port: int) -> None:
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    wire.bind(("lo", ETH_P_IP))
    report("watching")

    seen = set()  # TCP repeats itself on a slow machine.
    while True:
        packet = wire.recv(1 << 16)
        if packet[9] != socket.IPPROTO_TCP:
            continue
        segment = packet[(packet[0] & 0x0F) * 4:]
        destination, sequence, offset, flags = struct.unpack_from("!2xHI4xBB", segment)
        if destination != port:
            continue
        if (data := segment[(offset >> 4) * 4:]) and sequence not in seen:
            seen.add(sequence)
            report("segment", data=data.hex())
        if flags & (FIN | RST):
            return


if __name__ == "__main__":
    watch(int(sys.argv[1]))
