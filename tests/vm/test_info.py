"""What `ndcm info` says that a device can do."""

import pytest

from harness.ndcm import NDCM
from vm.rig.guest import GUEST_IPV4


@pytest.mark.guest_only
def test_ordering_flags_and_unregistered_memory(guest, driver):
    info = guest.start(NDCM, "info", "--json")
    assert info.wait() == 0
    (adapter,) = (event for event in info.events() if event.get("address") == GUEST_IPV4)
    assert (adapter["fabric"], adapter["device"]) == ("rdmacm", guest.device)
    assert (adapter["relaxed_ordering"], adapter["no_snoop"]) == (True, False)
    assert adapter["atomics"] == (driver == "rxe")
    assert adapter["completion_vectors"] >= 1
    # Neither driver pages on demand.
    assert adapter["unregistered"] == "inline or bounce buffers"
