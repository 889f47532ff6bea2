"""One version of the tree as arrays, for work on whole batches."""

import numpy as np

from streamer.arrays import Flags, Ints
from streamer.classes.tree import ROOT, Tree


class Layout:
    """`survivors`, `routes` and `lineage` have a last row for the class id -1, which means none."""

    def __init__(self, tree: Tree) -> None:
        self.version = tree.version
        self.labels = tree.labels()
        self.parents = tree.parents()
        self.survivors = np.append(tree.survivors(), np.int32(-1))
        ids = np.arange(len(tree), dtype=np.int32)
        self.merged = np.flatnonzero(self.survivors[:-1] != ids)
        self.depths = np.zeros(len(tree), np.int32)
        steps_up = []
        while (climbing := ids > ROOT).any():
            steps_up.append(ids)
            self.depths += climbing
            ids = np.where(climbing, self.parents[ids], ROOT)
        # lineage[c, d] is the ancestor of class c that has d + 1 names, or -1
        self.lineage = np.full((len(tree) + 1, max(1, len(steps_up))), -1, np.int32)
        for height, above in enumerate(steps_up):
            rows = np.flatnonzero(above > ROOT)
            self.lineage[rows, self.depths[rows] - 1 - height] = above[rows]
        live = np.setdiff1d(np.arange(1, len(tree), dtype=np.int32), self.merged, True)
        self.upward = live[np.argsort(-self.depths[live], kind="stable")]
        dismissed = np.array([node.status == "dismissed" for node in tree.nodes] + [True])
        self.routes = np.where(dismissed[self.survivors], np.int32(-1), self.survivors)

    def right(self, truths: Ints, guesses: Ints) -> Flags:
        """A guess is right if it is the labelled class or lies below it."""
        truths = self.survivors[truths]
        return self.lineage[self.survivors[guesses], self.depths[truths] - 1] == truths

    def folded(self, counts: np.ndarray) -> np.ndarray:
        """A count per class id, with each merged class's given to its survivor."""
        known = min(len(counts), len(self.parents))
        totals = np.bincount(self.survivors[:known], counts[:known], len(self.parents))
        return totals.astype(np.int64)
