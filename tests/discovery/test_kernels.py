"""Each loop of the search against a NumPy twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamer.kernels import groups

WORDS = 50


@pytest.fixture(params=range(25))
def random(request):
    return np.random.default_rng(request.param)


def floats(random, *shape):
    return random.normal(size=shape).astype(np.float32)


def batch(random):
    """CSR arrays with empty rows and repeated words, the dense matrix, and each entry's row."""
    lengths = random.integers(0, 12, random.integers(0, 30))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    words, values = random.integers(0, WORDS, len(rows), np.int32), floats(random, len(rows))
    dense = np.zeros((len(lengths), WORDS))
    np.add.at(dense, (rows, words), values)
    return (np.append(0, lengths.cumsum()).astype(np.int32), words, values), dense, rows


def test_fold(random):
    (indptr, words, weights), _, rows = batch(random)
    hashes = random.integers(0, 2**64, WORDS, np.uint64)
    rarity = random.uniform(0, 14, WORDS).astype(np.float32)
    n_axes = int(random.integers(1, 2**31))
    axes, values = groups.fold(indptr, words, weights, hashes, rarity, 0.8, 9, n_axes)
    bits, rare = hashes[words], rarity[words].clip(1)
    signs = np.where(bits & 1, 0, np.where(bits & 512, -1, 1))
    expected = signs * weights * np.minimum(rare - 0.8, 9) / rare
    expected = expected / np.sqrt(np.bincount(rows, expected**2)[rows] + 1e-30)
    assert axes.tolist() == [(bit >> 32) * n_axes >> 32 for bit in bits.tolist()]
    assert_allclose(values, expected, atol=1e-5)


def test_normalise(random):
    (indptr, _, values), dense, rows = batch(random)
    along, damping = floats(random, len(dense), 16) / 3, random.random(16, np.float32)
    expected = values / np.sqrt(np.maximum(1 - along**2 @ damping, 0.01))[rows]
    groups.normalise(indptr, values, along, damping)
    assert_allclose(values, expected, rtol=1e-4)


def test_spread(random):
    csr, dense, _ = batch(random)
    shares = floats(random, len(dense), 16)
    assert_allclose(groups.spread(*csr, shares, WORDS), dense.T @ shares, atol=1e-4)


def test_sum_groups(random):
    csr, dense, _ = batch(random)
    rows = random.integers(0, max(len(dense), 1), 2 * len(dense))
    columns, shares = random.integers(0, 16, len(rows)), floats(random, len(rows))
    membership = np.zeros((len(dense), 16))
    np.add.at(membership, (rows, columns), shares)
    sums = groups.sum_groups(*csr, rows, columns, shares, WORDS, 16)
    assert_allclose(sums, dense.T @ membership, atol=1e-4)


@pytest.mark.parametrize("decimals", [0, 6])
def test_best_rows_with_and_without_ties(random, decimals):
    size, n_columns = random.integers(1, 200), random.integers(0, 9)
    scores, handicap = floats(random, size, 8).round(decimals), floats(random, size).round(decimals)
    n = random.integers(1, size + 1)
    rows = groups.best_rows(scores, handicap, n_columns, n)
    costs = (handicap - scores.T)[:n_columns]
    assert_array_equal(np.take_along_axis(costs, rows, 1), np.sort(costs)[:, :n])
    assert all(len(set(chosen)) == n for chosen in rows.tolist())


def test_count_axes(random):
    (indptr, words, values), _, owners = batch(random)
    values[::3] = 0
    rows = np.flatnonzero(random.random(len(indptr) - 1) < 0.5)
    expected = np.bincount(words[np.isin(owners, rows) & (values != 0)], minlength=WORDS)
    assert_array_equal(groups.count_axes(indptr, words, values, rows, WORDS), expected)


def test_close_up(random):
    (indptr, words, _), _, owners = batch(random)
    rows = np.flatnonzero(random.random(len(indptr) - 1) < 0.5)
    expected = words[np.isin(owners, rows)]
    groups.close_up(indptr, rows, words)
    assert_array_equal(words[: len(expected)], expected)


def test_best_columns(random):
    scores, n = floats(random, random.integers(0, 40), 8).round(1), random.integers(0, 9)
    columns, highest = groups.best_columns(scores, n)
    with_zero = np.pad(scores[:, :n], ((0, 0), (1, 0)))
    assert_array_equal(columns, (with_zero.argmax(axis=1) - 1).clip(0))
    assert_array_equal(highest, with_zero.max(axis=1))


