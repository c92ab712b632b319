"""That `ndcm bench` works and reports. How fast is for scripts/bench to say."""

import pytest

from harness.ndcm import NDCM, endpoint, output, port_of

LOOPBACK = "127.0.0.1"


def result(process):
    assert process.wait() == 0, process
    (event,) = process.events()
    assert event["event"] == "result"
    assert 0 < event["p50_us"] <= event["p90_us"] <= event["p99_us"] <= event["max_us"]
    return event


def serve(ndcm, *options):
    server = ndcm.start("bench", "latency", endpoint(LOOPBACK, 0), "--listen", *options)
    return server, endpoint(LOOPBACK, port_of(server.expect("listening")["address"]))


def test_core(host):
    event = result(host.start(NDCM, "bench", "core", "--count", 50, "--open", 100, "--json"))
    assert (event["bench"], event["unit"], event["count"]) == ("core", "ns", 50)
    assert event["allocations"] == 0 and event["bytes_each"] > 0


@pytest.mark.parametrize(
    "words, unit, size",
    [
        ("connect", "cycles/s", None),
        ("connect --parallel 64 --depth 1", "cycles/s", None),
        ("latency", "us", 64),
        ("Latency --size 9KiB", "us", 9216),
        ("bandwidth --size 100001", "GB/s", 100_001),
        ("bandwidth --size 1 --read", "GB/s", 1),
    ],
)
def test_with_its_own_peer(ndcm, words, unit, size):
    event = result(ndcm.start("bench", *words.split(), "--count", 300))
    assert (event["bench"], event["unit"]) == (words.split()[0].lower(), unit)
    assert (event["count"], event.get("size")) == (300, size)
    if unit == "cycles/s":
        assert event["value"] == pytest.approx(300 / event["seconds"])


def test_open_connections_share_their_descriptors(ndcm):
    few, many = (result(ndcm.start("bench", "connect", "--open", n)) for n in (2, 200))
    assert many["count"] == 200
    assert (few["descriptors"], few["threads"]) == (many["descriptors"], many["threads"])


@pytest.mark.parametrize("flag", ["--count", "--open"])
def test_more_tasks_than_work(ndcm, flag):
    assert result(ndcm.start("bench", "connect", "--parallel", 8, flag, 2))["count"] == 2


def test_an_interrupt_while_connections_are_opened(host):
    slowly = ["--faults", "delay=20ms"]
    client = host.start(NDCM, "bench", "connect", "--open", 100_000, *slowly)
    client.expect_text("done")
    client.interrupt()
    assert output(client).startswith("connect: ")


def test_one_server_serves_them_all_between_two_hosts(containers):
    first, second = containers
    server = second.start(NDCM, "bench", "connect", "198.51.100.2:7471", "--listen", "--json")
    server.expect("listening")
    for bench in ("connect", "latency", "bandwidth"):
        words = ["bench", bench, "198.51.100.2:7471", "--count", 5, "--json"]
        assert result(first.start(NDCM, *words))["count"] == 5
    server.interrupt()
    assert server.wait() == 0, server


def test_the_data_is_checked_through_loss(ndcm):
    options = ["--size", "64KiB", "--count", 20, "--faults", "loss=2%,reorder=2%"]
    assert result(ndcm.start("bench", "bandwidth", *options))["count"] == 20


def test_a_server_names_its_limit(ndcm):
    _, address = serve(ndcm, "--size", "1KiB")
    client = ndcm.start("bench", "bandwidth", address)
    assert client.wait() == 1
    assert "my --size is 1024" in client.expect("error")["message"]


def test_another_server_is_told_from_ours(ndcm):
    _, port = ndcm.listen(LOOPBACK)
    client = ndcm.start("bench", "latency", endpoint(LOOPBACK, port))
    assert client.wait() == 1
    assert "is not `ndcm bench`" in client.expect("error")["message"]


@pytest.mark.parametrize("bench", ["connect", "latency", "bandwidth"])
def test_progress_and_an_interrupt(host, bench):
    client = host.start(NDCM, "bench", bench, "--seconds", 600)
    client.expect_text("done")
    client.interrupt()
    assert output(client).startswith(f"{bench}: ")


@pytest.mark.parametrize(
    "words, hint",
    [
        ("", "choose a benchmark"),
        ("fast", "choose a benchmark"),
        ("latency --listen", "ADDRESS"),
        ("latency 127.0.0.1:0 --listen --count 1", "excludes"),
        ("connect --open 1 --count 1", "excludes"),
        ("core --seconds 1 --count 1", "excludes"),
    ],
)
def test_wrong_usage(host, words, hint):
    process = host.start(NDCM, "bench", *words.split())
    assert process.wait() == 2 and hint in process.stderr
