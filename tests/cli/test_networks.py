"""Many unprivileged processes on one machine, and on two."""

import socket

import pytest

from harness.capture import ip_packets
from harness.guards import supervised
from harness.machine import Host
from harness.namespace import unprivileged
from harness.ndcm import HOLD, REPLY, REQUEST, Ndcm, endpoint, padded

DAC_OVERRIDE = 1 << 1  # The capability to open any file.
PAIRS = 8


@pytest.fixture
def as_nobody(cleanup):
    def make(machine):
        nobody = cleanup.enter_context(supervised(unprivileged(machine)))
        capabilities = int(nobody.shell("grep CapEff /proc/self/status").split()[1], 16)
        assert capabilities in (0, DAC_OVERRIDE)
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
        assert client.event_names() == ["established"]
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


def test_a_listener_on_roces_own_port_serves_another_container(containers):
    here, there = map(Ndcm, containers)
    server, _ = here.listen("198.51.100.1", "--count", 1, port=4791)
    client = there.connect("198.51.100.1", 4791)
    assert client.expect("established")["peer"] == "198.51.100.1:4791"
    assert (client.wait(), server.wait()) == (0, 0)


def test_a_name_whose_first_address_is_silent(containers, cleanup, tmp_path):
    # The resolver keeps this order: the first is no further from the client's own address.
    silent, served = "198.51.100.3", "198.51.100.1"
    hosts, capture = tmp_path / "hosts", tmp_path / "client.pcap"
    hosts.write_text(f"{silent} twice.test\n{served} twice.test\n")
    here, there = containers
    there.shell(f"ip neighbour add {silent} lladdr 02:00:00:00:00:03 dev eth0")
    bind_hosts = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /etc/hosts; exec "$@"']
    with_hosts = cleanup.enter_context(supervised(Host([*there.prefix, *bind_hosts, str(hosts)])))

    _, port = Ndcm(here).listen(served)
    client = Ndcm(with_hosts).start(
        *("connect", f"twice.test:{port}", "--pcap", capture),
        *("--cm-timeout", 0.1, "--cm-retries", 3),
        env={"RESOLV_MULTI": "on"},
    )
    assert client.expect("established")["peer"] == endpoint(served, port)
    assert client.wait() == 0
    assert socket.inet_ntoa(next(ip_packets(capture))[16:20]) == silent


def test_a_monitor_hears_of_the_interface_and_the_address(containers):
    Ndcm(containers[0]).suite("ndi_tests", "198.51.100.1", "[interface]")


def test_an_nd_client_hears_of_addresses_and_missing_routes(containers):
    Ndcm(containers[0]).suite("nd_tests", "198.51.100.1", "[isolated]")
