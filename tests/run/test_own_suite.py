"""ndcm's rdmacm fabric, on the library instead of the kernel. It replaces no run in the guest."""

from harness.ndcm import NDCM, output


def test_the_ndi_suite(run, ethernet_address):
    suite = run.start(
        NDCM.with_name("ndi_tests"), "~[roce]~[.]", flags=("--address", ethernet_address),
        NDCM_FABRIC="rdmacm", NDCM_TEST_ADDRESS=ethernet_address,
    )
    suite.patience = 600
    assert "All tests passed" in output(suite)
