"""`ndcm explain` reads a capture however it was saved, and says what is wrong with other files."""

import signal
import struct
import sys
import zlib
from subprocess import PIPE, Popen

import pytest

from harness.capture import COOKED, COOKED_V2, ERF, ETHERNET, RAW_IP, records, write_capture
from harness.ndcm import NDCM, Ndcm, failure, pinged
from harness.traffic import BTH, CAPTURES

RPING = CAPTURES / "rping.pcap"


def story(connection):
    """What no form of a capture changes."""
    ladder = [(line["from"], line["text"], line["times"]) for line in connection["ladder"]]
    parts = [connection[part] for part in ("verdict", "unseen", "request", "reply", "reject")]
    return ladder, parts, connection["passive"]["bytes"], connection["passive"]["port"]


def cooked(frame, direction=0):
    return struct.pack("!HHH8s", direction, 1, 6, frame[6:12]) + frame[12:]


def cooked_v2(frame, interface=2):
    return frame[12:14] + struct.pack("!HIHBB8s", 0, interface, 1, 0, 6, frame[6:12]) + frame[14:]


def tagged(frame):
    return frame[:12] + bytes.fromhex("88a80001 81006064") + frame[12:]


def gid(ipv4):
    return bytes(10) + b"\xff\xff" + ipv4


def grh(frame):
    head = struct.pack("!IHBB", 6 << 28, len(frame) - BTH, 0x1B, 1)
    return head + gid(frame[26:30]) + gid(frame[30:34])


