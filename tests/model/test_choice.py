"""The choice kernels against NumPy twins."""

import numpy as np
import pytest

from streamer.classes.layout import Layout
from streamer.classes.tree import Tree
from streamer.kernels import choice


def random_case(seed):
    random = np.random.default_rng(seed)
    tree = Tree(1000)
    for _ in range(20):
        tree.ensure("/".join(random.choice(list("abc"), random.integers(1, 5))))
    chances = random.random((50, len(tree))) * (random.random(len(tree)) < 0.7)
    chances[:, 0] = 0
    chances = (chances / chances.sum(axis=1, keepdims=True)).astype(np.float32)
    within = np.array([[tree.within(c, a) for a in range(len(tree))] for c in range(len(tree))])
    return random, Layout(tree), chances, within


@pytest.mark.parametrize("seed", range(5))
def test_decide(seed):
    random, layout, chances, within = random_case(seed)
    rows = np.arange(len(chances))
    branches = random.integers(1, len(within), len(rows), np.int32)
    branches[::3] = -1
    shares = (random.random(len(rows)) ** 3).astype(np.float32)
    guesses = chances.argmax(axis=1).astype(np.int32)
    depth = layout.lineage.shape[1] - 1
    answers, confidence, ancestors = choice.decide(
        chances, layout.upward, layout.parents, guesses, branches, shares, depth
    )
    used = np.where(branches >= 0, shares, 0)
    final = chances * (1 - used[:, None])
    final[rows, branches] += used
    np.testing.assert_array_equal(answers, final.argmax(axis=1))
    np.testing.assert_allclose(confidence, final.max(axis=1), rtol=1e-5)
    above = layout.lineage[layout.parents[answers], :depth]
    expected = np.where(above >= 0, (final @ within)[rows[:, None], above], 0)
    np.testing.assert_allclose(ancestors, expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_spread_down(seed):
    _, layout, chances, within = random_case(seed)
    expected = chances.astype(np.float64)
    for node in layout.upward[::-1]:
        below = np.flatnonzero(within[:, node] & (np.arange(len(within)) != node))
        total = expected[:, below].sum(axis=1, keepdims=True)
        if total.all() and len(below):
            expected[:, below] *= 1 + expected[:, [node]] / total
            expected[:, node] = 0
    spread = choice.spread_down(chances, layout.upward, layout.parents)
    np.testing.assert_allclose(spread, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "fault",
    [{"guesses": [9]}, {"branches": [-2]}, {"parents": [-1, 0, 7]}, {"parents": [-1, 2, 1]}],
)
def test_bad_ids_are_refused(fault):
    good = {"upward": [2, 1], "parents": [-1, 0, 1], "guesses": [2], "branches": [-1]}
    arrays = {name: np.array(ids, np.int32) for name, ids in (good | fault).items()}
    with pytest.raises(ValueError, match="class"):
        choice.decide(np.ones((1, 3), np.float32), **arrays, shares=np.ones(1, np.float32), depth=1)
