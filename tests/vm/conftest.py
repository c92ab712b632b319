"""One RDMA stack for the whole suite: the guest's, or the adapter named by NDCM_TEST_ADAPTER."""

import os
from contextlib import closing

import pytest

from harness import Unavailable
from harness.guards import skip_if_unavailable, supervised
from harness.machine import Host
from harness.ndcm import Ndcm
from vm.pair import Pair
from vm.rig.guest import GUEST_IPV4, GUEST_IPV6, HOST_IPV4, HOST_IPV6, Guest, make_tap

pytest_plugins = ["harness.plugin"]

OWN_ADAPTER = os.environ.get("NDCM_TEST_ADAPTER")


def pytest_addoption(parser):
    parser.addoption("--driver", choices=["rxe", "siw"], default="rxe", help="the guest's driver")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(driver): left out on the guest's other driver")


def applies(item):
    if OWN_ADAPTER and item.get_closest_marker("guest_only"):
        return False
    driver = item.config.getoption("driver")
    return all(mark.args == (driver,) for mark in item.iter_markers("only_on"))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)
    # Removing the device comes last, so that a failure there spoils nothing else.
    items.sort(key=lambda item: "removal" in item.name)


@pytest.fixture(scope="session")
def tap_or_reason():
    """Without a tap the guest still boots, and only the tests that cross it are skipped."""
    try:
        tap = make_tap()
    except Unavailable as reason:
        yield None, str(reason)
    else:
        with closing(tap):
            yield tap, None


@pytest.fixture(scope="session")
def driver(pytestconfig):
    return pytestconfig.getoption("driver")


@pytest.fixture(scope="session")
def booted_guest(tap_or_reason, driver):
    with skip_if_unavailable(), closing(Guest(tap_or_reason[0], driver=driver)) as guest:
        yield guest


@pytest.fixture
def guest(booted_guest):
    with supervised(booted_guest):
        yield booted_guest
    print(booted_guest.console())


@pytest.fixture
def tap(tap_or_reason):
    """The host, at its end of the link to the guest."""
    namespace, reason = tap_or_reason
    if not namespace:
        pytest.skip(reason)
    with supervised(namespace):
        yield namespace


@pytest.fixture
def rdma_machine(request):
    if OWN_ADAPTER:
        with supervised(Host()) as machine:
            yield machine
    else:
        yield request.getfixturevalue("guest")


@pytest.fixture
def rdma_address():
    return OWN_ADAPTER or GUEST_IPV4


@pytest.fixture
def pair(request, rdma_machine, rdma_address):
    """On rdmacm both ends share the RDMA stack. On roce, ndcm is on the host, across the tap."""
    if request.param.startswith("rdmacm"):
        address = GUEST_IPV6 if "ipv6" in request.param else rdma_address
        return Pair(Ndcm(rdma_machine, "rdmacm"), address, rdma_machine, address)
    near, far = (HOST_IPV6, GUEST_IPV6) if "ipv6" in request.param else (HOST_IPV4, GUEST_IPV4)
    return Pair(Ndcm(request.getfixturevalue("tap"), "roce"), near, rdma_machine, far)
