"""One RDMA stack for the whole suite: the guest's, or the adapter named by NDCM_TEST_ADAPTER."""

import os
from contextlib import closing

import pytest

from harness import Unavailable
from harness.guards import skip_if_unavailable, supervised
from harness.machine import Host
from vm.rig.guest import GUEST_IPV4, Guest, make_tap

pytest_plugins = ["harness.plugin"]

OWN_ADAPTER = os.environ.get("NDCM_TEST_ADAPTER")


def pytest_collection_modifyitems(config, items):
    if OWN_ADAPTER:
        left_out = [item for item in items if item.get_closest_marker("guest_only")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]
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
def booted_guest(tap_or_reason):
    with skip_if_unavailable(), closing(Guest(tap_or_reason[0])) as guest:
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
