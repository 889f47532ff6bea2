"""Where in the tree a new branch belongs."""

import numpy as np

from streamer.arrays import Doubles, Rows, padded
from streamer.classes.tree import ROOT, Tree
from streamer.discovery.detector import NONE
from streamer.discovery.sample import Sample
from streamer.discovery.space import AXES, enlist
from streamer.kernels import groups, sparse

CLOSENESS_WEIGHT = 0.1  # per standard deviation, beside the root of a parent's share of the votes
FEWEST_VOTES = 0.25  # a share: with fewer, no parent stands out
ALIEN = 0.5  # of what unrelated records have in common


def place(rows: Rows, closeness: Doubles, sample: Sample, tree: Tree) -> tuple[int, int]:
    """The parent for a group of rows, and the known class nearest to it or NONE.

    The classifier's guesses for the rows vote. `closeness`, by class id, settles close calls.
    """
    survivors, parents = tree.survivors(), tree.parents()
    guesses = survivors[sample.guesses[rows][sample.guesses[rows] != NONE]]
    if not len(guesses):
        return ROOT, int(survivors[closeness.argmax()]) if closeness.max() > 0 else NONE
    votes = np.bincount(guesses, minlength=len(tree)) / len(guesses)
    classes = np.flatnonzero(closeness)
    classes = classes[survivors[classes] == classes]
    families, family = np.unique(parents[classes], return_inverse=True)
    near = np.bincount(family, closeness[classes]) / np.bincount(family)
    family_votes = np.bincount(parents[1:], votes[1:], len(tree))
    scores = np.sqrt(family_votes)
    if len(families) > 1:
        scores[families] += CLOSENESS_WEIGHT * (near - near.mean()) / (near.std() + 1e-9)
    parent = int(np.where(family_votes > 0, scores, -np.inf).argmax())
    if family_votes.max() < FEWEST_VOTES or _is_alien(rows, sample):
        return ROOT, int(votes.argmax())
    return parent, int(np.where(parents == parent, votes, -1).argmax())


def _is_alien(rows: Rows, sample: Sample) -> bool:
    """Whether no class shares even everyday words with the group, so that votes mean nothing."""
    homed = np.flatnonzero(sample.homes != NONE)
    if not len(homed):
        return False
    _, classes, sizes = np.unique(sample.homes[homed], return_inverse=True, return_counts=True)
    weights = (1 / sizes[classes]).astype(np.float32)
    evenly = np.full(len(rows), 1 / len(rows), np.float32)
    teams = [(rows, evenly), (homed, np.divide(weights, len(sizes), dtype=np.float32))]
    means = groups.sum_groups(*sample.points, *enlist(teams), AXES, padded(2))
    products = sparse.project(*sample.points, means)[homed]
    with_group, with_all = (np.bincount(classes, products[:, i] * weights) for i in range(2))
    return bool(with_group.max() < ALIEN * with_all.min())
