"""Which fabric ndcm takes on a machine that has a device, and what it says about that device."""

from contextlib import contextmanager

import pytest

from harness.machine import Machine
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
@pytest.mark.parametrize("wildcard, loopback", [("0.0.0.0", "127.0.0.1"), ("::", "::1")])
def test_a_wildcard_listener_is_on_rdmacm_and_hears_loopback_on_roce(guest, wildcard, loopback):
    ndcm = Ndcm(guest, "auto")
    server, port = ndcm.listen(wildcard)
    assert server.events("listening")[0]["fabric"] == "rdmacm"
    for address, fabric in (loopback, "roce"), (GUEST_IPV4, "rdmacm"):
        assert ndcm.connect(address, port).expect("established")["fabric"] == fabric
        assert server.expect("established")["fabric"] == fabric


class Container(Machine):
    """A network namespace in the guest."""

    def __init__(self, guest, name):
        super().__init__()
        self.guest, self.name = guest, name

    def _spawn(self, argv, env):
        return self.guest.start("ip", "netns", "exec", self.name, *argv, env=env)


@pytest.mark.guest_only
def test_a_container_that_only_sees_the_device_is_on_roce(guest):
    # Its interface has the name of the one that the device serves.
    inside = f"""ip netns add box
                 ip -n box link add {guest.link} type dummy
                 ip -n box address add 192.0.2.9/24 dev {guest.link}
                 ip -n box link set {guest.link} up
                 ip -n box link set lo up"""
    with broken(guest, inside, "ip netns delete box"):
        box = Container(guest, "box")
        assert guest.device in box.shell("ls /sys/class/infiniband")
        assert fabrics_used(box, "0.0.0.0", "192.0.2.9") == {"roce"}
        forced = Ndcm(box, "rdmacm").start("listen", "0.0.0.0:0")
        assert "no RDMA device serves" in failure(forced)["message"]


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


def refusals(guest):
    """Why ndcm won't listen on the device's address. Going on with roce would be a quiet lie."""
    listeners = [Ndcm(guest, "auto").start("listen", endpoint(at, 0)) for at in (GUEST_IPV4, "::")]
    return [failure(listener)["message"] for listener in listeners]


@pytest.mark.guest_only
@pytest.mark.parametrize("node", ["/dev/infiniband/uverbs0", "/dev/infiniband/rdma_cm"])
def test_a_missing_device_node_is_an_error(guest, node):
    with broken(guest, f"mv {node} /dev/hidden", f"mv /dev/hidden {node}"):
        assert all("/dev/infiniband" in message for message in refusals(guest))


@pytest.mark.guest_only
def test_a_port_that_is_down_is_an_error(guest):
    damage = f"""ip link set {guest.link} down
                 until rdma link show {guest.device}/1 | grep -q 'state DOWN'; do :; done"""
    # Once its link has been down, Soft-RoCE says ACTIVE again but makes no connections.
    repair = f"ip link set {guest.link} up; {guest.remove_device}; {guest.add_device}"
    with broken(guest, damage, repair):
        assert all("port 1 is down" in message for message in refusals(guest))
