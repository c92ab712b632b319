"""What lies between two hosts: a narrow link, a firewall, and ICMP's rate limit."""

import signal

import pytest

from harness.ndcm import HOLD, Ndcm, failure, pinged

NEAR, FAR = "198.51.100.2", "203.0.113.2"


@pytest.fixture
def narrow_middle(new_namespace):
    """Two hosts at MTU 9000, and between them two routers whose own link has 1500."""
    near = new_namespace()
    first, second, far = (new_namespace(sibling=near) for _ in range(3))
    links = [(near, first, "198.51.100", 9000), (first, second, "192.0.2", 1500)]
    for one, other, net, mtu in [*links, (far, second, "203.0.113", 9000)]:
        name = f"to{net.split('.')[0]}"
        one.shell(f"ip link add name {name} type veth peer name {name} netns {other.pid}")
        for namespace, number in ((one, 2), (other, 1)):
            namespace.shell(f"""ip address add {net}.{number}/24 dev {name}
                                ip link set {name} mtu {mtu} up
                                echo 1 >/proc/sys/net/ipv4/ip_forward""")
        one.shell(f"ip route add default via {net}.1")
    second.shell("ip route add default via 192.0.2.2")
    return Ndcm(near), Ndcm(far)


def test_scenario_28_a_router_that_carries_less_than_both_hosts(narrow_middle):
    near, far = narrow_middle
    _, port = far.answer_pings(FAR)
    options = ("--size", 20000, "--count", 1)
    message = failure(near.ping(FAR, port, *options))["message"]
    assert "the path MTU is 4096, and the route turns out to carry only 1024" in message
    assert pinged(near.ping(FAR, port, *options)) == (1, 20000)  # The kernel has learnt it.


def test_a_firewall_that_rejects_is_not_called_a_dead_process(containers):
    here, there = containers
    _, port = Ndcm(here).listen("198.51.100.1")
    client = Ndcm(there).connect("198.51.100.1", port, *HOLD)
    client.expect("established")
    here.shell("""nft add table ip wall
                  nft add chain ip wall in '{ type filter hook input priority 0; }'
                  nft add rule ip wall in meta l4proto udp reject""")
    assert "or a firewall rejects" in failure(client)["message"]
    rejected = Ndcm(there).connect("198.51.100.1", port).expect("rejected")
    assert "or a firewall rejects" in rejected["message"]


def test_killed_clients_on_another_host_cost_one_icmp_error_each(containers):
    here, there = containers
    server, port = Ndcm(here).listen("198.51.100.1", "--count", 5, "--counters")
    clients = [Ndcm(there).connect("198.51.100.1", port, *HOLD) for _ in range(5)]
    for client in clients:
        client.expect("established")
    for client in clients:
        client.send_signal(signal.SIGKILL)
    counters = server.expect("result")["counters"]
    assert counters["peers_lost"] == 5
    assert int(there.shell("nstat -asz UdpNoPorts").split()[2]) == 5
