"""ndcm against a plain librdmacm program, in iWARP's handshake.

siw reports the depths of a connection reversed, so the peer's are judged only in a request.
"""

import sys

import pytest

from harness.ndcm import HOLD, Ndcm, depths, failure, qp_depths, wishes
from vm.pair import hang_up, on_each_fabric_and_family, on_rdmacm
from vm.rig.guest import GUEST_IPV4

pytestmark = [pytest.mark.guest_only, pytest.mark.only_on("siw")]

# Bytes of private data in any message. It arrives unpadded.
MOST_DATA = 251


@on_each_fabric_and_family
def test_ndcm_connects(pair):
    peer, port = pair.peer_listens(*wishes(16, 16, "welcome"))
    ndcm = pair.ndcm_connects(port, *wishes(8, 2, "hello"), *HOLD)

    request = peer.expect("request")
    assert (depths(request), request["pdata"]) == ((2, 8), b"hello".hex())
    ours = ndcm.expect("established")
    assert (ours["fabric"], ours["pdata"]) == ("rdmacm", b"welcome".hex())
    assert depths(ours) == qp_depths(ours) == (8, 2)
    peer.expect("established")
    hang_up(ndcm, peer)


@on_each_fabric_and_family
def test_ndcm_accepts(pair):
    ndcm, port = pair.ndcm_listens(*wishes(16, 16, "welcome"))
    peer = pair.peer_connects(port, *wishes(8, 2, "hello"))

    request = ndcm.expect("request")
    assert (depths(request), request["pdata"]) == ((2, 8), b"hello".hex())
    assert peer.expect("established")["pdata"] == b"welcome".hex()
    ours = ndcm.expect("established")
    assert depths(ours) == qp_depths(ours) == (2, 8)
    hang_up(peer, ndcm)


@on_rdmacm
def test_ndcm_reports_the_resp_res_that_the_driver_raised(pair):
    ndcm, port = pair.ndcm_listens(*wishes(16, 4))
    peer = pair.peer_connects(port, *wishes(8, 2))
    ours = ndcm.expect("established")
    assert depths(ours) == qp_depths(ours) == (2, 8)
    peer.expect("established")
    hang_up(ndcm, peer)


@on_rdmacm
def test_full_private_data_and_the_accepting_peer_hangs_up(pair):
    peer, port = pair.peer_listens("--pdata", "p" * MOST_DATA)
    ndcm = pair.ndcm_connects(port, "--pdata", "n" * MOST_DATA, *HOLD)
    assert peer.expect("request")["pdata"] == "6e" * MOST_DATA
    assert ndcm.expect("established")["pdata"] == "70" * MOST_DATA
    peer.expect("established")
    hang_up(peer, ndcm)


@on_rdmacm
def test_too_much_private_data_names_the_limit(pair):
    ndcm = pair.ndcm_connects(9, "--pdata", "n" * (MOST_DATA + 1))
    assert str(MOST_DATA) in failure(ndcm)["message"]


@on_rdmacm
def test_ndcm_is_rejected(pair):
    peer, port = pair.peer_listens("--reject", "--pdata", "busy")
    ndcm = pair.ndcm_connects(port)
    rejected = ndcm.expect("rejected")
    assert rejected["pdata"] == b"busy".hex()
    assert "nobody listens" not in rejected["message"]
    assert (ndcm.wait(), peer.wait()) == (1, 0)


@on_rdmacm
def test_ndcm_rejects(pair):
    ndcm, port = pair.ndcm_listens("--reject", "--pdata", "busy")
    peer = pair.peer_connects(port)
    assert peer.expect("rejected")["pdata"] == b"busy".hex()
    assert (ndcm.wait(), peer.wait()) == (0, 0)


@on_rdmacm
def test_ndcm_finds_nobody_listening(pair):
    ndcm = pair.ndcm_connects(9)
    assert "nobody listens on that port" in ndcm.expect("rejected")["message"]
    assert ndcm.wait() == 1


def test_a_disconnect_loses_no_send_that_has_completed(guest):
    path = {"NDCM_TEST_CUT_PATH": "ip link set lo down", "NDCM_TEST_MEND_PATH": "ip link set lo up"}
    try:
        Ndcm(guest, "rdmacm").suite("ndi_tests", GUEST_IPV4, "[cut]", **path)
    finally:
        guest.shell(path["NDCM_TEST_MEND_PATH"])


TCP_SERVER = """
import socket, sys
server = socket.create_server(("", 0))
print(server.getsockname()[1], flush=True)
client, _ = server.accept()
client.recv(1000)
client.sendall(bytes(int(sys.argv[1])))
if int(sys.argv[1]):
    client.recv(1)
"""


# The answer is zeros, or nothing. Linux 6.12's siw crashes if it reads a large length from it.
@pytest.mark.parametrize(
    "zeros, cause", [(0, "or it closed the TCP connection"), (20, "other TCP server")]
)
def test_a_tcp_server_is_not_taken_for_a_refusal_or_a_bad_route(guest, zeros, cause):
    server = guest.start(sys.executable, "-ISc", TCP_SERVER, zeros)
    server.expect_text("\n")
    ndcm = Ndcm(guest, "rdmacm").connect(GUEST_IPV4, int(server.stdout))
    assert ndcm.wait() == 1
    assert cause in ndcm.events()[-1]["message"]
