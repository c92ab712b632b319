"""Debian's binaries, unchanged, as a user with no privilege."""

import json
import re

import pytest

from harness.ndcm import NDCM, Ndcm, output, pinged

LOOPBACK = "127.0.0.1"
PORT = 18515


def both(run, server, client, port=PORT, flags=()):
    """What a server and its client print. Both must succeed."""
    serving = run.serve(port, *server, flags=flags)
    calling = run.start(*client, flags=flags)
    printed = output(calling)
    return output(serving), printed


def rping(role, *options, address=LOOPBACK, port=PORT):
    return "rping", role, "-vV", "-a", address, "-p", port, *options


def rounds(text):
    return [int(number) for number in re.findall(r"ping data: rdma-ping-(\d+): ", text)]


def test_ibv_devinfo(run):
    text = output(run.start("ibv_devinfo", "-v"))
    assert re.findall(r"hca_id:\s+(\S+)", text) == ["ndcm0"]
    for line in r"vendor_id:\s+0x20000\n", "PORT_ACTIVE", r"link_layer:\s+Ethernet":
        assert re.search(line, text)
    assert "::ffff:127.0.0.1, RoCE v2" in text


@pytest.mark.parametrize(
    "command",
    [
        "ibv_rc_pingpong",
        "ibv_rc_pingpong -g 0",
        "ibv_rc_pingpong -e",
        "ibv_rc_pingpong -N",
        "ibv_srq_pingpong",
    ],
)
def test_pingpong(run, command):
    words = [*command.split(), "--chk", "--iters", 100, "--port", PORT]
    for text in both(run, words, [*words, LOOPBACK]):
        assert "100 iters in" in text and "invalid data" not in text


@pytest.mark.parametrize("options", ["", "-q", "-S 65535"])
@pytest.mark.parametrize("address", [LOOPBACK, "::1"])
def test_rping(run, options, address):
    words = ["-C", 10, *options.split()]
    for text in both(run, *(rping(role, *words, address=address) for role in ("-s", "-c"))):
        assert rounds(text) == list(range(10))


def test_rping_at_5_percent_loss(run):
    server = run.serve(PORT, *rping("-s", "-C", 50))
    client = run.start(*rping("-c", "-C", 50), flags=("--faults", "loss=5%"))
    assert rounds(output(client)) == rounds(output(server)) == list(range(50))


def test_faults_reach_a_stock_program(run):
    run.serve(PORT, *rping("-s"))
    flags = "--faults loss=100% --cm-timeout 10ms --cm-retries 1".split()
    client = run.start(*rping("-c", "-C", 1), flags=flags)
    assert client.wait() != 0 and "RDMA_CM_EVENT_UNREACHABLE" in client.stderr


def test_rping_calls_ndcm_ping(run, user):
    server, port = Ndcm(user).answer_pings(LOOPBACK, "--count", 3)
    assert rounds(output(run.start(*rping("-c", "-C", 3, port=port)))) == [0, 1, 2]
    assert pinged(server) == (3, 64)


def test_ndcm_ping_calls_rping(run, user):
    server = run.serve(PORT, *rping("-s"))
    assert pinged(Ndcm(user).ping(LOOPBACK, PORT, "--count", 3)) == (3, 64)
    assert rounds(output(server)) == [0, 1, 2]


def test_a_stock_program_gets_the_ladder_and_a_capture(run, user, tmp_path):
    server = run.serve(PORT, *rping("-s"))
    client = run.start(*rping("-c", "-C", 1), flags=("--trace", "--pcap", tmp_path / "%p.pcap"))
    assert rounds(output(client)) == rounds(output(server)) == [0]
    for message in "REQ", "REP", "RTU", "DREQ":
        assert f"- {message} " in client.stderr

    (capture,) = tmp_path.glob("[1-9]*.pcap")
    explained = user.start(NDCM, "explain", capture, "--json")
    assert explained.expect("connection")["verdict"] == "disconnected"


def test_a_capture_has_one_writer(run, user, tmp_path):
    flags = "--pcap", tmp_path / "both.pcap"
    server = run.serve(PORT, *rping("-s"), flags=flags)
    client = run.start(*rping("-c", "-C", 1), flags=flags)
    assert rounds(output(client)) == rounds(output(server)) == [0]
    assert "another process is writing the capture" in client.stderr

    explained = output(user.start(NDCM, "explain", tmp_path / "both.pcap"))
    assert explained.count("- REQ") == explained.count("- RTU") == 1


