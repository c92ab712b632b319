"""`ndcm explain` on what Linux sent: the verdicts, the fields, and what a capture leaves out."""

import os
import random
from subprocess import PIPE, Popen

import pytest

from harness.capture import records, write_capture, write_records
from harness.ndcm import NDCM, output, padded
from harness.traffic import BTH, CAPTURES, many_connections, patched, rc_packet

VERDICTS = {
    "connect-disconnect": ("ok", "disconnected"),
    "ipv6": ("ok", "disconnected"),
    "rping": ("ok", "disconnected"),
    "greedy-reply": ("warning", "depths_disagree"),
    "slow-accept": ("warning", "slow_accept"),
    "no-listener": ("failed", "no_listener"),
    "rejected-by-peer": ("failed", "rejected"),
}
CLIENT = bytes([192, 0, 2, 3])


def frames_of(name):
    return list(records(CAPTURES / f"{name}.pcap"))


@pytest.fixture
def one(explain, tmp_path):
    """The one connection in some frames."""

    def run(frames):
        _, connection = explain(write_capture(tmp_path / "some.pcap", frames))
        return connection

    return run


@pytest.fixture
def everything(tmp_path):
    frames = [record for name in VERDICTS for record in frames_of(name)]
    return write_capture(tmp_path / "everything.pcap", frames)


@pytest.mark.parametrize("name", VERDICTS)
def test_the_verdict(one, name):
    connection = one(frames_of(name))
    assert (connection["outcome"], connection["verdict"]) == VERDICTS[name]
    assert connection["unseen"] == []


def test_the_text(host):
    assert output(host.start(NDCM, "explain", CAPTURES / "no-listener.pcap")).splitlines() == [
        "1 connection in 2 RDMA packets: 1 failed, 0 with a warning, 0 unknown, 0 ok",
        "",
        "failed: 192.0.2.3:51105 to 192.0.2.2:7003, on RoCE v2, from packet 1",
        "        ms 192.0.2.3:51105                                       192.0.2.2:7003",
        '     0.000 |-- REQ init_depth 1, resp_res 1, "nobody" ----------------------->| #1',
        "     2.497 |<------------------- REJ nobody listens on that port (reason 8) --| #2",
        "  verdict:  192.0.2.2:7003 rejected the request: nobody listens on that port (reason 8)",
        "  try:      start the server, and check its port, and that it listens on this address",
    ]


TSHARK_FIELDS = {
    ("request", "comm_id"): "req",
    ("request", "ca_guid"): "req.localcaguid",
    ("request", "qpn"): "req.localqpn",
    ("request", "psn"): "req.startpsn",
    ("request", "init_depth"): "req.initdepth",
    ("request", "resp_res"): "req.responderres",
    ("request", "retry_count"): "req.retrcount",
    ("request", "rnr_retry"): "req.rnrretrcount",
    ("request", "ack_timeout"): "req.prim_localacktout",
    ("request", "pdata"): "req.ip_cm.private",
    ("active", "port"): "req.ip_cm.sport",
    ("passive", "port"): "req.serviceid.dport",
    ("reply", "comm_id"): "rep",
    ("reply", "ca_guid"): "rep.localcaguid",
    ("reply", "qpn"): "rep.localqpn",
    ("reply", "psn"): "rep.startpsn",
    ("reply", "init_depth"): "rep.initdepth",
    ("reply", "resp_res"): "rep.respres",
    ("reply", "rnr_retry"): "rep.rnrretrcount",
    ("reply", "pdata"): "rep.private",
    ("reject", "reason"): "rej.reason",
    ("reject", "pdata"): "rej.private",
}


def test_the_fields_are_tsharks(explain, tshark, everything):
    names = [f"infiniband.cm.{name}" for name in TSHARK_FIELDS.values()]
    rows = {int(row[0]): row[1:] for row in tshark(everything, "frame.number", *names)}
    compared = 0
    for connection in explain(everything)[1:]:
        for line in connection["ladder"]:
            for (part, member), theirs in zip(TSHARK_FIELDS, rows[line["packet"]]):
                if not theirs:
                    continue
                ours = connection[part][member]
                if member == "ca_guid":
                    ours = int(ours, 0)
                assert ours == (theirs if member == "pdata" else int(theirs, 0)), (part, member)
                compared += 1
    assert compared == 8 * 12 + 5 * 8 + 2 * 2  # REQs, REPs and REJs


