"""A listener shows each request that ndcm refused for it."""

import re

import pytest

from harness.ndcm import NDCM, endpoint, output, port_of

LOOPBACK = "127.0.0.1"
INVALID_MTU = 26


def refused_then_served(ndcm, command, port):
    client = ndcm.start(command, endpoint(LOOPBACK, port), "--mtu", 2048)
    assert client.expect("rejected")["reason"] == INVALID_MTU
    output(ndcm.start(command, endpoint(LOOPBACK, port), "--mtu", 512))


@pytest.mark.parametrize("listen, command", [("listen", "connect"), ("answer_pings", "ping")])
def test_it_is_an_event_and_does_not_count(ndcm, listen, command):
    server, port = getattr(ndcm, listen)(LOOPBACK, "--mtu", 512, "--count", 1)
    refused_then_served(ndcm, command, port)
    assert server.wait() == 0
    assert server.event_names()[:4] == ["listening", "refused", "request", "established"]
    (refused,) = server.events("refused")
    assert refused["peer"].startswith(f"{LOOPBACK}:")
    assert refused["reason"] == INVALID_MTU
    assert re.search(r"MTU.*\b2048\b.*\b512\b", refused["message"])


def test_it_is_one_line_of_text(ndcm):
    options = ("--mtu", 512, "--count", 1, "--fabric", "roce")
    server = ndcm.machine.start(NDCM, "listen", f"{LOOPBACK}:0", *options)
    server.expect_text("\n")
    refused_then_served(ndcm, "connect", port_of(server.stdout.split()[2]))
    refused, request = output(server).splitlines()[1:3]
    assert re.match(rf"refused .*{LOOPBACK}:\d+.*MTU", refused)
    assert request.startswith("request from")


def test_quiet_leaves_it_out(ndcm):
    server, port = ndcm.listen(LOOPBACK, "--mtu", 512, "--count", 1, "--quiet")
    refused_then_served(ndcm, "connect", port)
    assert server.wait() == 0
    assert server.event_names() == ["listening"]
