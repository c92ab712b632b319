"""Dead peers, bursts and the path, on the kernel's stack."""

import signal
import time

import pytest

from harness.ndcm import HOLD, NDCM, Ndcm, endpoint, failure, output
from vm.pair import hang_up
from vm.rig.guest import GUEST_IPV4, HOST_IPV4

across_the_tap = pytest.mark.parametrize("pair", ["roce"], indirect=True)


def test_scenario_16_a_burst_within_1024_descriptors(rdma_machine, rdma_address):
    env = {"NDCM_FABRIC": "rdmacm", "NDCM_TEST_ADDRESS": rdma_address}
    burst = ("prlimit", "--nofile=1024", NDCM.with_name("ndcm_burst"), "at-once", 2, 25)
    assert "established on both sides" in output(rdma_machine.start(*burst, env=env))


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
@across_the_tap
def test_linux_takes_no_notice_of_our_probes_and_keepalives(pair):
    peer, port = pair.peer_listens()
    client = pair.ndcm_connects(port, *HOLD, "--keepalive", "500ms")
    peer.expect("established")
    time.sleep(4)  # Nothing tells that a probe has been dropped.
    assert client.event_names() == ["established"]
    hang_up(client, peer)


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
def test_the_keepalive_on_rdmacm_finds_a_killed_roce_process(guest, tap):
    server, port = Ndcm(guest, "rdmacm").listen(GUEST_IPV4, "--keepalive", "200ms", "--count", 1)
    client = Ndcm(tap).connect(GUEST_IPV4, port, *HOLD, "--ack-timeout", "200ms")
    server.expect("established")
    client.send_signal(signal.SIGKILL)
    assert "stopped acknowledging" in server.expect("error")["message"]
    assert server.wait() == 0


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
def test_info_shows_the_gid_that_sysfs_has_for_the_address(guest):
    output(info := Ndcm(guest, "rdmacm").start("info", HOST_IPV4))
    path = info.events()[-1]
    assert (path["device"], path["port"], path["port_state"]) == (guest.device, 1, "active")
    port, index = f"/sys/class/infiniband/{guest.device}/ports/1", path["gid_index"]
    assert guest.shell(f"cat {port}/gids/{index}").strip().endswith("ffff:c633:6402")
    assert guest.shell(f"cat {port}/gid_attrs/types/{index}").strip() == path["gid_type"]


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
def test_scenario_20_after_the_removal_of_the_last_device(guest):
    guest.shell(guest.remove_device)
    try:
        error = failure(Ndcm(guest, "rdmacm").start("listen", endpoint(GUEST_IPV4, 0)))
    finally:
        guest.shell(guest.add_device)
    assert "modules are loaded but have found none; add one with" in error["message"]