def test_the_data_is_counted(one):
    connection = one(frames_of("rping"))
    counts = ("sends", "writes", "reads", "bytes", "retries")
    assert [connection["active"][name] for name in counts] == [2, 0, 0, 32, 0]
    assert [connection["passive"][name] for name in counts] == [2, 1, 1, 5032, 0]
    assert connection["mtu"] == 1024


def test_failures_come_first_after_a_count(explain, everything):
    result, *connections = explain(everything)
    assert [result[name] for name in ("connections", "failed", "warning", "ok")] == [7, 2, 2, 3]
    assert [one["outcome"] for one in connections] == 2 * ["failed"] + 2 * ["warning"] + 3 * ["ok"]
    assert ["ladder" in one for one in explain(everything, "--quiet")[1:]] == 4 * [False]


@pytest.mark.parametrize(
    "options, ports",
    [
        (["--port", 7002], [7002]),
        (["--PORT=51105"], [7003]),
        (["--port", 4791], [7001, 7002, 7003, 7004, 7005, 7006, 7007]),
        (["--address", "FD00::3"], [7004]),
        (["--address", "[fd00::2]:7004"], [7004]),
        (["--address", "192.0.2.2:7005"], [7005]),
        (["--address", "192.0.2.3", "--port", 7001], [7001]),
        (["--address", "192.0.2.3"], [7001, 7002, 7003, 7005, 7006, 7007]),
    ],
)
def test_the_filters(explain, everything, options, ports):
    assert sorted(one["passive"]["port"] for one in explain(everything, *options)[1:]) == ports


@pytest.mark.parametrize("keeps_client", [True, False])
def test_one_direction(one, keeps_client):
    frames = frames_of("rping")
    connection = one(each for each in frames if (each[1][26:30] == CLIENT) == keeps_client)
    assert connection["verdict"] == "disconnected"
    assert connection["findings"][0]["message"].startswith("192.0.2.3")
    assert "one direction" in connection["unseen"][0]
    assert connection["active" if keeps_client else "passive"]["sends"] == 2


def test_a_capture_may_begin_or_end_at_any_packet(one):
    frames = frames_of("rping")
    for cut in range(1, len(frames)):
        late = one(frames[cut:])
        assert (late["outcome"], late["verdict"]) == ("ok", "disconnected"), cut
        assert any("the REQ" in line or "the handshake" in line for line in late["unseen"])
        early = one(frames[:cut])
        assert early["outcome"] == ("unknown" if cut < 3 else "ok"), cut


def test_connections_without_a_handshake_are_paired_by_their_psns(explain, tmp_path):
    frames = list(many_connections(50, 3, 8))[150:-100]
    result, *connections = explain(write_capture(tmp_path / "midway.pcap", frames))
    assert result["ok"] == len(connections) == 50
    assert all(one["passive"]["qpn"] == one["active"]["qpn"] + 1 for one in connections)


def test_a_packet_that_the_capture_missed_is_no_loss(one):
    frames = frames_of("rping")
    middle_of_write = [frame[BTH] for _, frame in frames].index(0x07)
    connection = one(frames[:middle_of_write] + frames[middle_of_write + 1:])
    assert connection["outcome"] == "ok"
    assert connection["unseen"] == ["1 packet from 192.0.2.2:7006, which the capture missed"]


@pytest.mark.parametrize(
    "reason, verdict",
    [(10, "stale_connection"), (26, "mtu_too_large"), (3, "rejected"), (4711, "rejected")],
)
def test_a_reject_is_named(one, reason, verdict):
    request, (time, reject) = frames_of("no-listener")
    reject = patched(reject, {10: reason.to_bytes(2, "big"), 84: b"\x1b]0;\xff\n"})
    connection = one([request, (time, reject)])
    message = connection["findings"][0]["message"]
    assert connection["verdict"] == verdict
    assert f'(reason {reason}), with private data "\\x1b]0;\\xff\\x0a"' in message


def test_a_wrong_icrc_is_why_nobody_answers(one):
    (time, request), _ = frames_of("no-listener")
    damaged = request[:-1] + bytes([request[-1] ^ 1])
    connection = one([(time, damaged), (time + 4, damaged)])
    assert [finding["code"] for finding in connection["findings"]] == ["never_answered", "bad_icrc"]
    assert "ICRC" in connection["findings"][0]["advice"]
    assert connection["request"]["pdata"] == padded("nobody", 56)


