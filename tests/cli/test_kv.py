"""examples/kv, on roce."""

import os
import re
import signal

import pytest

from harness.kv import Kv
from harness.ndcm import NDCM, output


@pytest.fixture
def kv(ndcm):
    return Kv(ndcm, "127.0.0.1")


def test_put_get_and_incr(kv):
    missing = kv.client("get", "colour")
    assert (missing.wait(), missing.stderr) == (1, "no such key\n")
    assert output(kv.client("put", "colour", "blue\x1b")) == ""
    assert output(kv.client("get", "colour")) == '"blue\\x1b"\n'
    assert [output(kv.client("incr")) for _ in range(2)] == ["1\n", "2\n"]
    assert kv.client("put", "colour").wait() == 2
    assert kv.stop_server(signal.SIGINT) == [2, 1, 1, 1]
    assert kv.server.stderr == ""


def test_threads_100_clients_ride_out_a_kill_and_a_restart(kv):
    assert kv.ride_out_a_restart(100)["increments"] >= 200


def test_threads_shut_down_in_order_under_load(kv):
    first = kv.server
    kv.ride_out_a_restart(16, signal.SIGTERM)
    assert first.stderr == ""
    assert first.stdout.count(" 0 failures") == 4


def test_a_load_stops_at_an_interrupt_while_its_server_is_down(kv):
    load = kv.client("load", 4)
    load.expect_text("served every client")
    kv.stop_server()
    load.interrupt()
    assert "0 unavailable" in output(load)


def traced(host, log, *command):
    """The program's calls that open a socket, start a thread or sleep."""
    calls = "%network,clone,clone3,fork,vfork,nanosleep,clock_nanosleep,timerfd_create"
    # LeakSanitizer cannot run under ptrace.
    settings = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    strace = ["strace", "-f", "--seccomp-bpf", "-o", log, f"--trace={calls}"]
    process = host.start(*strace, *command, env=settings)
    process.patience = 600  # A simulated hour takes a while under a sanitizer.
    printed = output(process)
    return printed, set(re.findall(r"^\d+ +(\w+)\(", log.read_text(), re.MULTILINE))


def test_the_unit_tests_use_no_socket_thread_or_sleep(host, kv, tmp_path):
    log = tmp_path / "calls"
    printed, calls = traced(host, log, NDCM.with_name("kv_tests"), "~*100 times*")
    assert "All tests passed" in printed and calls == set()
    _, calls = traced(host, log, NDCM.with_name("kv_client"), kv.endpoint, "incr")
    assert "socket" in calls
