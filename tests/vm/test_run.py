"""`ndcm run` against the kernel. tests/run/ has the rest."""

import re

import pytest

from harness.guards import supervised
from harness.namespace import unprivileged
from harness.ndcm import output
from harness.run import SCRIPT, TRANSCRIPT, Run
from vm.rig.guest import GUEST_IPV4, HOST_IPV4
from vm.test_stock_tools import rounds_printed, start_stock_server

pytestmark = [pytest.mark.guest_only, pytest.mark.only_on("rxe")]

PINGS = ("-vV", "-C", 3, "-S", 5000)


@pytest.fixture
def run(tap):
    with supervised(unprivileged(tap)) as user:
        yield Run(user)


def test_linux_prints_the_scripts_transcript(guest):
    assert output(guest.start(SCRIPT, GUEST_IPV4)) == TRANSCRIPT.read_text()


def test_rping_under_ndcm_run_calls_the_kernel(guest, run):
    server, port = start_stock_server(guest, "rping", "-s", "-a", GUEST_IPV4, *PINGS)
    client = run.start("rping", "-c", "-a", GUEST_IPV4, "-p", port, *PINGS)
    assert rounds_printed(client) == rounds_printed(server) == [0, 1, 2]


def test_the_kernel_calls_rping_under_ndcm_run(guest, run):
    server = run.serve(7174, "rping", "-s", "-a", HOST_IPV4, "-p", 7174, *PINGS)
    client = guest.start("rping", "-c", "-a", HOST_IPV4, "-p", 7174, *PINGS)
    assert rounds_printed(client) == rounds_printed(server) == [0, 1, 2]


def test_a_qp_that_is_set_up_out_of_band_talks_to_the_kernel(guest, run):
    pingpong = ("ibv_rc_pingpong", "--chk", "--iters", 5, "--port", 18515)
    server = run.serve(18515, *pingpong, "--gid-idx", 0, flags=("--address", HOST_IPV4))
    (index,) = re.findall(rf"GID\[ *(\d+)\]:\s+::ffff:{GUEST_IPV4}", guest.shell("ibv_devinfo -v"))
    client = guest.start(*pingpong, "--gid-idx", index, HOST_IPV4)
    for text in output(client), output(server):
        assert "5 iters in" in text and "invalid data" not in text
