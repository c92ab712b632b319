"""The commands that explain: `demo`, `info`, `--trace`, `--help` and `--version`."""

import re

from harness.building import configured
from harness.ndcm import NDCM, depths, endpoint, output, qp_depths

LOOPBACK = "127.0.0.1"
MESSAGES = ["REQ", "REP", "RTU", "DREQ", "DREP"]


def in_order_of_appearance(words, text):
    return list(dict.fromkeys(re.findall(rf"\b({'|'.join(words)})\b", text)))


def assert_is_a_ladder(text):
    assert in_order_of_appearance(MESSAGES, text) == MESSAGES
    assert in_order_of_appearance(["INIT", "RTR", "RTS"], text) == ["INIT", "RTR", "RTS"]


def test_the_demo_takes_both_sides_to_rts(host):
    demo = host.start(NDCM, "demo")
    assert demo.wait() == 0
    assert_is_a_ladder(demo.stdout)
    assert demo.stdout.count("RTS") >= 2


def test_the_demo_in_json(host):
    demo = host.start(NDCM, "demo", "--json")
    assert demo.wait() == 0
    one, other = demo.events("established")
    assert qp_depths(one) == depths(one) == depths(other)[::-1] == qp_depths(other)[::-1]


def test_the_trace_is_on_stdout(host, ndcm):
    _, port = ndcm.listen(LOOPBACK)
    client = host.start(NDCM, "connect", endpoint(LOOPBACK, port), "--trace")
    assert client.wait() == 0
    assert_is_a_ladder(client.stdout)


def test_with_json_the_trace_is_on_stderr(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--trace", "--count", 1, "--resp-res", 11)
    client = ndcm.connect(LOOPBACK, port, "--trace", "--init-depth", 13)
    assert (client.wait(), server.wait()) == (0, 0)
    assert client.event_names() == ["established", "disconnected"]
    for side in (client, server):
        assert_is_a_ladder(side.stderr)
        # What was asked, and what was granted.
        assert re.search(r"REQ.*\b13\b", side.stderr)
        assert re.search(r"REP.*\b11\b", side.stderr)


def test_info_lists_each_address(containers):
    info = containers[0].start(NDCM, "info")
    assert info.wait() == 0
    for fact in ("roce", LOOPBACK, "198.51.100.1", "fd00:51::1"):
        assert fact in info.stdout


def test_info_shows_the_path_to_a_peer(containers):
    info = containers[0].start(NDCM, "info", "198.51.100.2", "--fabric", "roce")
    assert info.wait() == 0
    assert "198.51.100.1" in info.stdout
    assert "198.51.100.2" in info.stdout


def test_info_in_json(host):
    info = host.start(NDCM, "info", "--json")
    assert info.wait() == 0
    assert set(info.event_names()) == {"result"}
    assert LOOPBACK in info.stdout


def test_info_says_what_memory_can_do(new_namespace):
    text = output(new_namespace().start(NDCM, "info"))
    assert re.search(r"^ +supported .*relaxed ordering", text, re.MULTILINE)
    assert re.search(r"^ +not supported .*no snoop \(.*no no-snoop flag", text, re.MULTILINE)
    assert re.search(r"^ +unregistered +native, up to 2 GiB", text, re.MULTILINE)


def test_info_says_what_memory_can_do_in_json(host):
    info = host.start(NDCM, "info", "--json")
    assert info.wait() == 0
    (adapter,) = (event for event in info.events() if event.get("address") == LOOPBACK)
    assert (adapter["relaxed_ordering"], adapter["no_snoop"]) == (True, False)
    assert (adapter["unregistered"], adapter["max_unregistered"]) == ("native", 2 << 30)


def test_info_names_the_driver_and_the_limits_of_queues(host):
    info = host.start(NDCM, "info", LOOPBACK, "--json")
    assert info.wait() == 0
    adapter = info.events()[-1]
    assert (adapter["driver"], adapter["firmware"]) == ("ndcm", "")
    assert adapter["max_depth_alone"] >= adapter["max_queue_depth"]

    text = output(host.start(NDCM, "info", LOOPBACK))
    assert re.search(r"^ +driver +ndcm$", text, re.MULTILINE)
    assert f"{adapter['max_shared_depth']} receives, in {adapter['max_shared_buffers']} " in text


def test_info_shows_atomics_and_completion_vectors(host):
    info = host.start(NDCM, "info", LOOPBACK, "--json")
    assert info.wait() == 0
    adapter = info.events()[-1]
    assert (adapter["atomics"], adapter["completion_vectors"]) == (True, 1)

    text = output(host.start(NDCM, "info", LOOPBACK))
    assert re.search(r"^ +supported +atomics", text, re.MULTILINE)
    assert f"up to {adapter['max_completions']} in a queue, on 1 completion vector\n" in text


def test_help_lists_the_commands(host):
    usage = host.start(NDCM, "--help")
    assert usage.wait() == 0
    assert {"demo", "info", "check", "listen", "connect", "ping"} <= set(usage.stdout.split())


def test_the_version_is_the_projects(host):
    assert output(host.start(NDCM, "--version")) == f"ndcm {configured('CMAKE_PROJECT_VERSION')}\n"
