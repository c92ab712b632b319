"""`ndcm ping` against itself. The client compares every byte that comes back."""

import re
import shutil
import signal

import pytest

from harness.capture import ip_packets
from harness.machine import PATH, Machine
from harness.ndcm import Ndcm, endpoint, failure, pinged

LOOPBACK = "127.0.0.1"
SERVER = "198.51.100.1"
ENDLESS = 10**12

# The IPv4 and UDP headers, the BTH, and the ICRC.
OVERHEAD = 20 + 8 + 12 + 4
WRITE_MIDDLE, READ_RESPONSE_MIDDLE = 0x07, 0x0E

on_each_link = pytest.mark.parametrize("link_mtu, path_mtu", [(1500, 1024), (1000, 512)])


def set_mtu(machine: Machine, mtu: int) -> None:
    machine.shell(f"ip link set eth0 mtu {mtu}")


def lose_one_datagram_in_twenty(machine: Machine) -> None:
    if not shutil.which("nft", path=PATH):
        pytest.skip("losing datagrams needs the program 'nft'")
    machine.shell("""nft add table ip loss
                     nft add chain ip loss input '{ type filter hook input priority 0; }'
                     nft add rule ip loss input numgen random mod 20 0 counter drop""")


def datagrams_lost(machine: Machine) -> int:
    (count,) = re.findall(r"counter packets (\d+)", machine.shell("nft list table ip loss"))
    return int(count)


@pytest.mark.parametrize("address", [SERVER, "fd00:51::1"])
def test_the_defaults_are_rpings_port_and_ten_pings(containers, address):
    here, there = map(Ndcm, containers)
    server = here.start("ping", "--listen", address, "--count", 10)
    assert server.expect("listening")["address"] == endpoint(address, 7174)
    client = there.start("ping", address)
    assert pinged(client) == pinged(server) == (10, 64)
    assert client.event_names() == ["established", "disconnected", "result"]
    assert client.events()[-1]["peer"] == endpoint(address, 7174)


def test_the_listener_counts_the_pings_of_all_clients(ndcm):
    server, port = ndcm.answer_pings(LOOPBACK, "--count", 5)
    for count, size in (2, 1), (3, 5000):
        assert pinged(ndcm.ping(LOOPBACK, port, "--count", count, "--size", size)) == (count, size)
    assert server.wait() == 0
    assert [result["count"] for result in server.events("result")] == [2, 3]


@on_each_link
def test_packets_fit_the_link(containers, tmp_path, link_mtu, path_mtu):
    for side in containers:
        set_mtu(side, link_mtu)
    here, there = map(Ndcm, containers)
    size, capture = 1_000_001, tmp_path / "client.pcap"
    server, port = here.answer_pings(SERVER, "--count", 2)
    client = there.ping(SERVER, port, "--count", 2, "--size", size, "--pcap", capture)
    assert pinged(client) == pinged(server) == (2, size)

    middles = [ip for ip in ip_packets(capture) if ip[28] in (WRITE_MIDDLE, READ_RESPONSE_MIDDLE)]
    assert {len(ip) - OVERHEAD for ip in middles} == {path_mtu}


@on_each_link
def test_pings_survive_loss(containers, link_mtu, path_mtu):
    for side in containers:
        set_mtu(side, link_mtu)
        lose_one_datagram_in_twenty(side)
    here, there = map(Ndcm, containers)
    # Enough packets that each side is sure to lose some.
    count, size = 5, 100 * path_mtu
    _, port = here.answer_pings(SERVER, "--ack-timeout", 0.05)
    client = there.ping(SERVER, port, "--count", count, "--size", size, "--ack-timeout", 0.05)
    assert pinged(client) == (count, size)
    assert all(map(datagrams_lost, containers))


def test_a_listener_with_the_smaller_mtu_refuses_and_the_advice_works(containers):
    set_mtu(containers[0], 1000)
    here, there = map(Ndcm, containers)
    server, port = here.answer_pings(SERVER)
    client = there.ping(SERVER, port, "--size", 5000)
    assert re.search("path MTU.*mtu option", client.expect("rejected")["message"])
    assert client.wait() == 1
    assert re.search(r"path MTU of 1024\b.*\b512\b", server.expect("error")["message"])

    assert pinged(there.ping(SERVER, port, "--size", 5000, "--mtu", 512)) == (10, 5000)


def test_a_client_with_the_smaller_mtu_needs_no_option(containers):
    set_mtu(containers[1], 1000)
    here, there = map(Ndcm, containers)
    _, port = here.answer_pings(SERVER)
    assert pinged(there.ping(SERVER, port, "--size", 5000)) == (10, 5000)


def test_a_ping_above_the_listeners_size_fails_on_both_sides(ndcm):
    server, port = ndcm.answer_pings(LOOPBACK, "--size", 100)
    assert "size limit" in failure(ndcm.ping(LOOPBACK, port, "--size", 101))["message"]
    assert re.search(r"\b101\b.*\b100\b.*--size", server.expect("error")["message"])

    assert pinged(ndcm.ping(LOOPBACK, port, "--size", 100)) == (10, 100)


@pytest.fixture
def endless_ping(ndcm):
    server, port = ndcm.answer_pings(LOOPBACK)
    client = ndcm.ping(LOOPBACK, port, "--count", ENDLESS, "--size", 100_000)
    for side in (client, server):
        side.expect("established")
    return server, port, client


def test_ctrl_c_on_the_client_gives_a_result_and_leaves_the_listener_serving(ndcm, endless_ping):
    server, port, client = endless_ping
    client.interrupt()
    checked, _ = pinged(client)
    # The last answer may have been on its way.
    assert server.expect("result")["count"] in (checked, checked + 1)
    assert pinged(ndcm.ping(LOOPBACK, port)) == (10, 64)
    assert "error" not in server.event_names()


def test_a_killed_listener_fails_the_client(endless_ping):
    server, _, client = endless_ping
    server.send_signal(signal.SIGKILL)
    assert re.search("is unreachable there|stopped acknowledging", failure(client)["message"])


def test_ctrl_c_on_the_listener_fails_the_client(endless_ping):
    server, _, client = endless_ping
    server.interrupt()
    assert "the server disconnected" in failure(client)["message"]
    assert server.wait() == 0
    assert server.event_names()[-2:] == ["disconnected", "result"]
