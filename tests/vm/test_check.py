"""`ndcm check` on the kernel's RDMA stack."""

import pytest

from harness.ndcm import NDCM
from vm.rig.guest import GUEST_IPV4, GUEST_IPV6

pytestmark = pytest.mark.guest_only

NOT_CLAIMED = {"rxe": set(),
               "siw": {"atomics", "immediate_data", "windows", "resize_completions"}}


def as_nobody(guest, memlock, *arguments):
    # Through a descriptor, because this user may not be let into the build's folder.
    user = f"prlimit --memlock={memlock} setpriv --reuid=65534 --regid=65534 --clear-groups"
    return guest.start("sh", "-c", f'exec {user} /proc/self/fd/3 "$@" 3<"$0"', NDCM, *arguments)


def assert_passes(check, driver):
    assert check.wait() == 0
    rows = [row for row in check.events("check") if row["fabric"] == "rdmacm"]
    assert {row["driver"] for row in rows} == {driver}
    others = {row["name"]: row["outcome"] for row in rows if row["outcome"] != "passed"}
    assert others == dict.fromkeys(NOT_CLAIMED[driver], "not claimed")


def test_every_adapter_passes_and_is_checked_once(guest, driver):
    check = guest.start(NDCM, "check", "--json")
    assert_passes(check, driver)
    assert [(adapter["device"], adapter["address"]) for adapter in check.events("adapter")] == [
        (guest.device, GUEST_IPV4), ("", "127.0.0.1")]


def test_it_passes_without_root_in_8_mib_of_locked_memory(guest, driver):
    assert_passes(as_nobody(guest, 8 << 20, "check", f"[{GUEST_IPV6}]", "--json"), driver)


@pytest.mark.only_on("siw")
def test_a_device_by_its_name(guest, driver):
    check = guest.start(NDCM, "check", guest.device, "--json")
    assert_passes(check, driver)
    assert [adapter["address"] for adapter in check.events("adapter")] == [GUEST_IPV4]


def test_too_little_locked_memory_is_named(guest):
    check = as_nobody(guest, 4096, "check", GUEST_IPV4, "--json")
    assert check.wait() == 1
    rows = {row["name"]: row for row in check.events("check")}
    assert (rows["connect"]["outcome"], rows["send"]["outcome"]) == ("passed", "failed")
    assert "RLIMIT_MEMLOCK" in rows["send"]["message"]
    assert rows["limits"]["outcome"] == "skipped"
    assert "RLIMIT_MEMLOCK" in rows["limits"]["message"]


@pytest.mark.only_on("rxe")
def test_a_device_without_an_address_gets_a_note(guest):
    guest.shell("ip link add spare type dummy; rdma link add spare0 type rxe netdev spare")
    try:
        check = guest.start(NDCM, "check", "--fabric", "rdmacm", "--json")
        assert check.wait() == 0
        by_name = guest.start(NDCM, "check", "spare0", "--json")
        assert (by_name.wait(), by_name.events("adapter")) == (1, [])
    finally:
        guest.shell("rdma link delete spare0; ip link delete spare")
    assert [note["device"] for note in check.events("note")] == ["spare0"]
    assert [adapter["device"] for adapter in check.events("adapter")] == [guest.device]


@pytest.mark.only_on("rxe")
def test_it_fails_if_no_device_could_be_checked(guest):
    check = guest.start("unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh",
                        NDCM, "check", "--json")
    assert check.wait() == 1
    (error,) = check.events("error")
    assert f"{guest.device} is not checked" in error["message"]


@pytest.mark.only_on("rxe")
def test_an_unusable_device_is_a_failure_and_roce_is_still_checked(guest):
    guest.shell("mv /dev/infiniband/rdma_cm /dev/hidden")
    try:
        check = guest.start(NDCM, "check", "--json")
        assert check.wait() == 1
    finally:
        guest.shell("mv /dev/hidden /dev/infiniband/rdma_cm")
    (error,) = check.events("error")
    assert "/dev/infiniband" in error["message"]
    assert {row["outcome"] for row in check.events("check")} == {"passed"}
