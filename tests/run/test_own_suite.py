"""ndcm's rdmacm fabric, on the library instead of the kernel. It replaces no run in the guest."""

from harness.ndcm import NDCM, output

LEFT_OUT = [
    "rdmacm where no device serves*",  # The library's device serves every local address.
    "a region reaches past 4 GiB*",  # It locks no memory, and these two expect the limit.
    "the limit on locked memory*",
]


def test_the_ndi_suite(run, ethernet_address):
    suite = run.start(
        NDCM.with_name("ndi_tests"), "~[roce]~[.]", *(f"~{cases}" for cases in LEFT_OUT),
        NDCM_FABRIC="rdmacm", NDCM_TEST_ADDRESS=ethernet_address,
        flags=("--address", ethernet_address),
    )
    suite.patience = 600
    assert "All tests passed" in output(suite)
