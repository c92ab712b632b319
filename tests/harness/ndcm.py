"""The program under test, and the vocabulary of its JSON."""

import os
from pathlib import Path

from harness.machine import Machine
from harness.process import Event, Process

BIN = Path(os.environ.get("NDCM_TEST_BIN") or Path(__file__).parents[2] / "build/debug/bin")
NDCM = BIN.resolve() / "ndcm"

# Bytes of private data in each message.
REQUEST, REPLY, REJECT = 56, 196, 148

# Reject reasons.
NOBODY_LISTENS, CONSUMER_REJECT = 8, 28

# Longer than any test. A test ends the hold itself, once it has seen what it waits for.
HOLD = ("--hold", 3600)


def endpoint(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def port_of(text: str) -> int:
    return int(text.rpartition(":")[2])


def padded(text: str, size: int) -> str:
    """Private data as it arrives: the whole field, in hex."""
    return text.encode().ljust(size, b"\0").hex()


def wishes(init_depth: int, resp_res: int, pdata: str = "") -> tuple[object, ...]:
    depth_options = ("--init-depth", init_depth, "--resp-res", resp_res)
    return (*depth_options, "--pdata", pdata) if pdata else depth_options


def depths(event: Event) -> tuple[int, int]:
    return event["init_depth"], event["resp_res"]


def qp_depths(established: Event) -> tuple[int, int]:
    """The depths read back from the QP, which must be ready to send."""
    qp = established["qp"]
    assert qp["state"] == "RTS"
    return qp["max_rd_atomic"], qp["max_dest_rd_atomic"]


class Ndcm:
    """Starts `ndcm --json`, or an example, on one machine and fabric."""

    def __init__(self, machine: Machine, fabric: str = "roce"):
        self.machine = machine
        self.fabric = fabric

    def start(self, *arguments: object, env: dict[str, str] | None = None) -> Process:
        return self.machine.start(NDCM, *arguments, "--fabric", self.fabric, "--json", env=env)

    def listen(self, address: str, *options: object, port: int = 0) -> tuple[Process, int]:
        """Returns once it listens, with its port."""
        process = self.start("listen", endpoint(address, port), *options)
        return process, port_of(process.expect("listening")["address"])

    def connect(self, address: str, port: int, *options: object) -> Process:
        return self.start("connect", endpoint(address, port), *options)

    def answer_pings(self, address: str, *options: object) -> tuple[Process, int]:
        """Returns once it listens, with its port."""
        process = self.start("ping", "--listen", endpoint(address, 0), *options)
        return process, port_of(process.expect("listening")["address"])

    def ping(self, address: str, port: int, *options: object) -> Process:
        return self.start("ping", endpoint(address, port), *options)

    def example(self, name: str, address: str, port: int = 0) -> Process:
        program = NDCM.with_name(f"example_{name}")
        settings = {"NDCM_FABRIC": self.fabric}
        return self.machine.start(program, endpoint(address, port), env=settings)

    def suite(self, name: str, address: str, *selection: str, **settings: str) -> None:
        """Runs a Catch2 program, which must pass."""
        env = {"NDCM_FABRIC": self.fabric, "NDCM_TEST_ADDRESS": address, **settings}
        suite = self.machine.start(NDCM.with_name(name), *selection, env=env)
        suite.patience = 600
        assert suite.wait() == 0, suite
        assert "All tests passed" in suite.stdout  # Catch2 2 succeeds when it selects nothing.

    def example_server(self, name: str, address: str) -> tuple[Process, int]:
        """Returns once it listens, with its port."""
        process = self.example(name, address)
        process.expect_text("\n")
        assert process.stdout.startswith("listening on"), process
        return process, port_of(process.stdout)


def output(process: Process) -> str:
    """What a process prints, which must succeed."""
    assert process.wait() == 0, process
    return process.stdout


def pinged(process: Process) -> tuple[int, int]:
    """The count and size with which a ping must end."""
    result = process.expect("result")
    assert process.wait() == 0, process
    return result["count"], result["size"]


def failure(process: Process) -> Event:
    """The error event with which a process must fail."""
    error = process.expect("error")
    assert process.wait() == 1, process
    return error
