"""Which fabric ndcm takes on a machine that has a device, and what it says about that device."""

from contextlib import contextmanager

import pytest

from harness.ndcm import HOLD, NDCM, Ndcm, endpoint, failure
from vm.rig.guest import GUEST_IPV4, HOST_IPV4

pytestmark = pytest.mark.only_on("rxe")


def fabrics_used(machine, listen_address, connect_address):
    ndcm = Ndcm(machine, "auto")
    server, port = ndcm.listen(listen_address)
    client = ndcm.connect(connect_address, port, *HOLD)
    return {
        server.events("listening")[0]["fabric"],
        server.expect("established")["fabric"],
        client.expect("established")["fabric"],
    }


def test_an_address_that_a_device_serves_is_on_rdmacm(rdma_machine, rdma_address):
    assert fabrics_used(rdma_machine, rdma_address, rdma_address) == {"rdmacm"}


def test_loopback_is_on_roce(rdma_machine):
    assert fabrics_used(rdma_machine, "127.0.0.1", "127.0.0.1") == {"roce"}


@pytest.mark.guest_only
def test_a_wildcard_listener_is_on_rdmacm(guest):
    assert fabrics_used(guest, "0.0.0.0", GUEST_IPV4) == {"rdmacm"}


def test_a_port_in_use_is_named(rdma_machine, rdma_address):
    ndcm = Ndcm(rdma_machine, "rdmacm")
    _, port = ndcm.listen(rdma_address)
    assert "in use" in failure(ndcm.start("listen", endpoint(rdma_address, port)))["message"]


@pytest.mark.guest_only
def test_info_shows_the_device(guest):
    info = guest.start(NDCM, "info")
    assert info.wait() == 0
    for fact in (guest.device, "rdmacm", GUEST_IPV4):
        assert fact in info.stdout


@pytest.mark.guest_only
def test_info_shows_the_path_to_a_peer(guest, tap):
    info = guest.start(NDCM, "info", HOST_IPV4)
    assert info.wait() == 0
    for fact in (guest.device, GUEST_IPV4, HOST_IPV4):
        assert fact in info.stdout


@contextmanager
def broken(guest, damage, repair):
    guest.shell(damage)
    try:
        yield
    finally:
        guest.shell(repair)


def refusal(guest):
    """Why ndcm won't listen on the device's address. Going on with roce would be a quiet lie."""
    return failure(Ndcm(guest, "auto").start("listen", endpoint(GUEST_IPV4, 0)))["message"]


@pytest.mark.guest_only
@pytest.mark.parametrize("node", ["/dev/infiniband/uverbs0", "/dev/infiniband/rdma_cm"])
def test_a_missing_device_node_is_an_error(guest, node):
    with broken(guest, f"mv {node} /dev/hidden", f"mv /dev/hidden {node}"):
        assert "/dev/infiniband" in refusal(guest)


@pytest.mark.guest_only
def test_a_port_that_is_down_is_an_error(guest):
    damage = f"""ip link set {guest.link} down
                 until rdma link show {guest.device}/1 | grep -q 'state DOWN'; do :; done"""
    # Once its link has been down, Soft-RoCE says ACTIVE again but makes no connections.
    repair = f"ip link set {guest.link} up; {guest.remove_device}; {guest.add_device}"
    with broken(guest, damage, repair):
        assert "down" in refusal(guest)
