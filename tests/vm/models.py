"""Running a program in the guest under a model of an adapter's driver: see tests/models."""

from harness.ndcm import NDCM
from vm.rig.guest import GUEST_IPV4

MODULE = NDCM.with_name("libdriver_model.so")

# Each model, and the guest's driver that it sits on.
MODELS = {
    "mlx5": "rxe",
    "hfi1": "rxe",
    "hns": "rxe",
    "bnxt_re": "rxe",
    "mana": "rxe",
    "efa": "rxe",
    "cxgb4": "siw",
    "irdma": "siw",
    "erdma": "siw",
}


def environment(model: str, vendor: int | None = None) -> dict[str, str]:
    """The variables that put a program under `model`, with another vendor's id if one is given."""
    variables = {
        "LD_PRELOAD": str(MODULE),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "NDCM_TEST_MODEL": model,
    }
    if vendor is not None:
        variables["NDCM_TEST_MODEL_VENDOR"] = hex(vendor)
    return variables


# Goes before a command, for the efa model. In sysfs the device then has no interface. The command
# has a network of its own, with the guest's address, where Soft-RoCE does not hold UDP port 4791.
EFA_MACHINE = (
    *("unshare", "--mount", "--net", "sh", "-ec"),
    f"""
    mount -t tmpfs none /sys/class/infiniband/rxe0/ports/1/gid_attrs/ndevs
    ip link set lo up
    ip link add eth0 type dummy
    ip address add {GUEST_IPV4}/24 dev eth0
    ip link set eth0 up
    exec "$@"
    """,
    "sh",
)
