from contextlib import closing

import pytest

from harness.guards import skip_if_unavailable, supervised
from harness.namespace import Namespace, unprivileged
from harness.run import Run

pytest_plugins = ["harness.plugin"]


@pytest.fixture
def network():
    """The stock servers listen on every address and on fixed ports, so each test has its own."""
    with skip_if_unavailable(), closing(Namespace()) as namespace:
        yield namespace


@pytest.fixture
def user(network):
    with supervised(unprivileged(network)) as machine:
        yield machine


@pytest.fixture
def run(user):
    return Run(user)


@pytest.fixture
def ethernet_address(network):
    """An address off loopback, on a cable whose two ends are both in the test's network."""
    network.shell("ip link add name eth0 type veth peer name eth1; ip link set eth1 up")
    network.configure("eth0", "198.51.100.1", "fd00:51::1")
    return "198.51.100.1"
