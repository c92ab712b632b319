"""Output that cannot be written is a failure, and says why."""

import fcntl
import os
import subprocess

import pytest

from harness.machine import clean_environment
from harness.ndcm import HOLD, NDCM, endpoint

LOOPBACK = "127.0.0.1"
CANNOT_WRITE = "ndcm: cannot write the output: "


def start_with(stdout, *arguments, prefix=()):
    argv = [str(word) for word in (*prefix, NDCM, *arguments)]
    env = clean_environment() | {"NDCM_FABRIC": "roce"}
    return subprocess.Popen(argv, stdout=stdout, stderr=subprocess.PIPE, text=True, env=env)


def complaint(process):
    """Why the output could not be written, which must be the last thing that a failure prints."""
    try:
        stderr = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 1, stderr
    assert stderr.count(CANNOT_WRITE) == 1 and "Sanitizer" not in stderr
    return stderr.partition(CANNOT_WRITE)[2].strip()


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "--version",
        "bench latency --help",
        "info",
        "info --json",
        "demo",
        "demo --json",
        "listen 127.0.0.1:0",
        "ping --listen 127.0.0.1:0 --json",
        "bench connect --listen 127.0.0.1:0",
        "bench latency --count 1",
        "connect {listener} --hold 3600",
        "connect {listener} --quiet --json",
        "ping {pinged} --count 1000000000",
    ],
)
def test_every_command_fails_on_a_full_disk_and_on_a_closed_pipe(ndcm, closed_pipe, command):
    servers = {"listener": ndcm.listen, "pinged": ndcm.answer_pings}
    ports = {name: serve(LOOPBACK)[1] for name, serve in servers.items() if name in command}
    words = command.format(**{name: endpoint(LOOPBACK, ports[name]) for name in ports}).split()
    with open("/dev/full", "w") as full:
        assert complaint(start_with(full, *words)) == "No space left on device"
    assert complaint(start_with(closed_pipe, *words)) == "Broken pipe"


@pytest.mark.parametrize("closing", [">&-", "<&- >&-"])
def test_a_closed_output_is_not_mistaken_for_a_descriptor_of_ours(closing):
    process = start_with(None, "demo", prefix=("sh", "-c", f'exec "$@" {closing}', "sh"))
    assert complaint(process) == "Bad file descriptor"


def test_a_limit_on_the_size_of_files(tmp_path):
    with open(tmp_path / "out", "w") as file:
        process = start_with(file, "--help", prefix=("prlimit", "--fsize=100"))
    assert complaint(process) == "File too large"


def test_a_listener_whose_reader_has_gone_disconnects_and_ends(ndcm):
    server = start_with(subprocess.PIPE, "listen", f"{LOOPBACK}:0")
    try:
        port = int(server.stdout.readline().split()[2].rpartition(":")[2])
        client = ndcm.connect(LOOPBACK, port, *HOLD)
        assert [server.stdout.readline().split()[0] for _ in "12"] == ["request", "established"]
        server.stdout.close()
        ndcm.connect(LOOPBACK, port)
    finally:
        assert complaint(server) == "Broken pipe"
    assert client.wait() == 0
    assert client.event_names() == ["established", "disconnected"]


def test_a_pipe_that_does_not_block_loses_nothing(ndcm):
    server, port = ndcm.listen(LOOPBACK)
    reader, writer = os.pipe()
    room = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.write(writer, b"\n" * room)
    os.set_blocking(writer, False)
    with start_with(writer, "connect", endpoint(LOOPBACK, port), "--count", 50, "--json") as client:
        os.close(writer)
        server.expect("established")
        with open(reader) as pipe:
            assert pipe.read().count('"event":"established"') == 50
    assert client.returncode == 0
