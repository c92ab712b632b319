"""The same suites that run on roce, on the rdmacm fabric."""

import pytest

from harness.ndcm import NDCM

NDI_TESTS = NDCM.with_name("ndi_tests")
FIELD_TESTS = NDCM.with_name("field_tests")


def run_suite(machine, address, *command, **settings):
    env = {"NDCM_FABRIC": "rdmacm", "NDCM_TEST_ADDRESS": address, **settings}
    suite = machine.start(*command, env=env)
    suite.patience = 600
    assert suite.wait() == 0, suite
    assert "All tests passed" in suite.stdout  # Catch2 2 succeeds when it selects nothing.


def test_ndi_suite(rdma_machine, rdma_address):
    run_suite(rdma_machine, rdma_address, NDI_TESTS)


def test_field_suite(rdma_machine, rdma_address):
    run_suite(rdma_machine, rdma_address, FIELD_TESTS, "~[roce]~[.]")


@pytest.mark.guest_only
def test_scenario_18_with_little_locked_memory(guest, rdma_address):
    limited = ("prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock")
    run_suite(guest, rdma_address, *limited, FIELD_TESTS, "[memlock]")


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
@pytest.mark.parametrize("program", [NDI_TESTS, FIELD_TESTS], ids=["ndi", "field"])
def test_scenario_17_device_removal(guest, rdma_address, program):
    run_suite(
        guest,
        rdma_address,
        program,
        "[removal]",
        NDCM_TEST_REMOVE_DEVICE=guest.remove_device,
        NDCM_TEST_RESTORE_DEVICE=guest.add_device,
    )
