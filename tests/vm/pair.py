"""ndcm and a program that shares no code with it, and the settings in which the two meet."""

from dataclasses import dataclass

import pytest

from harness.machine import Machine
from harness.ndcm import NDCM, Ndcm
from harness.process import Process

PEER = NDCM.with_name("rdmacm_peer")

IN_GUEST = [pytest.mark.guest_only]
ACROSS_THE_TAP = [*IN_GUEST, pytest.mark.only_on("rxe")]

IPV4 = ["rdmacm", pytest.param("roce", marks=ACROSS_THE_TAP)]
IPV6 = [
    pytest.param("rdmacm-ipv6", marks=IN_GUEST),
    pytest.param("roce-ipv6", marks=ACROSS_THE_TAP),
]

on_rdmacm = pytest.mark.parametrize("pair", ["rdmacm"], indirect=True)
on_each_fabric = pytest.mark.parametrize("pair", IPV4, indirect=True)
on_each_fabric_and_family = pytest.mark.parametrize("pair", [*IPV4, *IPV6], indirect=True)


@dataclass
class Pair:
    """ndcm at one address, and the peer at another or the same."""

    ndcm: Ndcm
    ndcm_address: str
    peer_machine: Machine
    peer_address: str

    def ndcm_listens(self, *options: object) -> tuple[Process, int]:
        return self.ndcm.listen(self.ndcm_address, "--count", 1, *options)

    def ndcm_connects(self, port: int, *options: object) -> Process:
        return self.ndcm.connect(self.peer_address, port, *options)

    def peer_listens(self, *options: object) -> tuple[Process, int]:
        peer = self.peer_machine.start(PEER, "listen", self.peer_address, 0, *options)
        return peer, peer.expect("listening")["port"]

    def peer_connects(self, port: int, *options: object) -> Process:
        return self.peer_machine.start(PEER, "connect", self.ndcm_address, port, *options)


def hang_up(first: Process, second: Process) -> None:
    first.interrupt()
    for side in (first, second):
        # The peer's reason is not 0 if its DREQ went unanswered.
        assert side.expect("disconnected").get("reason", 0) == 0
        assert side.wait() == 0
