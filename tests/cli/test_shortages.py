"""Whatever runs out, the program fails with status 1 and names the limit.

Sanitizers cannot run under these limits, so CMakeLists.txt leaves `test_a_shortage` out for them.
"""

import pytest

from harness.namespace import IS_ROOT
from harness.ndcm import NDCM, endpoint, failure, pinged, port_of

LOOPBACK = "127.0.0.1"
MEMORY = 32 << 20
LIMITS = {"--as": "RLIMIT_AS is 32768 KiB", "--data": "RLIMIT_DATA is 32768 KiB"}


def start_under(ndcm, limit, *arguments):
    settings = {"NDCM_FABRIC": "roce"}
    return ndcm.machine.start("prlimit", limit, NDCM, *arguments, "--json", env=settings)


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize(
    "command",
    [
        "connect 127.0.0.1:{port} --count 1000000 --parallel 1000000",
        "bench core --open 1000000",
        "bench connect --parallel 1000000",
        "bench bandwidth --size 1GiB",
    ],
)
def test_a_shortage_of_memory(ndcm, closed_port, limit, command):
    process = start_under(ndcm, f"{limit}={MEMORY}", *command.format(port=closed_port).split())
    assert LIMITS[limit] in failure(process)["message"]


def test_a_shortage_of_memory_among_open_connections(ndcm):
    _, port = ndcm.listen(LOOPBACK, "--quiet", "--backlog", 20_000)
    many = ("--count", 10_000, "--parallel", 10_000, "--quiet", "--hold", 0.2)
    client = start_under(ndcm, f"--as={MEMORY}", "connect", endpoint(LOOPBACK, port), *many)
    assert LIMITS["--as"] in failure(client)["message"]


def test_a_shortage_of_memory_fails_one_ping_and_not_the_listener(ndcm):
    server = start_under(ndcm, f"--as={MEMORY}", "ping", "--listen", f"{LOOPBACK}:0")
    port = port_of(server.expect("listening")["address"])
    failure(ndcm.ping(LOOPBACK, port, "--size", MEMORY))
    assert LIMITS["--as"] in server.expect("error")["message"]
    assert pinged(ndcm.ping(LOOPBACK, port)) == (10, 64)


@pytest.mark.parametrize(
    "command",
    [
        "info",
        "info 127.0.0.1",
        "demo",
        "connect 127.0.0.1:{port}",
        "bench latency --count 1",
        "bench connect --open 1",
    ],
)
def test_a_shortage_of_descriptors_at_every_step(ndcm, command):
    _, port = ndcm.listen(LOOPBACK)
    for limit in range(4, 32):  # With fewer, the program cannot be loaded.
        process = start_under(ndcm, f"--nofile={limit}", *command.format(port=port).split())
        if process.wait() == 0:
            break
        assert process.status == 1
        assert f"RLIMIT_NOFILE is {limit}," in process.stdout + process.stderr, process
    assert process.status == 0 and limit > 4


def test_a_shortage_of_processes(host):
    # Root has no such limit. Its capabilities stay behind when the real user changes.
    user = ("setpriv", "--ruid=65534", "--bounding-set=-all", "--inh-caps=-all") if IS_ROOT else ()
    process = host.start(*user, "prlimit", "--nproc=0", NDCM, "bench", "latency", "--json")
    assert "RLIMIT_NPROC" in failure(process)["message"]
