"""The programs of examples/kv."""

import re
import signal

from harness.ndcm import NDCM, Ndcm, endpoint, output, port_of
from harness.process import Process

THREADS = 4


class Kv:
    """A server, which is listening, and its clients. They run beside it, or on `clients`."""

    def __init__(self, ndcm: Ndcm, address: str, clients: Ndcm | None = None):
        self.ndcm = ndcm
        self.clients = clients or ndcm
        self.endpoint = endpoint(address, 0)
        self.start_server()
        self.endpoint = endpoint(address, port_of(self.server.stdout))

    def start(self, where: Ndcm, program: str, *arguments: object) -> Process:
        settings = {"NDCM_FABRIC": where.fabric}
        return where.machine.start(NDCM.with_name(program), self.endpoint, *arguments, env=settings)

    def start_server(self) -> None:
        self.server = self.start(self.ndcm, "kv_server", THREADS)
        self.server.expect_text("listening on")
        self.server.expect_text("\n")

    def client(self, *arguments: object) -> Process:
        return self.start(self.clients, "kv_client", *arguments)

    def stop_server(self, how: int = signal.SIGTERM) -> list[int]:
        """Gives the number of connections that each thread has had. None may be left open."""
        self.server.send_signal(how)
        counts = re.findall(r"(\d+) connections, 0 open", output(self.server))
        assert len(counts) == THREADS, self.server
        return [int(count) for count in counts]

    def ride_out_a_restart(self, clients: int, how: int = signal.SIGKILL) -> dict[str, int]:
        """Gives the totals of a load that has found no wrong value."""
        load = self.client("load", clients)
        load.expect_text("server 1 has served every client")
        if how == signal.SIGKILL:
            self.server.send_signal(how)
            assert self.server.wait() != 0
        else:
            self.stop_server(how)
        self.start_server()
        load.expect_text("server 2 has served every client")
        load.interrupt()
        assert "no wrong value" in output(load)
        counts = self.stop_server()  # Uneven, if a client has given up a slow handshake.
        assert min(counts) > 0 and sum(counts) >= clients, self.server

        summary = load.stdout.splitlines()[-1]
        totals = {name: int(count) for count, name in re.findall(r"(\d+) (\w+)", summary)}
        assert totals["values"] >= 2 * clients
        return totals
