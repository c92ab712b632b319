"""The device's clients, against programs that use ndi. tests/vm runs the same on rdmacm."""

from harness.device import check_c_client, check_every_abi_connects

LOOPBACK = "127.0.0.1"


def test_the_c_client(ndcm):
    check_c_client(ndcm, LOOPBACK)


def test_the_c_client_over_ipv6(ndcm):
    check_c_client(ndcm, "::1")


def test_the_c_client_names_the_cause(ndcm, closed_port):
    client = ndcm.example("c_client", LOOPBACK, closed_port)
    assert client.wait() == 1
    assert client.stderr.startswith("CONNECTION_REFUSED: ")
    assert "nobody listens on that port" in client.stderr


def test_every_abi_connects_to_ndcm_listen(ndcm):
    check_every_abi_connects(ndcm, LOOPBACK)
