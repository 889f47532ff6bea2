"""The small kernels of the ledger and of single records, against NumPy."""

from collections import Counter

import numpy as np
import pytest

from streamer.kernels import choice, tally
from streamer.kernels.features import are_plain


def test_arrivals():
    random = np.random.default_rng(0)
    ids, topics = random.integers(-1, 5, 50, np.int32), random.random((50, 3), np.float32)
    sums = np.zeros(5, np.int32), np.zeros(7, np.int64), np.zeros(3, np.float32)
    tally.add_arrivals(ids, topics, *sums)
    assert sums[0].tolist() == sums[1][:5].tolist() == np.bincount(ids[ids >= 0]).tolist()
    assert sums[2] == pytest.approx(topics.sum(axis=0))
    for bad in [(ids + 1, topics), (ids[1:], topics)]:
        with pytest.raises(ValueError, match=r"outside|a row for each"):
            tally.add_arrivals(*bad, *sums)


def test_scores():
    numbers, (scored, right) = np.arange(-3, 50), np.zeros((2, 4), np.int64)
    tally.add_scores(numbers, numbers % 5 == 0, -1, 10, 2, scored, right)
    assert (scored.tolist(), right.tolist()) == ([-10, 0, -10, -10], [-2, 0, -2, -2])


def test_the_best_class():
    ranks, chances = np.random.default_rng(0).integers(4, size=(2, 40, 9)).astype(np.float32)
    guesses, certainty = choice.best(ranks, chances)
    assert guesses.tolist() == ranks.argmax(axis=1).tolist()
    assert certainty.tolist() == chances[np.arange(40), guesses].tolist()


def test_plain_features():
    assert all(are_plain(good, 9) for good in [{}, {"a": 0, "b": 8.5}, Counter("aab")])
    counts = [-1, 10, 10**400, float("nan"), True, "1", None, np.float64(1)]
    assert not any(are_plain(bad, 9) for bad in [[], None, {1: 1}, *({"a": c} for c in counts)])
