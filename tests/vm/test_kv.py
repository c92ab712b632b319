"""examples/kv, on rdmacm. NDCM_TEST_KV_CLIENTS=100 runs it at full size."""

import os

import pytest

from harness.kv import Kv
from harness.ndcm import Ndcm, output
from vm.rig.guest import HOST_IPV4


def test_kv_clients_ride_out_a_kill_and_a_restart(rdma_machine, rdma_address):
    clients = int(os.environ.get("NDCM_TEST_KV_CLIENTS", 4))
    kv = Kv(Ndcm(rdma_machine, "rdmacm"), rdma_address)
    first = kv.client("incr")
    has_atomics = first.wait() == 0
    if has_atomics:
        assert output(first) == "1\n"
    else:
        assert "has no atomics" in first.stderr and "has no atomics" in kv.server.stderr
        assert "RNIC" in rdma_machine.shell("cat /sys/class/infiniband/*/node_type")  # iWARP

    totals = kv.ride_out_a_restart(clients)
    assert (totals["increments"] >= 2 * clients) == has_atomics


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
def test_the_threads_of_a_server_on_roce_serve_the_kernel_on_port_4791(tap, rdma_machine):
    kv = Kv(Ndcm(tap, "roce"), HOST_IPV4, clients=Ndcm(rdma_machine, "rdmacm"))
    assert kv.ride_out_a_restart(4)["increments"] >= 8
