"""The same suites that run on roce, on the rdmacm fabric."""

import pytest

from harness.ndcm import NDCM, Ndcm, output


def test_ndi_suite(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "rdmacm").suite("ndi_tests", rdma_address, "~[roce]~[.]")


def test_field_suite(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "rdmacm").suite("field_tests", rdma_address, "~[roce]~[.]")


def test_threads_suite(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "rdmacm").suite("threads_tests", rdma_address, "~[roce]~[.]")


@pytest.mark.guest_only
def test_a_monitor_hears_of_the_port_and_the_address(guest, driver):
    guest.shell("ip link add spare type dummy; ip address add 203.0.113.1/24 dev spare;"
                f"ip link set spare up; rdma link add spare0 type {driver} netdev spare")
    try:
        Ndcm(guest, "rdmacm").suite("ndi_tests", "203.0.113.1", "[interface]")
    finally:
        guest.shell("rdma link delete spare0; ip link delete spare")


@pytest.mark.guest_only
def test_scenario_18_with_little_locked_memory(guest, rdma_address):
    limited = ("prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock")
    env = {"NDCM_FABRIC": "rdmacm", "NDCM_TEST_ADDRESS": rdma_address}
    suite = guest.start(*limited, NDCM.with_name("field_tests"), "[memlock]", env=env)
    assert "All tests passed" in output(suite)


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
@pytest.mark.parametrize("suite", ["ndi_tests", "field_tests"])
def test_scenario_17_device_removal(guest, rdma_address, suite):
    Ndcm(guest, "rdmacm").suite(
        suite,
        rdma_address,
        "[removal]",
        NDCM_TEST_REMOVE_DEVICE=guest.remove_device,
        NDCM_TEST_RESTORE_DEVICE=guest.add_device,
    )
