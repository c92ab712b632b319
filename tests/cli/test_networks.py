"""Many unprivileged processes on one machine, and on two."""

import pytest

from harness.guards import supervised
from harness.namespace import unprivileged
from harness.ndcm import HOLD, REPLY, REQUEST, Ndcm, endpoint, padded

PAIRS = 8


@pytest.fixture
def as_nobody(cleanup):
    def make(machine):
        nobody = cleanup.enter_context(supervised(unprivileged(machine)))
        assert int(nobody.shell("grep CapEff /proc/self/status").split()[1], 16) == 0
        return Ndcm(nobody)

    return make


def connect_pairs_at_once(server_side, client_side, address):
    servers = [
        server_side.listen(address, "--count", 1, "--pdata", f"server {n}") for n in range(PAIRS)
    ]
    clients = [
        client_side.connect(address, port, "--pdata", f"client {n}", *HOLD)
        for n, (_, port) in enumerate(servers)
    ]
    pairs = [(server, client) for (server, _), client in zip(servers, clients)]

    for n, (server, client) in enumerate(pairs):
        assert server.expect("request")["pdata"] == padded(f"client {n}", REQUEST)
        assert client.expect("established")["pdata"] == padded(f"server {n}", REPLY)
        server.expect("established")
    for server, client in pairs:
        assert client.story() == ["established"]
        client.interrupt()
        assert (client.wait(), server.wait()) == (0, 0)


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "localhost"])
def test_eight_pairs_on_loopback(host, as_nobody, address):
    ndcm = as_nobody(host)
    connect_pairs_at_once(ndcm, ndcm, address)


@pytest.mark.parametrize("address", ["198.51.100.1", "fd00:51::1"])
def test_eight_pairs_between_two_containers(containers, as_nobody, address):
    connect_pairs_at_once(*map(as_nobody, containers), address)


@pytest.mark.parametrize(
    "wildcard, address, source",
    [("0.0.0.0", "198.51.100.1", "198.51.100.2"), ("::", "fd00:51::1", "fd00:51::2")],
)
def test_a_wildcard_listener_serves_another_container(containers, wildcard, address, source):
    here, there = map(Ndcm, containers)
    server, port = here.listen(wildcard)
    assert there.connect(address, port).expect("established")["peer"] == endpoint(address, port)
    assert server.expect("established")["peer"].startswith(endpoint(source, 0).removesuffix("0"))


def test_nobody_listens_in_the_other_container(containers):
    client = Ndcm(containers[1]).connect("198.51.100.1", 7471)
    assert "nobody listens on that port" in client.expect("rejected")["message"]
    assert client.wait() == 1
