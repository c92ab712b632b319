"""The examples that move data, on the rdmacm fabric."""

import pytest

from harness.ndcm import BIN, Ndcm, endpoint, output, port_of


@pytest.mark.parametrize("server", ["echo_server", "own_qp"])
def test_the_message_comes_back(rdma_machine, rdma_address, server):
    ndcm = Ndcm(rdma_machine, "rdmacm")
    _, port = ndcm.example_server(server, rdma_address)
    assert output(ndcm.example("echo_client", rdma_address, port)) == '"is anyone there?"\n'


def test_remote_read(rdma_machine, rdma_address):
    reader = Ndcm(rdma_machine, "rdmacm").example("remote_read", rdma_address)
    assert output(reader) == "read without the server's help\n"


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
def test_real_qps_connect_over_a_side_channel(rdma_machine, rdma_address):
    program = BIN.resolve() / "example_side_channel"
    server = rdma_machine.start(program, "listen", endpoint(rdma_address, 0))
    server.expect_text("\n")
    client = rdma_machine.start(program, "connect", endpoint(rdma_address, port_of(server.stdout)))
    assert 'established: "welcome", init_depth 4, resp_res 2\n' in output(client)
    assert 'established: "hello", init_depth 2, resp_res 4\n' in output(server)
    assert server.stdout.endswith('received "over RDMA"\n')
