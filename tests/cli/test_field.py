"""Dead peers, injected faults, and seeing what happened."""

import re
import signal

import pytest

from harness.ndcm import HOLD, NDCM, Ndcm, endpoint, failure, output, pinged

LOOPBACK = "127.0.0.1"


def counters(process):
    assert process.wait() == 0
    return process.events()[-1]["counters"]


def test_idle_connections_find_that_another_container_has_lost_their_peer(containers):
    here, there = map(Ndcm, containers)
    clients, servers = [], []
    for address in ("198.51.100.2", "fd00:51::2"):
        server, port = there.listen(address)
        servers.append(server)
        clients.append(here.connect(address, port, *HOLD))
        server.expect("established")
    for server in servers:
        server.send_signal(signal.SIGKILL)
    for client in clients:
        assert re.match("lost .*: UDP port .* is unreachable there", failure(client)["message"])


def test_the_keepalive_finds_a_cut_cable(containers):
    server, port = Ndcm(containers[1]).listen("198.51.100.2")
    options = ("--keepalive", "50ms", "--ack-timeout", "100ms")
    client = Ndcm(containers[0]).connect("198.51.100.2", port, *HOLD, *options)
    server.expect("established")
    containers[1].shell("ip link set eth0 down")
    assert "stopped acknowledging" in failure(client)["message"]


def test_pings_survive_injected_faults_which_the_counters_show(ndcm):
    _, port = ndcm.answer_pings(LOOPBACK)
    faults = "loss=10%,repeat=10%,reorder=5%,delay=1ms"
    client = ndcm.ping(LOOPBACK, port, "--faults", faults, "--counters")
    assert pinged(client) == (10, 64)
    counted = counters(client)
    assert counted["established"] == 1
    assert counted["dropped.injected"] > 0
    assert counted["data_retries"] > 0


def test_a_listener_counts_its_rejects_by_reason(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--reject", "--count", 2, "--counters")
    ndcm.connect(LOOPBACK, port, "--count", 2)
    assert counters(server)["rejects_sent.28"] == 2


def test_an_injected_removal_ends_a_listener(ndcm):
    server, _ = ndcm.listen(LOOPBACK, "--faults", "removal=1s")
    assert "device removed" in failure(server)["message"]


def run_example(ndcm, **variables):
    """A program that knows nothing of these variables."""
    _, port = ndcm.listen(LOOPBACK)
    program = NDCM.with_name("example_client")
    client = ndcm.machine.start(program, endpoint(LOOPBACK, port), env=variables)
    client.wait()
    return client


def test_any_program_can_be_traced(ndcm):
    client = run_example(ndcm, NDCM_TRACE="1")
    assert client.status == 0
    assert re.search("active on lo.*REQ.*REP.*path: QP 0x.*RTU.*DREQ", client.stderr, re.DOTALL)
    assert run_example(ndcm, NDCM_TRACE="off").stderr == ""


def test_any_program_can_have_faults(ndcm):
    client = run_example(ndcm, NDCM_FAULTS="partition=0", NDCM_TIMEOUT="200ms")
    assert client.status == 1
    assert "timed out after 0.2 s: no reply" in client.stderr


@pytest.mark.parametrize("variable", ["NDCM_FAULTS", "NDCM_TRACE"])
def test_a_bad_variable_is_named_by_any_program(ndcm, variable):
    program = NDCM.with_name("example_server")
    server = ndcm.machine.start(program, endpoint(LOOPBACK, 0), env={variable: "loss=many"})
    assert server.wait() == 1
    assert re.search(f"{variable}: .*many", server.stderr)


@pytest.mark.parametrize("variable", ["NDCM_FAULTS", "NDCM_TRACE", "NDCM_KEEPALIVE"])
def test_the_trace_names_it_for_a_legacy_program(ndcm, closed_port, variable):
    program, variables = NDCM.with_name("example_nd_client"), {"NDCM_TRACE": "1", variable: "soon"}
    client = ndcm.machine.start(program, endpoint(LOOPBACK, closed_port), env=variables)
    assert client.wait() == 1
    assert re.search(f"{variable}: .*soon", client.stderr)


def test_faults_add_up_and_own_up(ndcm):
    _, port = ndcm.listen(LOOPBACK, "--keepalive", "off")
    faults = ["--faults", "loss=1,seed=2", "--faults", "delay=1ms"]
    client = ndcm.connect(LOOPBACK, port, *faults, "--timeout", 0.2, "--trace")
    assert "faults are being injected" in failure(client)["message"]
    assert "faults are being injected" in client.stderr


def test_a_shortage_fails_one_connect_and_not_the_run(ndcm):
    _, port = ndcm.listen(LOOPBACK)
    many = ["--count", 3, "--quiet", "--json", "--fabric", "roce"]
    # The first limit at which it gets as far as connecting leaves no descriptor for the socket.
    for limit in range(5, 16):
        command = ["prlimit", f"--nofile={limit}", NDCM, "connect", endpoint(LOOPBACK, port), *many]
        (client := ndcm.machine.start(*command)).wait()
        if client.events("result"):
            break
    assert [event["failed"] for event in client.events("result")] == [3]
    (error,) = client.events("error")
    assert "RLIMIT_NOFILE" in error["message"]


def test_info_shows_the_mtu_that_a_connect_would_use(ndcm):
    output(info := ndcm.start("info", LOOPBACK, "--mtu", "1KiB"))
    assert info.events()[-1]["path_mtu"] == 1024


def test_info_shows_the_port_and_the_path(containers):
    def path():
        return Ndcm(containers[0]).start("info", "198.51.100.2", "--tos", 96)

    facts = {"interface": "eth0", "gid_type": "RoCE v2", "path_mtu": 1024, "tos": 96}
    output(info := path())
    assert facts.items() <= info.events()[-1].items()
    containers[1].shell("ip link set eth0 down")
    containers[0].shell("until ip link show eth0 | grep -q NO-CARRIER; do sleep 0.1; done")
    output(info := path())
    assert info.events()[-1]["port_state"] == "down"


def test_no_reject_is_reported_for_a_peer_that_had_given_up(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--reject", "--accept-delay", 2, "--count", 1)
    client = ndcm.connect(LOOPBACK, port)
    server.expect("request")
    client.interrupt()
    assert "gave up" in server.expect("error")["message"]
    assert server.wait() == 0
    assert "rejected" not in server.event_names()


@pytest.mark.parametrize("address", ["127.255.255.255", "198.51.100.255", "255.255.255.255"])
def test_a_broadcast_address_is_no_host(containers, address):
    ndcm = Ndcm(containers[0])
    assert "not an address of this" in failure(ndcm.start("listen", f"{address}:0"))["message"]
    client = ndcm.connect(address, 7471)
    assert client.wait() == 2
    assert "no single host" in client.stdout


def test_a_capture_outlives_a_run_that_sends_nothing(ndcm, tmp_path):
    path = tmp_path / "kept.pcap"
    path.write_bytes(b"old" * 1000)
    for mistake in (("connect", LOOPBACK), ("listen", "127.0.0.1:0", "--pdata", "x" * 200)):
        assert ndcm.start(*mistake, "--pcap", path).wait() != 0
        assert path.read_bytes() == b"old" * 1000
    output(ndcm.start("demo", "--pcap", path))
    assert b"oldold" not in path.read_bytes()
