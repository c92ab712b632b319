import shutil
import socket
from contextlib import ExitStack, closing

import pytest

from harness.guards import skip_if_unavailable, supervised
from harness.namespace import Namespace
from harness.ndcm import NDCM, Ndcm

pytest_plugins = ["harness.plugin"]


@pytest.fixture
def ndcm(host):
    return Ndcm(host)


@pytest.fixture
def tshark(host, tmp_path):
    if not shutil.which("tshark"):
        pytest.skip("decoding a capture needs tshark")

    def fields(path, *names):
        options = [f"-e{name}" for name in names]
        no_settings = {"WIRESHARK_CONFIG_DIR": str(tmp_path)}
        process = host.start("tshark", "-n", "-r", path, "-Tfields", *options, env=no_settings)
        assert process.wait() == 0
        # A busy machine may send a message twice.
        return list(dict.fromkeys(tuple(line.split("\t")) for line in process.stdout.splitlines()))

    return fields


@pytest.fixture
def explain(host):
    """Gives the `result` of a capture, and then its connections."""

    def run(path, *options):
        process = host.start(NDCM, "explain", path, "--json", *options)
        assert process.wait() == 0, process
        return process.events()

    return run


@pytest.fixture
def silent_peer():
    """A UDP socket that takes requests and never answers."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        peer.settimeout(60)
        yield peer


@pytest.fixture
def closed_port():
    """A port on which nobody listens, and which nobody else can take meanwhile."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", 0))
        # Connected to itself, the socket matches nobody else's datagrams.
        holder.connect(holder.getsockname())
        yield holder.getsockname()[1]


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_namespace(cleanup):
    def make(sibling=None):
        with skip_if_unavailable():
            namespace = cleanup.enter_context(closing(Namespace(sibling)))
        return cleanup.enter_context(supervised(namespace))

    return make


@pytest.fixture
def containers(new_namespace):
    """Two namespaces and a cable: 198.51.100.1 and fd00:51::1, and the same with 2."""
    first = new_namespace()
    second = new_namespace(sibling=first)
    first.shell(f"ip link add name eth0 type veth peer name eth0 netns {second.pid}")
    for number, namespace in enumerate((first, second), start=1):
        namespace.configure("eth0", f"198.51.100.{number}", f"fd00:51::{number}")
    return first, second
