"""The default's accuracy and calibration on real streams; docs/models.md has the figures."""

from functools import cache
from statistics import fmean

import pytest

from benchmarks.models import load, measure

BEST_ONLINE_PEER = {
    "reuters6": 0.962,
    "newsgroups": 0.829,
    "clinc150": 0.872,
    "eth80": 0.768,
    "scenes15": 0.597,
}


@cache
def scores(name, protocol):
    return measure(load.__wrapped__(name), protocol)  # uncached, to keep the suite's memory low


@pytest.mark.parametrize("name", BEST_ONLINE_PEER)
def test_it_beats_the_online_peers_and_is_calibrated(name):
    assert scores(name, "accuracy")["accuracy"] >= BEST_ONLINE_PEER[name]
    assert scores(name, "accuracy")["calibration_error"] <= 0.05


@pytest.mark.parametrize(("protocol", "target"), [("accuracy", 0.826), ("split", 0.836)])
def test_the_mean_over_all_streams(protocol, target):
    assert fmean(scores(name, protocol)["accuracy"] for name in BEST_ONLINE_PEER) >= target


def test_it_does_well_with_one_label_in_ten():
    assert scores("newsgroups", "one in ten")["accuracy"] >= 0.7
