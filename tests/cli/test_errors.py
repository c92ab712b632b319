"""Each failure names its cause, and sets the exit status."""

import re

import pytest

from harness.ndcm import NDCM, NOBODY_LISTENS, REJECT, REPLY, REQUEST, Ndcm, endpoint, failure

LOOPBACK = "127.0.0.1"
NOT_OURS = "203.0.113.1"


def test_nobody_listening_is_said_without_waiting_for_a_timer(ndcm, closed_port):
    client = ndcm.connect(LOOPBACK, closed_port, "--timeout", 3600, "--cm-timeout", 3600)
    rejected = client.expect("rejected")
    assert rejected["reason"] == NOBODY_LISTENS
    assert f"{LOOPBACK}:{closed_port}: nobody listens on that port" in rejected["message"]
    assert client.wait() == 1


def test_without_json_a_failure_goes_to_stderr(host, closed_port):
    client = host.start(NDCM, "connect", endpoint(LOOPBACK, closed_port))
    assert client.wait() == 1
    assert "nobody listens on that port" in client.stderr


def test_a_silent_peer(ndcm, silent_peer):
    error = failure(ndcm.connect(*silent_peer.getsockname(), "--timeout", 0.5))
    assert error["phase"] == "reply"
    assert endpoint(*silent_peer.getsockname()) in error["message"]
    assert re.search("no (answer|reply)|timed out", error["message"])
    assert "has the request" not in error["message"]


def test_the_timeout_covers_a_slow_acceptor(ndcm):
    _, port = ndcm.listen(LOOPBACK, "--accept-delay", 3600)
    error = failure(ndcm.connect(LOOPBACK, port, "--timeout", 1))
    assert error["phase"] == "reply"
    assert "has the request" in error["message"]


def test_a_port_in_use(ndcm):
    _, port = ndcm.listen(LOOPBACK)
    message = failure(ndcm.start("listen", endpoint(LOOPBACK, port)))["message"]
    assert "in use" in message
    assert str(port) in message


@pytest.mark.parametrize(
    "command", [("listen", f"{NOT_OURS}:7471"), ("connect", "127.0.0.1:7471", "--source", NOT_OURS)]
)
def test_an_address_that_is_not_ours(new_namespace, command):
    message = failure(Ndcm(new_namespace()).start(*command))["message"]
    assert NOT_OURS in message
    assert re.search("not .*(local|this machine)", message)


def test_a_peer_with_no_route(new_namespace):
    message = failure(Ndcm(new_namespace()).connect(NOT_OURS, 7471))["message"]
    assert NOT_OURS in message
    assert re.search("route|unreachable", message)


def test_too_much_private_data_names_the_limit_and_sends_nothing(ndcm, silent_peer):
    error = failure(ndcm.connect(*silent_peer.getsockname(), "--pdata", "x" * (REQUEST + 1)))
    assert "private data" in error["message"]
    assert re.search(rf"\b{REQUEST}\b", error["message"])
    silent_peer.setblocking(False)
    with pytest.raises(BlockingIOError):
        silent_peer.recv(4096)


@pytest.mark.parametrize("options, limit", [((), REPLY), (("--reject",), REJECT)])
def test_a_listener_refuses_private_data_that_it_could_not_send(ndcm, options, limit):
    server = ndcm.start("listen", f"{LOOPBACK}:0", "--pdata", "x" * (limit + 1), *options)
    assert re.search(rf"\b{limit}\b", failure(server)["message"])
    assert server.event_names() == ["error"]


@pytest.mark.parametrize("command", ["listen", "connect"])
def test_scenario_20_rdmacm_without_a_device(new_namespace, command):
    """Whatever adapters this machine has, none serves the loopback of a new namespace."""
    error = failure(Ndcm(new_namespace(), "rdmacm").start(command, f"{LOOPBACK}:7471"))
    assert "no RDMA device" in error["message"]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "listen",
        "connect",
        "connect 127.0.0.1",
        "connect 127.0.0.1:65536",
        "connect 127.0.0.1:port",
        "connect [::1:7471",
        "connect 127.0.0.1:7471 --frobnicate",
        "connect 127.0.0.1:7471 --fabric ethernet",
        "connect 127.0.0.1:7471 --init-depth -1",
        "connect 127.0.0.1:7471 --resp-res many",
        "connect 127.0.0.1:7471 --timeout -1",
        "connect 127.0.0.1:7471 --parallel 0",
        "connect 127.0.0.1:7471 --mtu 1000",
        "connect 127.0.0.1:7471 --retry-count 8",
        "connect 127.0.0.1:7471 --reject",
        "listen 127.0.0.1:7471 --hold 1",
        "listen 127.0.0.1:7471 --faults loss=2",
        "ping",
        "ping 127.0.0.1:7471 --size 0",
    ],
)
def test_wrong_usage_exits_with_2(new_namespace, arguments):
    process = new_namespace().start(NDCM, *arguments.split())
    assert process.wait() == 2
    assert process.stderr
