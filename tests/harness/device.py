"""What the ioctl device must do on either fabric."""

from harness.ndcm import REQUEST, Ndcm, endpoint, output, padded, qp_depths, wishes


def check_c_client(ndcm: Ndcm, address: str) -> None:
    for name in "echo_server", "c_server":
        server, port = ndcm.example_server(name, address)
        printed = output(ndcm.example("c_client", address, port))
        assert printed == "init_depth 4, resp_res 2, private data: echo\nis anyone there?\n"
    assert server.wait() == 0, server


def check_every_abi_connects(ndcm: Ndcm, address: str) -> None:
    server, port = ndcm.listen(address, *wishes(16, 4, "welcome"), "--count", 4)
    ndcm.suite("ioctl_tests", address, "[listen]", NDCM_TEST_PEER=endpoint(address, port))
    for version in "1", "6", "7", "13":
        assert server.expect("request")["pdata"] == padded(version, REQUEST)
        assert qp_depths(server.expect("established")) == (16 if version == "6" else 2, 4)
    assert server.wait() == 0, server
