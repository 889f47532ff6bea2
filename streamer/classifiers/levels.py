"""The two passes over the class tree by which classes borrow evidence from their relatives."""

import numpy as np

from streamer.arrays import Doubles, Ints
from streamer.classes.tree import ROOT, Tree


class Levels:
    """One version of the tree, cut by depth so that each pass takes a few array operations.

    Arrays have a row per class. `ties` (sigma) says how closely a class follows its parent; it
    and the totals may have one column or one per word.
    """

    def __init__(self, parents: Ints, version: int = -1) -> None:
        self.parents = parents
        self.version = version
        self._levels = []  # top down: classes sorted by parent, those parents, where each starts
        by_parent = np.argsort(parents, kind="stable")
        level = by_parent[parents[by_parent] == ROOT]
        while len(level):
            self._levels.append((level, *np.unique(parents[level], return_index=True)))
            level = by_parent[np.isin(parents[by_parent], level)]
        self.downwards: Ints = np.concatenate([[ROOT], *(row[0] for row in self._levels)]).astype(
            np.int32
        )

    @property
    def depth(self) -> int:
        return len(self._levels)

    def current(self, tree: Tree) -> "Levels":
        """This object, or a new one if the tree has changed."""
        same = self.version == tree.version and len(self.parents) == len(tree)
        return self if same else Levels(tree.parents(), tree.version)

    def masses(self, totals: Doubles, ties: Doubles) -> tuple[Doubles, Doubles]:
        """M, the evidence at or below each class, and w, the share of it that its parent takes."""
        masses = totals + np.zeros_like(ties)
        for level, parents, starts in reversed(self._levels):
            passed = masses[level] * (ties[level] + 1) / (ties[level] + masses[level])
            masses[parents] += np.add.reduceat(passed, starts)
        return masses, (ties + 1) / (ties + masses)

    def along_paths(self, steps: Doubles) -> Doubles:
        """The sum of each class's step and its ancestors', short of the root. In place."""
        steps[ROOT] = 0
        for level, _, _ in self._levels[1:]:
            steps[level] += steps[self.parents[level]]
        return steps

    def smooth(
        self,
        counts: Doubles,
        totals: Doubles,
        ties: Doubles,
        root_counts: Doubles | float,
        root_total: float,
    ) -> Doubles:
        """Theta: the fixed point of equation 2.9 of Bakhtiari 2014, in one pass up and one down."""
        masses, shares = self.masses(totals, ties)
        theta = counts + np.zeros_like(ties)
        for level, parents, starts in reversed(self._levels):
            theta[parents] += np.add.reduceat(shares[level] * theta[level], starts)
        theta[ROOT] = (root_counts + theta[ROOT]) / (root_total + masses[ROOT])
        for level, _, _ in self._levels:
            borrowed = ties[level] * theta[self.parents[level]]
            theta[level] = (borrowed + theta[level]) / (ties[level] + masses[level])
        return theta