def test_a_request_that_is_still_being_repeated_has_not_failed(one):
    connection = one(frames_of("slow-accept")[:2])
    assert (connection["outcome"], connection["verdict"]) == ("warning", "never_answered")


def test_a_mirror_ports_copies_are_no_retries(explain, tmp_path):
    frames = [(time + delay, frame) for time, frame in frames_of("rping") for delay in (0, 1e-4)]
    result, connection = explain(write_capture(tmp_path / "mirror.pcap", frames))
    assert (connection["outcome"], connection["passive"]["bytes"]) == ("ok", 5032)
    assert result["notes"][0].startswith("left out 21 packets: copies")


ACK, RNR_NAK = 0x1F, 0x2C


@pytest.mark.parametrize(
    "answers, verdict",
    [
        (4 * [None], "warning retries"),
        (8 * [None], "failed retries_exhausted"),
        (7 * [None] + [ACK], "warning retries"),
        (8 * [ACK], "failed retries_exhausted"),
        (20 * [RNR_NAK], "warning rnr"),
        ([RNR_NAK] + 8 * [None], "failed retries_exhausted"),
    ],
)
def test_one_send_that_is_repeated_at_each_timeout(one, answers, verdict):
    frames = frames_of("rping")
    (start, send), (_, ack) = frames[3:5]
    del frames[3:]
    for number, syndrome in enumerate(answers):
        frames.append((start + 0.537 * number, send))
        if syndrome:
            frames.append((frames[-1][0], ack[:BTH + 12] + bytes([syndrome]) + ack[BTH + 13:]))
    connection = one(frames)
    assert f"{connection['outcome']} {connection['verdict']}" == verdict


def test_a_payload_that_looks_like_packets_is_not_split(one):
    like = frames_of("rping")[0][1]
    on_loopback = like[:26] + bytes([127, 0, 0, 1, 127, 0, 0, 1]) + like[34:]
    payload = 1024 * b"\4\0\xff\xff"
    connection = one((psn, rc_packet(on_loopback, 4, 0x20, psn, payload)) for psn in range(200))
    assert (connection["outcome"], connection["active"]["sends"]) == ("ok", 200)


def test_a_congestion_notice(one):
    time, like = frames_of("rping")[0]
    connection = one([(time, rc_packet(like, 0x81, 0x118, 0, bytes(16)))])
    assert (connection["verdict"], connection["passive"]["congestion_notices"]) == ("congestion", 1)


def test_qps_with_two_mtus(one):
    (time, request), *rest = frames_of("rping")
    assert one([(time, patched(request, {50: b"\x47"})), *rest])["verdict"] == "mtus_disagree"


def test_damaged_packets_stay_text(host, tmp_path):
    chance = random.Random(7471)
    good = [record for name in VERDICTS for record in frames_of(name)]

    def damaged(frame):
        copy = bytearray(frame)
        for _ in range(chance.randrange(4)):
            byte = chance.choice([0, 1, 0x21, 0x60, 0xFF, chance.randrange(256)])
            copy[chance.randrange(min(len(copy), 140))] = byte
        return bytes(copy[:chance.choice([len(copy), len(copy), chance.randrange(len(copy))])])

    frames = [(chance.random() * 2**31, damaged(chance.choice(good)[1])) for _ in range(20_000)]
    path = write_capture(tmp_path / "damaged.pcap", frames)
    for options in ([], ["--json"]):
        text = output(host.start(NDCM, "explain", path, *options))
        assert text.isascii() and text.replace("\n", "").isprintable()
        assert text.count("verdict") > 100


def test_memory_follows_the_connections():
    def peak(rounds):
        command = [NDCM, "explain", "-", "--quiet"]
        environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0:verify_asan_link_order=0"}
        with Popen(command, stdin=PIPE, stdout=PIPE, env=environment) as child:
            write_records(child.stdin, many_connections(20, rounds, 4))
            child.stdin.flush()
            with open(f"/proc/{child.pid}/status") as status:
                kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            assert child.communicate()[0].endswith(b"20 ok\n")
        return kib

    assert peak(4000) - peak(200) < 1024  # That is under 7 bytes for each further packet.
