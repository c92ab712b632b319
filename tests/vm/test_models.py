"""ndcm under the models of the adapters' drivers. They show that we handle what we read."""

import pytest

from harness.ndcm import NDCM, Ndcm
from vm.models import EFA_MACHINE, MODELS, environment
from vm.rig.guest import GUEST_IPV4, GUEST_IPV6

pytestmark = pytest.mark.guest_only

IWARP = {"atomics", "unregistered_read", "immediate_data", "windows"}
NOT_CLAIMED = {
    "mlx5": set(),
    "hfi1": {"windows"},
    "hns": {"windows", "resize_completions"},
    "bnxt_re": {"windows", "resize_completions"},
    "mana": {"atomics", "windows", "shared_queue", "resize_completions"},
    "cxgb4": IWARP | {"resize_completions"},
    "irdma": IWARP | {"shared_queue", "resize_completions"},
    "erdma": IWARP | {"shared_queue", "resize_completions"},
}
UNKNOWN_VENDOR = 0xABCDEF
# A vendor whose driver has no row in the table.
PLAIN_VENDOR = 0x19E5
FAIL_WITHOUT_ROWS = {
    "mana": {"inline_default"},
    "cxgb4": {"closed_port", "depths", "unregistered_read"},
    "irdma": {"connect", "closed_port", "depths", "completion_limit"},
    "erdma": {"closed_port", "depths"},
}


def under(*models):
    return pytest.mark.parametrize("model", [
        pytest.param(model, marks=pytest.mark.only_on(MODELS[model])) for model in models])


def rows_of_check(guest, env, status=0):
    check = guest.start(NDCM, "check", GUEST_IPV4, "--json", env=env)
    assert check.wait() == status, check
    return check.events("check")


def names_that(outcome, rows):
    return {row["name"] for row in rows if row["outcome"] == outcome}


@under(*NOT_CLAIMED)
def test_check_passes(guest, model):
    rows = rows_of_check(guest, environment(model))
    assert {row["driver"] for row in rows} == {model}
    assert names_that("not claimed", rows) == NOT_CLAIMED[model]
    assert not names_that("skipped", rows)


@under("mlx5")
def test_check_passes_with_on_demand_paging(guest, model):
    env = {**environment(model), "NDCM_ON_DEMAND_PAGING": "1"}
    info = guest.start(NDCM, "info", GUEST_IPV4, "--json", env=env)
    assert info.wait() == 0
    assert info.events("result")[-1]["unregistered"] == "on-demand paging"
    rows_of_check(guest, env)


@under("mana")
def test_an_unknown_driver_passes_with_the_cautious_rows(guest, model):
    rows = rows_of_check(guest, environment(model, UNKNOWN_VENDOR))
    assert {row["driver"] for row in rows} == {"unknown"}


@under("irdma")
def test_an_unknown_driver_that_loses_depths_fails_only_for_those(guest, model):
    rows = rows_of_check(guest, environment(model, UNKNOWN_VENDOR), status=1)
    assert names_that("failed", rows) == {"depths"}


@under(*FAIL_WITHOUT_ROWS)
def test_check_fails_without_the_driver_s_rows(guest, model):
    rows = rows_of_check(guest, environment(model, PLAIN_VENDOR), status=1)
    assert names_that("failed", rows) >= FAIL_WITHOUT_ROWS[model]


@under("mlx5", "hfi1")
def test_the_suite_of_what_only_an_adapter_does(guest, model):
    Ndcm(guest, "rdmacm").suite("ndi_tests", GUEST_IPV4, f"[{model}]", **environment(model))


@under("mlx5")
def test_a_removed_adapter_is_freed(guest, model):
    Ndcm(guest, "rdmacm").suite("ndi_tests", GUEST_IPV4, "[mlx5-removed]", **environment(model),
                                RDMAV_ALLOW_DISASSOC_DESTROY="1")


@under("cxgb4", "erdma")
def test_a_name_s_next_address_is_tried_after_a_closed_port(guest, model):
    env = environment(model)
    listener = guest.start(NDCM, "listen", f"{GUEST_IPV4}:7471", "--count", 1, "--json", env=env)
    listener.expect("listening")
    with_hosts = f"""printf '%s twice.test\\n' {GUEST_IPV6} {GUEST_IPV4} >/tmp/hosts
                     mount --bind /tmp/hosts /etc/hosts; exec "$@" """
    client = guest.start("unshare", "--mount", "sh", "-ec", with_hosts, "sh",
                         NDCM, "connect", "twice.test:7471", "--trace", "--json", env=env)
    assert client.wait() == 0, client
    assert "nobody listens on that port" in client.stdout + client.stderr
    assert listener.wait() == 0


@under("efa")
def test_a_wildcard_serves_on_roce_where_no_device_has_a_connection_manager(guest, model):
    both = f"""out=$(mktemp)
               "$0" listen :7471 --count 1 --json >"$out" &
               until grep -q listening "$out"; do kill -0 $!; sleep 0.1; done
               "$0" connect {GUEST_IPV4}:7471 --quiet >&2; wait $!; cat "$out" """
    run = guest.start(*EFA_MACHINE, "sh", "-ec", both, NDCM, env=environment(model))
    assert run.wait() == 0, run
    assert run.events("listening")[0]["fabric"] == "roce"
    assert run.events("established")
