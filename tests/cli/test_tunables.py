"""A tunable is a flag and a variable, and reaches the wire or the QP."""

import re

import pytest

from harness.ndcm import HOLD, NDCM, depths, endpoint, failure, port_of, wishes

LOOPBACK = "127.0.0.1"

# Where a REQ's own fields begin: after the BTH, the DETH and the MAD's header.
REQ = 12 + 8 + 24


@pytest.fixture(params=["flag", "variable"])
def connect_with(request, ndcm):
    def start(peer, name, value, *options):
        if request.param == "flag":
            return ndcm.start("connect", endpoint(*peer), f"--{name}", value, *options)
        variable = "NDCM_" + name.upper().replace("-", "_")
        return ndcm.start("connect", endpoint(*peer), *options, env={variable: str(value)})

    return start


@pytest.mark.parametrize(
    "name, value, read_field, on_the_wire",
    [
        ("retry-count", 3, lambda req: req[47] & 7, 3),
        ("rnr-retry", 5, lambda req: req[50] & 7, 5),
        ("mtu", 512, lambda req: req[50] >> 4, 2),
        ("tos", 96, lambda req: req[92], 96),
    ],
    ids=["retry-count", "rnr-retry", "mtu", "tos"],
)
def test_the_request_carries_it(connect_with, silent_peer, name, value, read_field, on_the_wire):
    connect_with(silent_peer.getsockname(), name, value)
    assert read_field(silent_peer.recv(4096)[REQ:]) == on_the_wire


@pytest.mark.parametrize("name, granted", [("max-init-depth", (2, 8)), ("max-resp-res", (8, 2))])
def test_a_depth_limit_lowers_the_wish(ndcm, connect_with, name, granted):
    _, port = ndcm.listen(LOOPBACK, *wishes(8, 8))
    client = connect_with((LOOPBACK, port), name, 2, *wishes(8, 8))
    assert depths(client.expect("established")) == granted


def test_the_timeout_ends_the_wait(connect_with, silent_peer):
    client = connect_with(silent_peer.getsockname(), "timeout", 0.25)
    assert re.search(r"\b(0\.25 ?s|250 ?ms)\b", failure(client)["message"])


def test_a_flag_beats_a_variable(ndcm):
    _, port = ndcm.listen(LOOPBACK, *wishes(8, 8))
    client = ndcm.start(
        *("connect", endpoint(LOOPBACK, port), *wishes(8, 8), "--max-init-depth", 4, *HOLD),
        env={"NDCM_MAX_INIT_DEPTH": "1", "NDCM_FABRIC": "rdmacm"},
    )
    assert depths(client.expect("established")) == (4, 8)


def test_the_variable_forces_the_fabric(new_namespace):
    server = new_namespace().start(
        NDCM, "listen", f"{LOOPBACK}:0", "--json", env={"NDCM_FABRIC": "rdmacm"}
    )
    assert "no RDMA device" in failure(server)["message"]


def test_a_bad_variable_is_named(host):
    server = host.start(NDCM, "listen", f"{LOOPBACK}:0", env={"NDCM_MTU": "large"})
    assert server.wait() == 2
    assert "NDCM_MTU" in server.stderr


# Each flag that sizes a QP, and its name in the error for a size that is too large.
QP_SIZES = {"--send-depth": "send depth", "--receive-depth": "receive depth",
            "--max-buffers": "number of buffers", "--max-inline": "inline size"}
TOO_LARGE = 1_000_000


@pytest.mark.parametrize("flag", QP_SIZES)
@pytest.mark.parametrize("server, client", [
    (["listen"], ["connect"]),
    (["ping", "--listen"], ["ping"]),
    *((["bench", "connect", "--listen"], ["bench", bench])
      for bench in ("connect", "latency", "bandwidth")),
], ids=["connect", "ping", "bench-connect", "bench-latency", "bench-bandwidth"])
def test_a_size_reaches_the_qp_of_each_side(ndcm, server, client, flag):
    refused = ndcm.start(*server, endpoint(LOOPBACK, 0), flag, TOO_LARGE)
    assert QP_SIZES[flag] in failure(refused)["message"]

    # A wildcard has no device before a request comes.
    listener = ndcm.start(*server, "0.0.0.0:0", flag, TOO_LARGE)
    address = endpoint(LOOPBACK, port_of(listener.expect("listening")["address"]))
    oversized = ndcm.start(*client, address, "--count", 1, flag, TOO_LARGE)
    assert QP_SIZES[flag] in failure(oversized)["message"]
    assert ndcm.start(*client, address, "--count", 1).wait() == 1
    assert QP_SIZES[flag] in listener.expect("error")["message"]


@pytest.mark.parametrize("command", [
    ["ping", f"{LOOPBACK}:1", "--receive-depth", 0],
    ["ping", "--listen", f"{LOOPBACK}:0", "--receive-depth", 0],
    ["bench", "latency", "--receive-depth", 1],
    ["bench", "bandwidth", "--send-depth", 3],
])
def test_a_depth_that_is_too_small_for_the_command_is_named(ndcm, command):
    assert "needs at least --send-depth" in failure(ndcm.start(*command))["message"]


def test_a_size_reaches_the_demo(ndcm):
    assert "send depth" in failure(ndcm.start("demo", "--send-depth", TOO_LARGE))["message"]


@pytest.mark.parametrize("inline, size", [(0, 64), (1024, 1024)])
def test_a_benchmark_and_its_own_peer_keep_to_the_inline_size(ndcm, inline, size):
    bench = ndcm.start("bench", "latency", "--count", 5, "--max-inline", inline, "--size", size)
    assert bench.expect("result")["count"] == 5


@pytest.mark.parametrize("flag", QP_SIZES)
@pytest.mark.parametrize("command", [["check"], ["info"], ["bench", "connect", "--depth", 4]],
                         ids=["check", "info", "bench-with-depth"])
def test_a_size_that_would_have_no_effect_is_refused(ndcm, command, flag):
    refused = ndcm.start(*command, flag, 8)
    assert refused.wait() == 2
    assert flag in refused.expect("error")["message"]


def test_a_check_chooses_its_own_sizes(ndcm):
    sizes = {"NDCM_SEND_DEPTH": "1", "NDCM_RECEIVE_DEPTH": "0", "NDCM_MAX_INLINE": "0"}
    assert ndcm.start("check", LOOPBACK, env=sizes).wait() == 0