@pytest.mark.parametrize("options", ["", "-m"])
def test_ucmatose(run, options):
    words = ["ucmatose", "-p", PORT, "-c", 4, *options.split()]
    for text in both(run, words, [*words, "-s", LOOPBACK]):
        assert "data transfers complete" in text and "return status 0" in text


def test_cmtime(run):
    run.serve(PORT, "cmtime", "-p", PORT, "-c", 20)  # It never ends.
    text = output(run.start("cmtime", "-p", PORT, "-c", 20, "-s", LOOPBACK))
    assert re.search(r"^connect +: ", text, re.M) and not re.search("error|fail", text)


def test_rdma_server_and_client(run):
    server, client = both(
        run, ["rdma_server", "-p", PORT], ["rdma_client", "-p", PORT, "-s", LOOPBACK]
    )
    assert "rdma_server: end 0" in server and "rdma_client: end 0" in client


@pytest.mark.parametrize("setup", ["", "-R"])
@pytest.mark.parametrize("measure", ["lat", "bw"])
@pytest.mark.parametrize("operation", ["send", "write", "read", "atomic"])
def test_perftest(run, operation, measure, setup):
    size = [] if operation == "atomic" else ["-s", 2048]
    words = [f"ib_{operation}_{measure}", "-F", "-n", 20, "-p", PORT, *size, *setup.split()]
    _, text = both(run, words, [*words, LOOPBACK])
    assert re.search(r"^ (8|2048) +20 +\d", text, re.M)


QPERF_TESTS = """rc_bi_bw rc_bw rc_lat rc_rdma_read_bw rc_rdma_read_lat rc_rdma_write_bw
    rc_rdma_write_lat rc_rdma_write_poll_lat rc_compare_swap_mr rc_fetch_add_mr
    ver_rc_compare_swap ver_rc_fetch_add""".split()


@pytest.mark.parametrize("options, tests", [([], QPERF_TESTS), (["-cm1"], ["rc_bw", "rc_lat"])])
def test_qperf(run, options, tests):
    run.serve(PORT, "qperf", "-lp", PORT)
    client = run.start("qperf", "-lp", PORT, LOOPBACK, *options, "-t", 1, *tests)
    assert re.findall(r"^(\w+):\n +\w+ += +[\d.]+ ", output(client), re.M) == tests


@pytest.mark.parametrize("verb", ["write", "read", "send"])
def test_fio(run, verb):
    words = ["fio", "--output-format=json", "--name=job", "--thread", "--ioengine=rdma",
             f"--port={PORT}", "--bs=64k", "--size=1m"]
    client = [*words, "--rw=write", f"--hostname={LOOPBACK}", f"--verb={verb}"]
    # fio asks for no RNR retry, so the server must have a receive ready for each of the 16 sends.
    _, text = both(run, [*words, "--rw=read", "--iodepth=16"], client)
    (job,) = json.loads(text[text.index("{"):text.rindex("}") + 1])["jobs"]
    assert (job["error"], job["write"]["io_bytes"]) == (0, 2**20)


def test_fi_pingpong(run, ethernet_address):
    """libfabric offers no connections on loopback."""
    words = ["fi_pingpong", "-p", "verbs", "-e", "msg", "-c", "-I", 10, "-S", 4096]
    for text in both(run, [*words, "-B", PORT], [*words, "-P", PORT, ethernet_address],
                     flags=("--address", ethernet_address)):
        assert re.search(r"^4k +10 +=10 ", text, re.M)


def test_require_grh_refuses_a_program_that_gives_no_gid(run):
    words = ["ibv_rc_pingpong", "--iters", 1, "--port", PORT]
    server = run.serve(PORT, *words, flags=["--require-grh"])
    assert run.start(*words, LOOPBACK).wait() == server.wait() == 1
    assert "Failed to modify QP to RTR" in server.stderr


def test_a_request_that_finds_no_listener_is_repeated_once(run):
    client = run.start(*rping("-c", "-C", 1), flags=["--trace"])
    assert client.wait() != 0
    assert client.stderr.count("|-- REQ ") == 2
    assert client.stderr.count("RDMA_CM_EVENT_REJECTED, error 8") == 1
