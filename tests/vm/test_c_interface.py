"""The ioctl device, on the rdmacm fabric."""

import pytest

from harness.device import check_c_client, check_every_abi_connects
from harness.ndcm import Ndcm


@pytest.mark.only_on("rxe")
def test_ioctl_suite(rdma_machine, rdma_address):
    # The sweeps are refused before they reach a fabric, and are slow under emulation.
    Ndcm(rdma_machine, "rdmacm").suite("ioctl_tests", rdma_address, "~[sweep]~[listen]")


@pytest.mark.only_on("siw")
def test_ioctl_suite_on_iwarp(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "rdmacm").suite("ioctl_tests", rdma_address, "[iwarp]")


@pytest.mark.only_on("rxe")
def test_the_c_client(rdma_machine, rdma_address):
    check_c_client(Ndcm(rdma_machine, "rdmacm"), rdma_address)


@pytest.mark.only_on("rxe")
def test_every_abi_connects_to_ndcm_listen(rdma_machine, rdma_address):
    check_every_abi_connects(Ndcm(rdma_machine, "rdmacm"), rdma_address)
