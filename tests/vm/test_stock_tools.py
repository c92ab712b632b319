"""`ndcm ping` and the examples against rdma-core's rping, rdma_client and rdma_server."""

import itertools
import re

import pytest

from harness.machine import Machine
from harness.ndcm import output, pinged
from harness.process import Process
from vm.pair import on_each_fabric, on_each_fabric_and_family, on_rdmacm

ROUNDS = 3

# Within one packet, just beyond it, and the most that rping takes.
on_each_size = pytest.mark.parametrize("size", [64, 1025, 65535])

# The stock servers cannot say which port they were given, so each is told one.
ports = itertools.count(17174)


def start_stock_server(machine: Machine, *command: object) -> tuple[Process, int]:
    """Returns once the kernel shows it listening, with its port."""
    port = next(ports)
    server = machine.start(*command, "-p", port)
    machine.shell(rf"until rdma resource show cm_id | grep -q 'LISTEN.*:{port}\b'; do :; done")
    return server, port


def rounds_printed(rping: Process) -> list[int]:
    return [int(number) for number in re.findall(r"ping data: rdma-ping-(\d+): ", output(rping))]


@on_each_size
@on_each_fabric
def test_rping_calls_ndcm(pair, size):
    ndcm, port = pair.ndcm.answer_pings(pair.ndcm_address, "--count", ROUNDS)
    rping = pair.peer_machine.start(
        "rping", "-cvV", "-a", pair.ndcm_address, "-p", port, "-C", ROUNDS, "-S", size
    )
    assert rounds_printed(rping) == list(range(ROUNDS))
    assert pinged(ndcm) == (ROUNDS, size)


@on_each_size
@on_each_fabric
def test_ndcm_calls_rping(pair, size):
    rping, port = start_stock_server(
        pair.peer_machine, "rping", "-svV", "-a", pair.peer_address, "-S", size
    )
    ndcm = pair.ndcm.ping(pair.peer_address, port, "--count", ROUNDS, "--size", size)
    assert pinged(ndcm) == (ROUNDS, size)
    assert rounds_printed(rping) == list(range(ROUNDS))


@on_each_fabric_and_family
def test_rdma_client_calls_the_echo_server(pair):
    _, port = pair.ndcm.example_server("echo_server", pair.ndcm_address)
    client = pair.peer_machine.start("rdma_client", "-s", pair.ndcm_address, "-p", port)
    assert "rdma_client: end 0" in output(client)


@on_each_fabric_and_family
def test_the_echo_client_calls_rdma_server(pair):
    server, port = start_stock_server(pair.peer_machine, "rdma_server", "-s", pair.peer_address)
    client = pair.ndcm.example("echo_client", pair.peer_address, port)
    assert output(client) == '""\n'  # It answers with zeros.
    assert "rdma_server: end 0" in output(server)


@on_rdmacm
def test_rdma_client_calls_a_server_with_its_own_qp(pair):
    server, port = pair.ndcm.example_server("own_qp", pair.ndcm_address)
    client = pair.peer_machine.start("rdma_client", "-s", pair.ndcm_address, "-p", port)
    assert "rdma_client: end 0" in output(client)
    assert server.wait() == 0


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
@pytest.mark.parametrize("pair", ["roce"], indirect=True)
def test_scenario_30_udaddy_is_told_that_we_have_no_datagram_service(pair):
    pair.ndcm_listens()
    udaddy = pair.peer_machine.start("udaddy", "-s", pair.ndcm_address)
    udaddy.wait()
    assert "RDMA_CM_EVENT_UNREACHABLE, error: 1\n" in udaddy.stdout  # Silence would give -110.
