"""That scripts/bench can run our side in the guest. How fast is for that script to say."""

import pytest

from bench import runs
from harness.ndcm import NDCM


@pytest.mark.guest_only
@pytest.mark.only_on("rxe")
@pytest.mark.parametrize("words", ["connect --parallel 2 --open 5 --depth 1", "latency --count 5"])
def test_a_short_run(guest, monkeypatch, words):
    monkeypatch.setattr(runs, "NDCM", NDCM)
    figures = runs.InGuest(guest).ndcm(*words.split())()
    assert figures["count"] == 5