def test_match(random):
    size, n = random.integers(0, 40), random.integers(0, 9)
    similarity, fits = random.random((size, 8), np.float32), random.random(size, np.float32)
    classes, awake = random.integers(1, 99, n, np.int32), random.random(n) < 0.7
    floors, thresholds, cohesion = random.uniform(0.01, 0.7, (3, n)).astype(np.float32)
    rules = classes, awake.view(np.uint8), floors, thresholds, cohesion
    branches, shares, owners, likeness = groups.match(similarity, fits, *rules, 0.6, 0.12)
    if not awake.any():
        assert branches.tolist() == owners.tolist() == [-1] * size
        assert shares.tolist() == likeness.tolist() == [0] * size
        return
    excess = similarity[:, :n] - np.maximum(0.6 * fits[:, None] + thresholds, floors)
    best = np.where(awake, similarity[:, :n] + 10 * excess.clip(max=0), -np.inf).argmax(axis=1)
    excess, similarity = excess[np.arange(size), best], similarity[np.arange(size), best]
    assert_array_equal(branches, classes[best])
    assert_array_equal(owners, np.where(excess > 0, best, -1))
    assert_allclose(likeness, np.where(excess > 0, similarity, 0))
    assert_allclose(shares, (1 + np.tanh(excess / (0.24 * cohesion[best]))) / 2, atol=1e-4)


def test_best_cases(random):
    periods, fewest = random.integers(-1, 4, (5, random.integers(1, 30))), random.integers(1, 8)
    gains, tolls = random.uniform(1, 3, 2), random.uniform(0, 2, (5, 3, 2))
    cases = groups.best_cases(periods, gains, tolls, fewest)
    for row, toll, (best, count, onset) in zip(periods, tolls, cases, strict=True):
        recent = (row[:, None] > np.arange(3)).cumsum(axis=0)
        totals = recent[..., None] * gains - (row >= 0).cumsum()[:, None, None] * toll
        totals = np.where(recent >= fewest, totals.max(axis=2), -np.inf)
        if recent.max() < fewest:
            assert count == 0
        else:
            assert best == pytest.approx(totals.max()) == totals[count - 1, onset]


def ints(*values):
    return np.array(values, np.int32)


def ones(*shape):
    return np.ones(shape, np.float32)


CSR = ints(0, 1, 3), ints(0, 1, 2), ones(3)
BAD_CSR = [(0, ints()), (0, ints(0, 1, 4)), (0, ints(0, 9, 3)), (1, ints(0, -1, 2))]
BAD_CSR += [(1, ints(0, 1, 3)), (2, ones(2))]
PAIR = np.arange(2)

# For each function: good arguments, and bad ones by position.
CALLS = {
    "fold": (
        (*CSR, np.ones(3, np.uint64), ones(3), 0.8, 9, 8),
        [*BAD_CSR, (3, np.ones(2, np.uint64)), (4, ones(2)), (7, 0), (7, 2**31)],
    ),
    "normalise": (
        (CSR[0], ones(3), ones(2, 4), ones(4)),
        [(0, ints(0, 9, 3)), (1, ones(2)), (2, ones(3, 4)), (3, ones(5))],
    ),
    "spread": ((*CSR, ones(2, 16), 3), [*BAD_CSR, (3, ones(1, 16)), (3, ones(2, 8)), (4, 2)]),
    "sum_groups": (
        (*CSR, PAIR, PAIR, ones(2), 3, 2),
        [*BAD_CSR, (3, PAIR + 1), (3, PAIR - 1), (4, PAIR + 1), (4, PAIR - 1), (5, ones(1))],
    ),
    "count_axes": ((*CSR, PAIR, 3), [*BAD_CSR, (3, PAIR + 1), (3, PAIR - 1), (4, 2)]),
    "close_up": (
        (CSR[0], PAIR, ints(0, 1, 2)),
        [(0, ints(0, 9, 3)), (1, PAIR + 1), (1, PAIR[::-1].copy()), (2, ints(0, 1))],
    ),
    "best_rows": ((ones(3, 2), ones(3), 2, 3), [(1, ones(2)), (2, 3), (2, -1), (3, 0), (3, 4)]),
    "best_columns": ((ones(3, 2), 2), [(0, ones(3)), (0, np.ones((3, 2))), (1, 3), (1, -1)]),
    "best_cases": (
        (np.zeros((2, 3), np.intp), np.ones(2), np.ones((2, 4, 2)), 1),
        [(0, np.zeros((3, 3), np.intp)), (1, np.ones(3))],
    ),
    "match": (
        (ones(3, 2), ones(3), ints(1, 2), np.ones(2, np.uint8), *ones(3, 2), 0.6, 0.1),
        [(0, ones(3, 1)), (3, np.ones(1, np.uint8)), *((i, ones(1)) for i in (1, 4, 5, 6))],
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_bad_shapes_are_refused(name):
    function, (good, faults) = getattr(groups, name), CALLS[name]
    function(*good)
    for position, bad in faults:
        with pytest.raises((ValueError, IndexError)):
            function(*good[:position], bad, *good[position + 1 :])
