"""One run of each program. Each gives its figures by name."""

import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harness.machine import Host, Machine
from harness.process import Process
from vm.rig.guest import GUEST_IPV4, Guest

Figures = dict[str, float]
Run = Callable[[], Figures]

BIN = Path(__file__).parents[1] / "build" / "release" / "bin"
NDCM = BIN / "ndcm"
SECONDS = 1
GUEST_PATIENCE = 300


def finished(process: Process) -> Process:
    if process.wait() != 0:
        raise RuntimeError(repr(process))
    return process


def result_of(process: Process) -> Figures:
    (result,) = finished(process).events("result")
    return {name: value for name, value in result.items() if not isinstance(value, str)}


def ndcm(*words: object) -> Run:
    length = [] if words[0] == "connect" and "--open" in words else ["--seconds", SECONDS]
    return lambda: result_of(Host().start(NDCM, "bench", *words, *length, "--json"))


def ours(program: str, *words: str) -> Run:
    return lambda: {"value": float(finished(Host().start(BIN / program, *words, SECONDS)).stdout)}


def work(kind: str, count: int) -> Run:
    command = (BIN / "bench_work", kind, count)
    return lambda: {"value": float(finished(Host().start(*command)).stdout)}


def beside_a_busy_core(run: Run) -> Run:
    def crowded() -> Figures:
        with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as hog:
            try:
                return run()
            finally:
                hog.kill()

    return crowded


def from_outside(count: int = 20_000) -> Figures:
    """The whole life of `ndcm connect`, by our own clock."""
    host = Host()
    try:
        listener = host.start(NDCM, "listen", "127.0.0.1:0", "--quiet", "--json")
        address = listener.expect("listening")["address"]
        start = time.monotonic()
        finished(host.start(NDCM, "connect", address, "--count", count, "--quiet"))
        return {"value": count / (time.monotonic() - start)}
    finally:
        host.reap()


def await_tcp_listener(machine: Machine, port: int) -> None:
    machine.shell(f"until ss -Hltn 'sport = {port}' | grep -q .; do sleep 0.05; done")


def ucx(test: str, size: int, count: int) -> Run:
    def run() -> Figures:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        host, over_tcp = Host(), {"UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"}
        try:
            host.start("ucx_perftest", "-p", port, env=over_tcp)
            await_tcp_listener(host, port)
            options = ["-t", test, "-s", size, "-n", count, "-w", count // 20, "-f", "-v"]
            client = host.start("ucx_perftest", "127.0.0.1", "-p", port, *options, env=over_tcp)
            names, values = finished(client).stdout.split()[-2:]
        finally:
            host.reap()
        row = dict(zip(names.split(","), map(float, values.split(","))))
        latency = test.endswith("lat")
        return {"value": row["50.0_percentile_lat"] if latency else row["overall_bw"] * 2**20 / 1e9}

    return run


class InGuest:
    """Both ends on the guest's Soft-RoCE, which has a processor for each."""

    def __init__(self, guest: Guest):
        self.guest = guest
        self.port = 20_000

    def start(self, *argv: object) -> Process:
        process = self.guest.start(*argv)
        process.patience = GUEST_PATIENCE
        return process

    @contextmanager
    def fresh_port(self) -> Iterator[int]:
        self.port += 1
        try:
            yield self.port
        finally:
            self.guest.reap()

    def ndcm(self, bench: str, *options: object) -> Run:
        """The options are the client's, which tells the server what it needs to know."""

        def run() -> Figures:
            with self.fresh_port() as port:
                command = [NDCM, "bench", bench, f"{GUEST_IPV4}:{port}", "--json"]
                self.start(*command, "--listen").expect("listening")
                return result_of(self.start(*command, *options))

        return run

    def cmtime(self, count: int = 1000) -> Figures:
        with self.fresh_port() as port:
            self.start("cmtime", "-b", GUEST_IPV4, "-p", port, "-c", count)
            listening = f"rdma resource show cm_id | grep -q 'LISTEN.*:{port} '"
            self.guest.shell(f"until {listening}; do sleep 0.1; done")
            table = finished(self.start("cmtime", "-s", GUEST_IPV4, "-p", port, "-c", count)).stdout
        steps_ms = re.findall(r"^[a-z ]+: +([0-9.]+)", table, re.MULTILINE)
        return {"value": count * 1000 / sum(map(float, steps_ms))}

    def ib_send_lat(self) -> Figures:
        with self.fresh_port() as port:
            command = ["ib_send_lat", "-d", self.guest.device, "-x", 1, "-F", "-p", port]
            command += ["-s", 64, "-I", 64, "-n", 2000]
            self.start(*command)
            await_tcp_listener(self.guest, port)
            table = finished(self.start(*command, GUEST_IPV4)).stdout
        row = next(line.split() for line in table.splitlines() if line.startswith(" 64 "))
        return {"value": float(row[4])}  # t_typical, which is the median.


@contextmanager
def in_guest() -> Iterator[InGuest]:
    with closing(Guest(cpus=min(2, len(os.sched_getaffinity(0))))) as guest:
        yield InGuest(guest)
