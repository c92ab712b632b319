"""`ndcm connect` against `ndcm listen`: what each side reports, and the options that steer it."""


import pytest

from harness.ndcm import (
    CONSUMER_REJECT, HOLD, NDCM, REJECT, REPLY, REQUEST,
    depths, endpoint, padded, qp_depths, wishes,
)

LOOPBACK = "127.0.0.1"


def test_one_connection_from_start_to_end(ndcm):
    server, port = ndcm.listen(LOOPBACK, *wishes(16, 4, "welcome"), "--count", 1)
    client = ndcm.connect(LOOPBACK, port, *wishes(8, 2, "hello"), *HOLD)
    server.expect("established")
    client.expect("established")
    client.interrupt()
    assert (client.wait(), server.wait()) == (0, 0)
    assert server.event_names() == ["listening", "request", "established", "disconnected"]
    assert client.event_names() == ["established", "disconnected"]

    listening, request, accepted, _ = server.events()
    assert listening == {"event": "listening", "address": f"{LOOPBACK}:{port}", "fabric": "roce"}
    assert request["peer"].startswith(f"{LOOPBACK}:")
    assert request["pdata"] == padded("hello", REQUEST)
    assert depths(request) == (2, 8)
    assert (accepted["fabric"], accepted["peer"]) == ("roce", request["peer"])
    assert depths(accepted) == qp_depths(accepted) == (2, 4)

    connected, _ = client.events()
    assert (connected["fabric"], connected["peer"]) == ("roce", listening["address"])
    assert connected["pdata"] == padded("welcome", REPLY)
    assert depths(connected) == qp_depths(connected) == (4, 2)


@pytest.mark.parametrize(
    "client_wish, server_wish, granted",
    [((3, 5), (7, 9), (3, 5)), ((9, 7), (5, 3), (3, 5)), ((0, 4), (4, 4), (0, 4)),
     ((4, 4), (0, 0), (0, 0))],
)
def test_depths_are_lowered_to_the_peers(ndcm, client_wish, server_wish, granted):
    server, port = ndcm.listen(LOOPBACK, *wishes(*server_wish))
    client = ndcm.connect(LOOPBACK, port, *wishes(*client_wish), *HOLD)
    assert depths(client.expect("established")) == granted
    assert depths(server.expect("established")) == granted[::-1]


def test_private_data_may_fill_its_field(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--pdata", "s" * REPLY)
    client = ndcm.connect(LOOPBACK, port, "--pdata", "c" * REQUEST)
    assert server.expect("request")["pdata"] == "63" * REQUEST
    assert client.expect("established")["pdata"] == "73" * REPLY


def test_reject_carries_data_and_counts_as_a_connection(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--reject", "--pdata", "busy", "--count", 1)
    client = ndcm.connect(LOOPBACK, port)
    assert (client.wait(), server.wait()) == (1, 0)
    (rejected,) = client.events()
    assert (rejected["event"], rejected["reason"]) == ("rejected", CONSUMER_REJECT)
    assert rejected["pdata"] == padded("busy", REJECT)
    assert f"rejected by {LOOPBACK}:{port}" in rejected["message"]


def test_count_connects_one_after_another(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--count", 3)
    client = ndcm.connect(LOOPBACK, port, "--count", 3)
    assert (client.wait(), server.wait()) == (0, 0)
    assert client.event_names() == ["established", "disconnected"] * 3 + ["result"]
    assert len(server.events("established")) == len(server.events("disconnected")) == 3


def test_parallel_holds_that_many_at_once(ndcm):
    server, port = ndcm.listen(LOOPBACK)
    client = ndcm.connect(LOOPBACK, port, "--count", 9, "--parallel", 4, *HOLD)
    for _ in range(4):
        client.expect("established")
        server.expect("established")
    client.interrupt()
    client.wait()
    assert client.event_names()[:8] == ["established"] * 4 + ["disconnected"] * 4
    assert len(client.events("established")) == 4


def test_quiet_leaves_only_the_result(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--count", 300, "--quiet")
    client = ndcm.connect(LOOPBACK, port, "--count", 300, "--parallel", 32, "--quiet")
    assert (client.wait(), server.wait()) == (0, 0)
    assert client.event_names() == ["result"]
    assert set(server.event_names()) <= {"listening", "result"}


def test_a_hold_ends_by_itself(ndcm):
    _, port = ndcm.listen(LOOPBACK)
    client = ndcm.connect(LOOPBACK, port, "--hold", 0.5)
    assert client.wait() == 0
    assert client.event_names() == ["established", "disconnected"]


def test_a_delayed_accept_is_waited_for(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--accept-delay", 1.5, "--count", 1)
    client = ndcm.connect(LOOPBACK, port)
    client.expect("established")
    assert (client.wait(), server.wait()) == (0, 0)
    assert len(server.events("request")) == 1


def test_source_chooses_the_local_address(ndcm):
    server, port = ndcm.listen(LOOPBACK)
    ndcm.connect(LOOPBACK, port, "--source", "127.0.0.7")
    assert server.expect("request")["peer"].startswith("127.0.0.7:")


def test_ctrl_c_on_the_listener_ends_the_clients_hold(ndcm):
    server, port = ndcm.listen(LOOPBACK)
    client = ndcm.connect(LOOPBACK, port, *HOLD)
    server.expect("established")
    server.interrupt()
    assert (client.wait(), server.wait()) == (0, 0)
    assert client.event_names()[-1] == server.event_names()[-1] == "disconnected"


def test_ctrl_c_on_the_client_leaves_the_listener_serving(ndcm):
    server, port = ndcm.listen(LOOPBACK)
    client = ndcm.connect(LOOPBACK, port, *HOLD)
    server.expect("established")
    client.interrupt()
    server.expect("disconnected")
    assert client.wait() == 0
    assert ndcm.connect(LOOPBACK, port).wait() == 0


def test_what_ctrl_c_cuts_short_has_not_failed(ndcm):
    server, port = ndcm.listen(LOOPBACK)
    client = ndcm.connect(LOOPBACK, port, "--count", 1_000_000, "--parallel", 20, "--quiet")
    server.expect("disconnected")
    client.interrupt()
    assert client.wait() == 0
    (result,) = client.events()
    assert result["failed"] == 0
    assert 0 < result["established"] < 1_000_000


def test_ctrl_c_ends_an_idle_listener(ndcm):
    server, _ = ndcm.listen(LOOPBACK)
    server.interrupt()
    assert server.wait() == 0


def test_ctrl_c_ends_the_wait_for_a_reply(ndcm, silent_peer):
    client = ndcm.connect(*silent_peer.getsockname(), "--timeout", 3600)
    silent_peer.recv(4096)
    client.interrupt()
    assert client.wait() in (0, 1)  # Its own exit, not death by the signal.
    assert "established" not in client.event_names()


def test_plain_output_names_the_fabric_the_peer_and_the_data(host, ndcm):
    _, port = ndcm.listen(LOOPBACK, "--pdata", "welcome")
    client = host.start(NDCM, "connect", endpoint(LOOPBACK, port))
    assert client.wait() == 0
    for fact in ("roce", endpoint(LOOPBACK, port), "welcome"):
        assert fact in client.stdout
