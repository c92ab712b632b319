"""What rdmacm makes of a path that is new, changes or breaks, or whose ends disagree."""

import signal

import pytest

from harness.ndcm import HOLD, Ndcm, failure
from vm.pair import hang_up
from vm.rig.guest import GUEST_IPV4, HOST_IPV4

pytestmark = [pytest.mark.guest_only, pytest.mark.only_on("rxe")]

WRONG_MTU = 26


def test_a_peer_is_reached_whose_link_address_is_not_yet_known(guest, tap):
    _, port = Ndcm(tap).listen(HOST_IPV4)
    for _ in range(3):
        guest.shell(f"ip neighbour flush dev {guest.link}")
        client = Ndcm(guest, "rdmacm").connect(HOST_IPV4, port, "--timeout", 5)
        assert client.wait() == 0, client


def test_a_connection_forms_though_the_peers_link_address_changes(guest, tap):
    server, port = Ndcm(tap).listen(HOST_IPV4, "--count", 1)
    server.send_signal(signal.SIGSTOP)
    client = Ndcm(guest, "rdmacm").connect(HOST_IPV4, port, "--trace", *HOLD)
    client.expect_text("REQ")

    new = "02:00:00:00:51:01"
    tap.shell(f"ip link set tap0 address {new}")
    guest.shell(f"ip neighbour replace {HOST_IPV4} lladdr {new} dev {guest.link} nud reachable")
    server.send_signal(signal.SIGCONT)
    client.expect("established")
    server.expect("established")
    hang_up(client, server)


def test_the_mtu_is_named_when_the_acceptors_interface_has_a_smaller_one(guest):
    ndcm = Ndcm(guest, "rdmacm")
    server, port = ndcm.listen(GUEST_IPV4)
    # Both share the interface, so it shrinks while the request waits for the listener.
    server.send_signal(signal.SIGSTOP)
    guest.shell(f"ip link set {guest.link} mtu 9000")
    try:
        client = ndcm.connect(GUEST_IPV4, port, "--trace")
        client.expect_text("REQ")
    finally:
        guest.shell(f"ip link set {guest.link} mtu 1500")
    server.send_signal(signal.SIGCONT)

    rejected = client.expect("rejected")
    assert rejected["reason"] == WRONG_MTU
    assert "lower our interface's MTU" in rejected["message"]
    assert "path MTU of 4096, and ours is at most 1024" in server.expect("refused")["message"]
    assert "request" not in server.event_names()


def test_a_roce_initiator_learns_that_its_mtu_is_too_large_and_can_lower_it(guest, tap):
    _, port = Ndcm(guest, "rdmacm").answer_pings(GUEST_IPV4)
    tap.shell("ip link set tap0 mtu 9000")
    try:
        ping = (GUEST_IPV4, port, "--size", 20_000, "--count", 1)
        client = Ndcm(tap).ping(*ping)
        assert client.expect("rejected")["reason"] == WRONG_MTU
        assert client.wait() == 1
        client = Ndcm(tap).ping(*ping, "--mtu", 1024)
        assert client.wait() == 0, client
    finally:
        tap.shell("ip link set tap0 mtu 1500")


@pytest.mark.parametrize("busy", [True, False], ids=["busy", "idle"])
def test_our_own_link_going_down_is_named_without_waiting_for_a_disconnect(guest, tap, busy):
    patient = ("--disconnect-timeout", 120)
    if busy:
        server, port = Ndcm(tap).answer_pings(HOST_IPV4)
        client = Ndcm(guest, "rdmacm").ping(HOST_IPV4, port, "--count", 10**9, *patient)
    else:
        server, port = Ndcm(tap).listen(HOST_IPV4)
        client = Ndcm(guest, "rdmacm").connect(HOST_IPV4, port, *HOLD, *patient)
    server.expect("established")
    client.expect("established")

    # Soft-RoCE takes 50 s to destroy a QP whose packet is stuck in the link. A DREQ would take 76.
    client.patience = 65
    guest.shell(f"ip link set {guest.link} down")
    try:
        assert f"port 1 of our RDMA device {guest.device} went down" in failure(client)["message"]
    finally:
        guest.reap()
        # Once its link has been down, Soft-RoCE makes no connections.
        guest.shell(f"ip link set {guest.link} up; {guest.remove_device}; {guest.add_device}")
