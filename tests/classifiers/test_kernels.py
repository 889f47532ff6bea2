"""Each kernel against a NumPy twin, on seeded random trees and records."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from streamer.classes.tree import Tree
from streamer.classifiers import evidence as constants
from streamer.classifiers import table as tables
from streamer.classifiers.evidence import Lesson, WordEvidence
from streamer.classifiers.levels import Levels
from streamer.classifiers.table import WordTable
from streamer.kernels import arow, cells, evidence, margins, odds, shortlist
from tests.classifiers.samples import batch_of, dense, floats, ints

MIX = floats([3, 0.5, 1])


def seeded(test):
    return settings(max_examples=30)(given(st.integers(0, 2**32).map(np.random.default_rng))(test))


def random_tree(rng):
    tree = Tree(100)
    for _ in range(rng.integers(1, 12)):
        tree.ensure("/".join(rng.choice(list("abc"), rng.integers(1, 4))))
    return tree


def random_batch(rng, n_words):
    return batch_of(rng.poisson(rng.uniform(0.05, 1), (rng.integers(1, 12), n_words)))


def filled(table, batch, labels):
    table.reserve(batch.n_words, labels.max() + 1)
    table.insert(batch.indptr, batch.words, labels.reshape(-1, 1))
    table.add(batch.indptr, batch.words, batch.weights, labels)
    return table


def layer(table, column, n_words, n_classes):
    """One number of every cell, (classes, words)."""
    values = np.ascontiguousarray(table.values[:, [column]])
    return cells.gather(table.spans, table.classes, values, ints(range(n_words)), n_classes)


def scores_of(words, batch):
    out = np.zeros((3, len(batch), len(words.tree)), np.float32)
    words.score(batch, out)
    return out


def taught_evidence(rng):
    """Over a ragged tree with labels on inner classes, some fading, and perhaps a move."""
    tree, n_words = random_tree(rng), int(rng.integers(1, 20))
    words, counts = WordEvidence(tree), np.zeros((len(tree), n_words))
    for fade in (1, rng.choice([1, 0.5]), 1, 0.9):  # fading refreshes every word
        moved, parent = rng.integers(1, len(tree), 2).tolist()
        if not tree.within(parent, moved):
            tree.move(moved, parent, f"moved-{tree.version}")
        batch = random_batch(rng, n_words)
        labels = ints(rng.integers(1, len(tree), len(batch)))
        columns = ints([range(len(tree))] * len(batch))
        surprising = rng.random(len(batch)) < 0.5
        words.learn(
            Lesson(batch, labels, columns, scores_of(words, batch)[0], surprising), fade, MIX
        )
        counts *= fade
        np.add.at(counts, labels, dense(batch))
    return words, counts


@seeded
def test_the_table_is_a_dense_matrix_through_fading_forgetting_and_packing(rng):
    table, twin = WordTable(), np.zeros((40, 30))
    for _ in range(8):
        batch = random_batch(rng, 30)
        labels = ints(rng.integers(40, size=len(batch)))
        filled(table, batch, labels)
        np.add.at(twin, labels, dense(batch))
        match rng.integers(3):
            case 0:
                table.fade(0.5)
                twin /= 2
            case 1:
                table.forget_words(slots := ints(rng.integers(30, size=5)))
                twin[:, slots] = 0
            case 2:
                table.restore(table.state())
        assert_allclose(table.counts(ints(range(30)), 40), twin, atol=1e-5)
        assert_allclose(table.class_totals(40), twin.sum(axis=1), atol=1e-4)
        assert table.n_cells == np.count_nonzero(twin)


def test_a_full_table_drops_its_weakest_words(monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 100)
    table = filled(WordTable(), batch_of([range(1, 51)] * 3), ints([0, 1, 2]))
    assert table.trim()
    assert table.n_cells <= 75
    assert_array_equal(table.counts(ints(range(50)), 3).all(axis=0), np.arange(50) >= 25)


@seeded
def test_the_three_scores(rng):
    words, counts = taught_evidence(rng)
    n_classes, n_words = counts.shape
    batch, totals = random_batch(rng, n_words), counts.sum(axis=1, keepdims=True)
    linear, tree, complement = scores_of(words, batch)
    weights = dense(batch)
    assert_allclose(linear, weights @ layer(words.table, 1, n_words, n_classes).T, atol=1e-4)

    ties, eta = np.full_like(totals, constants.TIE), constants.ROOT_COUNT
    theta = Levels(words.tree.parents()).smooth(counts, totals, ties, eta, n_words * eta)
    assert_allclose(tree, weights @ np.log(theta / theta[0]).T, atol=1e-4)

    others = counts.sum(axis=0) - counts + constants.COMPLEMENT_SMOOTHING
    theta = others / others.sum(axis=1, keepdims=True)
    assert_allclose(complement, weights @ np.log(theta[0] / theta).T, atol=1e-3)

    mixed = np.tensordot(MIX, [linear, tree, complement], 1)
    assert_allclose(words.fused_score(batch)[:, 1:], mixed[:, 1:], atol=1e-3)


@seeded
def test_a_shortlist_has_exact_scores_and_holds_the_label(rng):
    words, counts = taught_evidence(rng)
    batch, taught, size = random_batch(rng, counts.shape[1]), counts.any(axis=1), 4
    labels = ints(rng.choice([-1, *np.flatnonzero(taught)], len(batch)))
    whole, out = scores_of(words, batch), np.empty((3, len(batch), size), np.float32)
    for common_cells in (1, 3, 1000):
        columns = shortlist.score(*words._scoring(batch), taught, MIX, labels, common_cells, out)
        assert_allclose(out, np.take_along_axis(whole, columns[None], axis=2), atol=1e-4)
        for row, label in zip(columns, labels, strict=True):
            assert taught[row[row > 0]].all()
            assert len(set(row) - {0}) == np.count_nonzero(row) == min(size, taught.sum())
            assert label < 0 or label in row
    mixed = np.where(taught, np.tensordot(MIX, whole, 1), -np.inf)  # no word was put off
    assert_allclose(mixed[np.arange(len(batch)), columns[:, 0]], mixed.max(axis=1), atol=1e-4)


@seeded
def test_contenders(rng):
    tree = random_tree(rng)
    n_classes, parents = len(tree), tree.parents()
    columns = ints([rng.permutation(n_classes) for _ in range(6)])
    linear, labels = floats(rng.normal(size=columns.shape)), ints(rng.integers(1, n_classes, 6))
    totals = rng.integers(3, size=n_classes).astype(float)
    found = arow.contenders(linear, columns, labels, parents, totals, 2, 3)
    for row, scores, classes, label in zip(found, linear, columns, labels, strict=True):
        score = dict(zip(classes, scores, strict=True))
        close = [c for c in classes if score[c] > score[label] - 1 and totals[c]]
        rivals = sorted((c for c in close if not tree.within(c, label)), key=score.get)[::-1]
        assert row[:2].tolist() == [*rivals, -1, -1][:2]
        assert set(row[2:]) - {-1} == {c for c in range(1, n_classes) if tree.within(label, c)}


@seeded
def test_separate_is_arow(rng):
    batch, table = random_batch(rng, 10), WordTable(evidence.CELL_WIDTH)
    wanted = ints([rng.permutation(5)[:3] for _ in range(len(batch))])
    wanted[rng.random(len(batch)) < 0.3, 2] = -1
    table.reserve(10, 5)
    table.insert(batch.indptr, batch.words, wanted)
    rows = batch.indptr, batch.words, batch.weights
    arow.separate(*table.arrays, *rows, wanted[:, 0].copy(), wanted[:, 1:], 0.5)
    means, variances, signs = np.zeros((5, 10)), np.ones((5, 10)), np.array([[1], [-1]])
    for x, (label, *rivals) in zip(dense(batch), wanted, strict=True):
        for pair in ([label, rival] for rival in rivals if rival >= 0):
            if (margin := (signs * means[pair] @ x).sum()) < 1:
                rate, moves = 1 / ((variances[pair] @ x**2).sum() + 0.5), variances[pair] * x
                means[pair] += signs * (1 - margin) * rate * moves
                variances[pair] -= rate * moves**2
    assert_allclose(layer(table, 1, 10, 5), means, atol=1e-4)
    assert_allclose(1 - layer(table, 4, 10, 5), variances, atol=1e-4)


@seeded
def test_revisiting_reaches_the_machine_s_optimum(rng):
    """At the optimum no record gains by moving a vote from one class to another."""
    size, points = 12, rng.normal(size=(12, 3))
    likeness = floats(np.exp(-np.square(points[:, None] - points).sum(axis=2)))
    labels, votes = ints(rng.integers(4, size=size)), np.zeros((4, size), np.float32)
    visits = np.tile(np.arange(size), 300)
    margins.revisit(likeness, votes, labels, floats([2] * size), visits, np.arange(4))
    own = labels == np.arange(4)[:, None]
    slopes, room = votes @ likeness - own, 2 * own - votes
    assert_allclose(votes.sum(axis=0), 0, atol=1e-4)
    assert room.min() > -1e-5
    assert (slopes.max(axis=0) - np.where(room > 1e-5, slopes, np.inf).min(axis=0)).max() < 0.011


@seeded
def test_softmax(rng):
    shape = rng.integers(0, 6), rng.integers(1, 40)
    scores = floats(rng.normal(size=shape) * 10 ** rng.uniform(-2, 4))
    allowed = rng.random(shape[rng.integers(2) :]) < 0.7
    allowed[..., 0] = True
    scores[:, 1:][rng.random(shape)[:, 1:] < 0.1] = -np.inf
    scales, power = floats(rng.uniform(0.1, 3, shape[0])), rng.choice([1, rng.uniform(0.25, 2)])
    masked = np.where(allowed, scores.astype(float), -np.inf)
    gaps = (masked.max(axis=1, keepdims=True) - masked) * scales[:, None]
    found = odds.softmax(scores, allowed, scales, power)
    assert_allclose(found, scipy.special.softmax(-(gaps**power), axis=1), rtol=2e-3, atol=1e-20)
    assert_array_equal(found > 0, np.broadcast_to(allowed, shape))


@seeded
def test_best(rng):
    scores, allowed = floats(rng.integers(9, size=(5, 12))), rng.random(12) < rng.random()
    columns, kept = odds.best(scores, allowed, 4)
    masked = np.where(allowed, scores, -np.inf)
    order = np.argsort(-masked, axis=1, kind="stable")[:, :4]
    assert_array_equal(kept, np.take_along_axis(masked, order, axis=1))
    assert_array_equal(columns, np.where(np.isfinite(kept), order, 0))


@seeded
def test_curve_terms_and_moments(rng):
    chances, features = floats(rng.dirichlet(np.full(19, 0.3), 8)), floats(rng.normal(size=8))
    logs = np.log(chances / chances.max(axis=1, keepdims=True) + 1e-30)
    terms = odds.curve_terms(chances, features)
    expected = [logs, logs * features[:, None], scipy.special.xlogy(logs, -logs)]
    assert_allclose(terms, expected, rtol=1e-4, atol=1e-4)

    labels = ints(rng.integers(-1, 19, 8))
    slope, curvature = odds.moments(terms, chances, labels, 0.3)
    terms, chances, labels = terms[:, labels >= 0], chances[labels >= 0], labels[labels >= 0]
    centred = terms - (terms * chances).sum(axis=2, keepdims=True, dtype=float)
    slopes = centred[:, np.arange(len(labels)), labels]
    spread = np.einsum("prc,qrc,rc->pq", centred, centred, chances)
    assert_allclose(slope, slopes.sum(axis=1), atol=1e-2)
    assert_allclose(curvature, spread + 0.3 * slopes @ slopes.T, rtol=1e-3, atol=1e-2)


def good_calls():
    """Each kernel, arguments that it accepts, and the places of those whose length is tied."""
    words = WordEvidence(tree := Tree(9))
    batch, labels = batch_of([[1, 2, 0], [0, 1, 3]]), ints([tree.ensure("a"), tree.ensure("b")])
    columns, square = ints([range(3)] * 2), np.full((2, 3), 1 / 3, np.float32)
    words.learn(Lesson(batch, labels, columns, square, np.ones(2, bool)), 1, MIX)
    table, flags, rivals = words.table, np.ones(3, bool), ints([[-1], [-1]])
    a = SimpleNamespace(
        rows=(*table.arrays, batch.indptr, batch.words, batch.weights),
        words=(*table.arrays, batch.words, words.parents, ints(range(3))),
        scoring=words._scoring(batch),
        cube=np.zeros((3, 2, 3), np.float32),
        machine=(floats(np.eye(2)), floats(np.zeros((3, 2))), labels, floats([1, 1])),
    )
    return {
        cells.insert: ((*table.arrays, table._end, *a.rows[3:5], rivals), [1, 2, 4, 5, 6]),
        cells.add: ((*table.arrays, table.totals, *a.rows[3:], labels), [4, 5, 6, 7]),
        arow.contenders: ((square, columns, labels, words.parents, table.totals, 2, 1), range(4)),
        arow.separate: ((*a.rows, labels, rivals, 1), range(3, 8)),
        evidence.score: ((*a.scoring, a.cube), range(3, 10)),
        evidence.refresh: ((*a.words, words.factors, 1, 1, 1), [4, 5, 6]),
        evidence.fuse: ((*a.words, MIX, np.zeros((3, 3), np.float32)), [4, 5, 6, 7]),
        shortlist.score: ((*a.scoring, flags, MIX, labels, 1, a.cube), [*range(3, 12), 13]),
        margins.revisit: ((*a.machine, np.arange(2), np.arange(3)), range(4)),
        odds.softmax: ((square, np.ones((2, 3), bool), floats([1, 1])), range(3)),
        odds.best: ((square, flags, 2), [1]),
        odds.curve_terms: ((square, floats([1, 1])), range(2)),
        odds.moments: ((a.cube, square, labels, 0), [1, 2]),
    }


@pytest.mark.parametrize("kernel", good_calls(), ids=lambda k: f"{k.__module__}.{k.__name__}")
def test_bad_shapes_and_indices_are_refused(kernel):
    arguments, tied = good_calls()[kernel]
    kernel(*arguments)
    faults = [(place, arguments[place][:-1]) for place in tied]
    for place, argument in enumerate(arguments):
        values = argument.tolist() if isinstance(argument, np.ndarray) else None
        words, labels = values == [0, 1, 1, 2], values == [1, 2]
        if words or (labels and kernel is not arow.separate):  # it only searches for its labels
            faults.append((place, argument + 1000))
    for place, fault in faults:
        with pytest.raises(ValueError, match=r"\w"):
            kernel(*arguments[:place], fault, *arguments[place + 1 :])
