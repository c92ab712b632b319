"""The examples that move data, on the rdmacm fabric."""

import pytest

from harness.ndcm import Ndcm, output


@pytest.mark.parametrize("server", ["echo_server", "own_qp"])
def test_the_message_comes_back(rdma_machine, rdma_address, server):
    ndcm = Ndcm(rdma_machine, "rdmacm")
    _, port = ndcm.example_server(server, rdma_address)
    assert output(ndcm.example("echo_client", rdma_address, port)) == '"is anyone there?"\n'


def test_remote_read(rdma_machine, rdma_address):
    reader = Ndcm(rdma_machine, "rdmacm").example("remote_read", rdma_address)
    assert output(reader) == "read without the server's help\n"
