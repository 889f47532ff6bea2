"""Turns the classifier's probabilities and the detector's routing into one answer per record."""

import numpy as np

from streamer.arrays import Flags, Floats, Ints
from streamer.classes.layout import Layout
from streamer.classes.tree import ROOT, Tree
from streamer.discovery.detector import NONE, Routing
from streamer.kernels import choice
from streamer.model.predictions import Predictions


class Chooser:
    """Serves one version of the tree, for as long as the same classes have been taught."""

    def __init__(self, tree: Tree, layout: Layout, taught: Flags) -> None:
        self.layout = layout
        columns = np.flatnonzero(taught)
        self._merged = np.intersect1d(columns, layout.merged, True).tolist()
        teaching = layout.survivors[columns]
        above_taught = layout.lineage[layout.parents[teaching]]
        self._taught = len(teaching) > 0
        self._inner_taught = bool(np.isin(teaching, above_taught).any())
        self._standby = [] if self._taught else _standby_classes(tree, layout)

    def guess(self, chances: Floats) -> tuple[Ints, Floats]:
        """The classifier's best leaf and its probability. Folds merged classes in `chances`."""
        if not self._taught:
            return np.full(len(chances), NONE, np.int32), np.zeros(len(chances), np.float32)
        layout = self.layout
        for merged in self._merged:
            chances[:, layout.survivors[merged]] += chances[:, merged]
            chances[:, merged] = 0
        leaves = chances
        if self._inner_taught:
            leaves = choice.spread_down(chances, layout.upward, layout.parents)
        return choice.best(leaves, chances)

    def decide(
        self, chances: Floats, guesses: Ints, routing: Routing, topics: Floats
    ) -> Predictions:
        layout = self.layout
        branches, shares = self.branches(routing)
        depth = layout.lineage.shape[1] - 1
        class_ids, confidence, ancestors = choice.decide(
            chances, layout.upward, layout.parents, guesses, branches, shares, depth
        )
        return Predictions(
            class_ids, class_ids, layout.labels, confidence, ancestors, routing.novelty, topics
        )

    def blend(self, chances: Floats, routing: Routing) -> np.ndarray:
        """Every class's final probability, which `decide` never needs in full."""
        branches, shares = self.branches(routing)
        (rows,) = (branches != NONE).nonzero()
        final = chances.astype(np.float64)
        if len(rows):
            final[rows] *= 1 - shares[rows, None]
            final[rows, branches[rows]] += shares[rows]
        return final

    def branches(self, routing: Routing) -> tuple[Ints, Floats]:
        branches, shares = self.layout.routes.take(routing.branch), routing.share
        if self._standby:  # nothing speaks for any class, but the tree is not empty
            shares = np.where(branches == NONE, 1 / len(self._standby), shares)
            branches[branches == NONE] = self._standby[0]
        return branches, np.ascontiguousarray(shares, np.float32)


def _standby_classes(tree: Tree, layout: Layout) -> list[int]:
    """The leaves that owe nothing to a label: declared ones first, then branches."""
    inner = {ROOT, *layout.parents[layout.upward].tolist()}
    leaves = [i for i in sorted(layout.upward.tolist()) if i not in inner]
    nodes = tree.nodes
    return [i for i in leaves if nodes[i].declared] or [
        i for i in leaves if nodes[i].discovered and nodes[i].status != "dismissed"
    ]
