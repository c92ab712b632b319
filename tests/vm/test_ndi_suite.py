"""The same ndi suite that runs on roce, on the rdmacm fabric."""

import pytest

from harness.ndcm import NDCM

NDI_TESTS = NDCM.with_name("ndi_tests")


def run_suite(machine, address, *selection, **settings):
    env = {"NDCM_FABRIC": "rdmacm", "NDCM_TEST_ADDRESS": address, **settings}
    suite = machine.start(NDI_TESTS, *selection, env=env)
    suite.patience = 600
    assert suite.wait() == 0, suite
    assert "All tests passed" in suite.stdout  # Catch2 2 succeeds when it selects nothing.


def test_ndi_suite(rdma_machine, rdma_address):
    run_suite(rdma_machine, rdma_address)


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
def test_device_removal(guest, rdma_address):
    run_suite(
        guest,
        rdma_address,
        "[removal]",
        NDCM_TEST_REMOVE_DEVICE=guest.remove_device,
        NDCM_TEST_RESTORE_DEVICE=guest.add_device,
    )