def infiniband(frame, is_global=False):
    """As ibdump writes it. A host's LID is the last byte of its address."""
    rest = (grh(frame) if is_global else b"") + frame[BTH:]
    packet = struct.pack("!BBHHH", 0, 2 + is_global, frame[33], 2 + len(rest) // 4, frame[29])
    packet += rest + bytes(2)
    return struct.pack("!8xBBHHH", 21, 4, 16 + len(packet), 0, len(packet)) + packet


def dns_like(frame):
    return frame[:34] + struct.pack("!HH", 40000, 53) + frame[38:BTH] + bytes(len(frame) - BTH)


FORMS = {
    "vlans": (ETHERNET, lambda frame: [tagged(frame)]),
    "with an FCS": (ETHERNET, lambda frame: [frame + b"\1\2\3\4"]),
    "among others": (ETHERNET, lambda frame: [dns_like(frame), frame, frame[:12] + bytes(48)]),
    "raw IP": (RAW_IP, lambda frame: [frame[14:]]),
    "cooked": (COOKED, lambda frame: [cooked(frame)]),
    "cooked, in and out": (COOKED, lambda frame: [cooked(frame), cooked(frame, 4)]),
    "cooked v2, twice": (COOKED_V2, lambda frame: [cooked_v2(tagged(frame)), cooked_v2(frame, 3)]),
    "InfiniBand": (ERF, lambda frame: [infiniband(frame)]),
    "InfiniBand with a GRH": (ERF, lambda frame: [infiniband(frame, True)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_link(explain, tshark, tmp_path, form):
    link_type, convert = FORMS[form]
    frames = [(time, new) for time, frame in records(RPING) for new in convert(frame)]
    path = write_capture(tmp_path / "form.pcap", frames, link_type)
    _, connection = explain(path)
    assert story(connection) == story(explain(RPING)[1])
    assert connection["active"]["address"] == "192.0.2.3"
    assert ("0x0010",) in tshark(path, "infiniband.mad.attributeid")  # It is a real form.


def test_roce_v1(explain, tmp_path):
    def converted(frame):
        masked = bytearray(grh(frame) + frame[BTH:-4])
        masked[0:4], masked[7], masked[44] = b"\x6f\xff\xff\xff", 0xFF, 0xFF
        icrc = zlib.crc32(b"\xff" * 8 + masked).to_bytes(4, "little")
        return frame[:12] + b"\x89\x15" + grh(frame) + frame[BTH:-4] + icrc

    frames = [(time, converted(frame)) for time, frame in records(RPING)]
    _, connection = explain(write_capture(tmp_path / "v1.pcap", frames))
    assert story(connection) == story(explain(RPING)[1])
    assert connection["transport"] == "RoCE v1"


@pytest.fixture
def editcap(host, tmp_path):
    def run(path, *options):
        host.shell(f"editcap {' '.join(options)} {path} {tmp_path / 'edited'}")
        return tmp_path / "edited"

    return run


@pytest.mark.parametrize("form", ["pcapng", "nsecpcap", "modpcap"])
def test_each_file_format(explain, editcap, form):
    assert explain(editcap(RPING, "-F", form)) == explain(RPING)


@pytest.mark.parametrize(
    "name, snap, verdict, depth",
    [
        ("rping", 96, "disconnected", None),
        ("rping", 200, "disconnected", 1),
        ("greedy-reply", 128, "depths_disagree", 4),
        ("no-listener", 96, "rejected", None),
        ("no-listener", 128, "no_listener", 1),
    ],
)
def test_a_short_snap_length(explain, editcap, name, snap, verdict, depth):
    _, connection = explain(editcap(CAPTURES / f"{name}.pcap", f"-s{snap}"))
    assert (connection["verdict"], connection["request"]["init_depth"]) == (verdict, depth)
    assert connection["request"]["pdata"] is None
    assert "snap length" in connection["unseen"][-1]


def test_a_file_that_is_cut_off(explain, tmp_path):
    (tmp_path / "cut").write_bytes(RPING.read_bytes()[:-400])
    result, connection = explain(tmp_path / "cut")
    assert "cannot be read beyond packet 19" in result["notes"][0]
    assert connection["verdict"] == "established"


def test_a_pipe_is_read_to_its_end_after_ctrl_c():
    other = next(records(RPING))[1][:12] + bytes(1000)
    record = struct.pack("<IIII", 0, 0, len(other), len(other)) + other
    whole = RPING.read_bytes()
    with Popen([NDCM, "explain", "-"], stdin=PIPE, stdout=PIPE) as child:
        child.stdin.write(whole[:24] + 2000 * record)  # More than a pipe holds, so it is reading.
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.communicate(whole[24:])[0].startswith(b"1 connection in 21 RDMA packets")
    assert child.returncode == 0


def test_what_is_wrong_with_a_file_is_named(host, editcap, tmp_path):
    def why(path, *options):
        return failure(host.start(NDCM, "explain", path, "--json", *options))["message"]

    def saved(frames, link_type=ETHERNET):
        return write_capture(tmp_path / "saved.pcap", frames, link_type)

    assert "No such file" in why(tmp_path / "missing")
    (tmp_path / "empty").touch()
    assert "is empty" in why(tmp_path / "empty")
    assert "Is a directory" in why(tmp_path)
    assert "is not a pcap or pcapng capture" in why(__file__)
    assert "the standard input is not a pcap" in why("-")
    assert "no packets" in why(saved([]))
    assert "802.11" in why(saved([], 105))
    assert "holds no RoCE or InfiniBand in its 21 packets" in why(
        saved((time, dns_like(frame)) for time, frame in records(RPING)))
    assert "keeps only 40 bytes" in why(editcap(RPING, "-s40"))
    assert "snap length" in why(editcap(CAPTURES / "no-listener.pcap", "-s68"))
    assert "has 1 connection, and none with that address or port" in why(RPING, "--port", 9)
    assert host.start(NDCM, "explain", RPING, "--port", 65536).wait() == 2


@pytest.fixture
def live(new_namespace, tmp_path):
    """A namespace, and a function that ends the capture of all its interfaces."""
    namespace = new_namespace()
    path = tmp_path / "live.pcapng"
    dumpcap = namespace.start("dumpcap", "-i", "any", "-B", 32, "-a", "duration:120", "-w", path)
    dumpcap.expect_text("File:")

    def finish():
        # The capture is whole once it has this, which is sent last.
        mark = b"the end of the test"
        send = f"from socket import *; socket(type=SOCK_DGRAM).sendto({mark}, ('127.0.0.1', 9))"
        while mark not in path.read_bytes():
            assert dumpcap.status is None
            assert namespace.start(sys.executable, "-c", send).wait() == 0
        dumpcap.interrupt()
        dumpcap.wait()
        return path

    return Ndcm(namespace), finish


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_the_roce_fabric_live(explain, live, address):
    ndcm, finish = live
    _, port = ndcm.answer_pings(address)
    assert pinged(ndcm.ping(address, port, "--count", 3, "--size", 50_000)) == (3, 50_000)
    assert ndcm.connect(address, 7).wait() == 1
    path = finish()

    _, refused, pings = explain(path)
    assert (refused["verdict"], refused["passive"]["port"]) == ("no_listener", 7)
    # A busy machine may have retried. The long messages left in batches.
    assert pings["outcome"] != "failed" and pings["unseen"] == []
    assert "mtus_disagree" not in [finding["code"] for finding in pings["findings"]]
    assert (pings["passive"]["writes"], pings["passive"]["bytes"]) == (3, 3 * (100_000 + 32))

    ndcm.machine.shell(f"editcap -s 360 {path} {path}.cut")
    (unseen,) = explain(f"{path}.cut", "--port", port)[1]["unseen"]
    assert "snap length" in unseen

    first_request = next(line for line in pings["ladder"] if "request" in line["text"])["packet"]
    without_handshake = f"1-{first_request - 1}", f"{pings['ladder'][-2]['packet']}-99999"
    midway = path.with_name("midway")
    ndcm.machine.shell(f"editcap {path} {midway} {' '.join(without_handshake)}")
    _, connection = explain(midway, "--port", port)
    assert not connection["roles_known"]
    assert {connection[side]["writes"] for side in ("active", "passive")} == {0, 3}


def test_a_killed_peer_live(explain, live):
    ndcm, finish = live
    server, port = ndcm.listen("127.0.0.1")
    client = ndcm.connect("127.0.0.1", port, "--hold", 60)
    server.expect("established")
    server.send_signal(signal.SIGKILL)
    client.wait()
    assert explain(finish())[1]["verdict"] == "peer_gone"
