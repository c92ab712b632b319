"""`ndcm explain` on our own faults, which fault_captures.cpp plays, as each side saw them."""

import subprocess

import pytest

from harness.ndcm import BIN

# A fault's outcome and verdict at the client, and at the server if they differ there.
FAULTS = {
    "none": ["ok disconnected"],
    "idle": ["ok established"],
    "silence": ["failed never_answered", None],
    "reject": ["failed rejected"],
    "small_mtu": ["failed mtu_too_large"],
    "no_accept": ["failed never_accepted"],
    "slow_accept": ["warning slow_accept"],
    "lost_rep": ["warning lost_request", "warning lost_reply"],
    "lost_rtu": ["warning lost_rtu"],
    "no_way_back": ["failed never_answered", "failed lost_reply"],
    "lost_drep": ["warning disconnect_unanswered", "warning slow_disconnect"],
    "forgotten": ["failed stale_connection", "warning disconnect_unanswered"],
    "lost_data": ["warning retries"],
    "dead_peer": ["failed retries_exhausted", "ok established"],
    "small_switch": ["failed mtu_too_large"],
    "late_receive": ["warning rnr"],
    "no_receive": ["failed rnr"],
    "short_receive": ["failed nak_invalid"],
    "bad_key": ["failed nak_access"],
}


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    subprocess.run([BIN / "fault_captures", folder], check=True, timeout=120)
    assert {path.name.split("-")[0] for path in folder.iterdir()} == set(FAULTS)
    return folder


@pytest.mark.parametrize("fault", FAULTS)
def test_the_verdict(explain, captures, fault):
    for side, expected in (("client", FAULTS[fault][0]), ("server", FAULTS[fault][-1])):
        if expected:
            _, connection = explain(captures / f"{fault}-{side}.pcap")
            assert f"{connection['outcome']} {connection['verdict']}" == expected, side


def test_a_refused_request_is_spelt_out(explain, captures):
    message = explain(captures / "bad_key-client.pcap")[1]["findings"][0]["message"]
    assert "refused the write of 20000 bytes to 0x1000, key 0x00001234" in message


def test_a_ladder_counts_what_repeats(explain, captures):
    ladder = explain(captures / "no_receive-client.pcap")[1]["ladder"]
    assert [line["times"] for line in ladder if line["text"].startswith("RNR NAK")] == [3]
