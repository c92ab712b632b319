"""`ndcm check` on roce."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness.ndcm import NDCM, failure, output

LOOPBACK = "127.0.0.1"
ROWS = """connect reject closed_port depths send write read atomics unregistered_send
          unregistered_receive unregistered_read inline_default inline_limit zero_lengths
          immediate_data windows shared_queue resize_completions teardown completion_limit
          limits""".split()
ADAPTER = {"address": LOOPBACK, "fabric": "roce", "device": "", "port": 1, "transport": "RoCE",
           "driver": "ndcm", "firmware": ""}


def rows_that(outcome, check):
    """Their messages by name. Every row must have run."""
    rows = check.events("check")
    assert [row["name"] for row in rows] == ROWS
    return {row["name"]: row["message"] for row in rows if row["outcome"] == outcome}


def start_slowly(host, *options):
    """Returns a check whose rows are under way, and the process id of its child."""
    check = host.start("sh", "-c", 'echo $$ >&2; exec "$@"', "sh",
                       NDCM, "check", LOOPBACK, "--json", "--faults", "delay=10ms", *options)
    check.expect("check")
    while "\n" not in check.stderr:
        check.expect("check")
    parent = int(check.stderr)
    (child,) = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return check, int(child)


def test_every_claim_holds(ndcm):
    check = ndcm.start("check")
    assert check.wait() == 0
    heading, *rows, summary = check.events()
    assert heading == {"event": "adapter", **ADAPTER}
    for event in (*rows, summary):
        assert event.pop("seconds") >= 0
    assert rows == [{"event": "check", "name": name, "outcome": "passed", "message": "", **ADAPTER}
                    for name in ROWS]
    assert summary == {"event": "result", "adapters": 1, "passed": len(ROWS), "failed": 0,
                       "not_claimed": 0, "skipped": 0, "errors": 0}


def test_the_text_has_a_heading_the_rows_and_a_summary(host):
    heading, *rows, summary = output(host.start(NDCM, "check", LOOPBACK)).splitlines()
    assert re.match(r"127\.0\.0\.1 on roce: RoCE .*driver ndcm", heading)
    assert [row.split() for row in rows] == [[name, "passed"] for name in ROWS]
    assert summary.startswith(f"{len(ROWS)} passed, 0 failed, 0 not claimed, on 1 adapter")


def test_without_an_address_roce_is_checked_once(containers):
    check = containers[0].start(NDCM, "check", "--json")
    # A device of this machine shows in the namespace, and has no address there.
    assert check.wait() == (1 if any(Path("/sys/class/infiniband").glob("*")) else 0)
    assert [adapter["address"] for adapter in check.events("adapter")] == [LOOPBACK]


@pytest.mark.parametrize("typed, addresses", [
    ("198.51.100.1", {"198.51.100.1"}),
    ("198.51.100.1:7471", {"198.51.100.1"}),
    ("[::1]", {"::1"}),
    ("[fd00:51::1]:7471", {"fd00:51::1"}),
    ("localhost", {LOOPBACK, "::1"}),
])
def test_an_address_as_people_type_it(containers, typed, addresses):
    check = containers[0].start(NDCM, "check", typed, "--json")
    assert check.wait() == 0
    (adapter,) = check.events("adapter")
    assert adapter["address"] in addresses


@pytest.mark.parametrize("typed, status, cause", [
    ("198.51.100.2", 1, "198.51.100.2"),
    ("0.0.0.0", 2, "every address"),
    (":7471", 2, "every address"),
    ("[::1", 2, "[::1"),
    ("127.0.0.1:99999", 2, "99999"),
])
def test_a_bad_address_is_named(containers, typed, status, cause):
    check = containers[0].start(NDCM, "check", typed, "--json")
    assert check.wait() == status
    assert check.event_names() == ["error"]
    assert cause in check.events()[0]["message"]


def test_an_interface_that_is_down_is_named_once(new_namespace):
    namespace = new_namespace()
    namespace.shell("ip link set lo down")
    check = namespace.start(NDCM, "check", LOOPBACK, "--json")
    assert failure(check)["message"] == "the interface of 127.0.0.1 is down"


def test_rdmacm_is_not_replaced_by_roce(new_namespace):
    check = new_namespace().start(NDCM, "check", LOOPBACK, "--fabric", "rdmacm", "--json")
    assert "RDMA device" in failure(check)["message"]
    assert check.event_names() == ["error"]


def test_a_failed_row_says_why_and_the_rest_still_run(ndcm):
    check = ndcm.start("check", "--faults", "loss=100%", "--timeout", "100ms")
    assert check.wait() == 1
    failed = rows_that("failed", check)
    assert list(failed) == ROWS
    assert all("timed out" in message for message in failed.values())
    assert check.events("result")[0]["failed"] == len(ROWS)


def test_rows_that_a_tunable_rules_out_are_skipped(ndcm):
    check = ndcm.start("check", "--max-init-depth", 0)
    assert check.wait() == 0
    assert list(rows_that("skipped", check)) == ["read", "atomics", "unregistered_read"]


@pytest.mark.parametrize("number, cause", [(signal.SIGKILL, "crashed: .*signal 9"),
                                           (signal.SIGSTOP, "hung: .*after 9 s")])
def test_a_row_that_crashes_or_hangs_does_not_stop_the_rest(host, number, cause):
    check, child = start_slowly(host, "--timeout", 3)
    os.kill(child, number)
    assert check.wait() == 1
    (message,) = rows_that("failed", check).values()
    assert re.match(cause, message)
    assert len(rows_that("passed", check)) == len(ROWS) - 1
    assert not Path(f"/proc/{child}").exists()


def test_ctrl_c_leaves_no_process_even_if_a_row_hangs(host):
    check, child = start_slowly(host, "--timeout", 0)
    os.kill(child, signal.SIGSTOP)
    check.interrupt()
    assert failure(check)["message"] == "interrupted"
    assert not Path(f"/proc/{child}").exists()


def test_the_child_ends_with_a_parent_that_is_killed(host):
    check, child = start_slowly(host, "--timeout", 0)
    os.kill(child, signal.SIGSTOP)
    check.send_signal(signal.SIGKILL)
    # The wait ends only when the child, too, has closed the output.
    assert check.wait() == -signal.SIGKILL
