"""The ND provider on the rdmacm fabric, and against programs that share no code with it."""

import pytest

from harness.ndcm import (
    NDCM, REJECT, REPLY, REQUEST, Ndcm,
    depths, endpoint, output, padded, qp_depths, wishes,
)
from vm.pair import on_each_fabric
from vm.test_stock_tools import rounds_printed, start_stock_server

on_rxe = pytest.mark.only_on("rxe")


def nd_peer(pair, role, address, port=0):
    program, settings = NDCM.with_name("nd_peer"), {"NDCM_FABRIC": pair.ndcm.fabric}
    return pair.ndcm.machine.start(program, role, endpoint(address, port), env=settings)


@on_rxe
def test_nd_suite(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "rdmacm").suite("nd_tests", rdma_address, "~[roce]~[.]")


@on_rxe
def test_address_lists_with_both_fabrics(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "auto").suite("nd_tests", rdma_address, "[automatic]")


@on_rxe
@pytest.mark.guest_only
def test_nd_cases_that_change_the_network(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "rdmacm").suite("nd_tests", rdma_address, "[isolated]")


def test_the_nd_client_in_c(rdma_machine, rdma_address):
    ndcm = Ndcm(rdma_machine, "rdmacm")
    _, port = ndcm.example_server("echo_server", rdma_address)
    assert output(ndcm.example("nd_c_client", rdma_address, port)) == "the message came back\n"


@pytest.mark.only_on("siw")
def test_nd_suite_on_iwarp(rdma_machine, rdma_address):
    Ndcm(rdma_machine, "rdmacm").suite("nd_tests", rdma_address, "[iwarp]")


@on_rxe
@on_each_fabric
def test_an_nd_client_connects_to_librdmacm(pair):
    peer, port = pair.peer_listens(*wishes(16, 4, "welcome"))
    client = nd_peer(pair, "connect", pair.peer_address, port)
    request, reply = peer.expect("request"), client.expect("reply")
    assert (depths(request), request["pdata"]) == ((2, 8), padded("hello", REQUEST))
    assert (depths(reply), reply["pdata"]) == ((4, 2), padded("welcome", REJECT))  # ND's limit.
    assert qp_depths(peer.expect("established")) == (2, 4)
    peer.interrupt()
    assert (peer.wait(), client.wait()) == (0, 0), client


@on_rxe
@on_each_fabric
def test_librdmacm_connects_to_an_nd_server(pair):
    server = nd_peer(pair, "listen", pair.ndcm_address)
    peer = pair.peer_connects(server.expect("listening")["port"], *wishes(8, 2, "hello"))
    request, theirs = server.expect("request"), peer.expect("established")
    assert (depths(request), request["pdata"]) == ((2, 8), padded("hello", REQUEST))
    assert (qp_depths(theirs), theirs["pdata"]) == ((4, 2), padded("welcome", REPLY))
    peer.interrupt()
    assert (peer.wait(), server.wait()) == (0, 0), server


@on_each_fabric
def test_scenario_21_a_verbs_peer_reads_and_writes_with_an_nd_token(pair):
    rping, port = start_stock_server(pair.peer_machine, "rping", "-svV", "-a", pair.peer_address)
    client = nd_peer(pair, "ping", pair.peer_address, port)
    assert client.expect("result")["text"] == "rdma-ping-0: from ND"
    assert "ping data: rdma-ping-0: from ND" in output(rping)


@on_each_fabric
def test_scenario_21_an_nd_client_reads_and_writes_with_a_verbs_key(pair):
    server = nd_peer(pair, "answer", pair.ndcm_address)
    port = server.expect("listening")["port"]
    rping = pair.peer_machine.start("rping", "-cvV", "-a", pair.ndcm_address, "-p", port, "-C", 1)
    assert rounds_printed(rping) == [0]
    assert server.wait() == 0, server
