"""The blend's three scores that are sums over a record's words, kept in one sparse table."""

import numpy as np

from streamer.arrays import Floats, Ints, grown
from streamer.batch import Batch
from streamer.classes.tree import ROOT, Tree
from streamer.classifiers.levels import Levels
from streamer.classifiers.table import WordTable
from streamer.kernels import evidence
from streamer.state import State, Stateful

# Counts here are sums of `Batch.weights`, to which a record adds about the root of its length.
TIE = 300.0  # the hierarchy's sigma
ROOT_COUNT = 0.1  # its eta
COMPLEMENT_SMOOTHING = 0.05
RIVALS = 3  # wrong classes that the linear score learns against, for each record
CAUTION = 1.0  # AROW's r
STALE_GROWTH = 1.25  # of the total count, after which every word's tree score is worked out again


class WordEvidence(Stateful):
    """Scores, in order: a linear one, the hierarchy's likelihood, the complement's unlikelihood.

    Logarithms are taken while learning, so scoring only adds. A word's tree score also depends,
    weakly, on the classes' totals; until the word is next learned, it uses slightly older ones.
    """

    saved = ("table", "parents", "n_words", "refreshed_total")

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.table = WordTable(evidence.CELL_WIDTH)
        self.parents: Ints = np.array([-1], np.int32)  # the tree as of the last label
        self.n_words = 1
        self.refreshed_total = 0.0
        self._levels = Levels(self.parents)
        self._weigh_classes()

    def score(self, batch: Batch, out: Floats) -> None:
        """Fill in `out`, which holds (3, records, classes) zeros."""
        _, classes, values = self.table.arrays
        self._spans = grown(self._spans, batch.n_words)
        rows = batch.indptr, batch.words, batch.weights
        shape = self.parents, self._levels.downwards
        evidence.score(self._spans, classes, values, *rows, *shape, self._bases, out)

    def learn(self, batch: Batch, labels: Ints, linear: Floats, fade: float) -> None:
        """`linear` is the batch's first score. What was learned before is scaled by `fade`."""
        table, rows = self.table, (batch.indptr, batch.words, batch.weights)
        self.n_words = max(self.n_words, batch.n_words)
        table.reserve(self.n_words, len(self.tree))
        moved = self._follow_tree()
        if fade < 1:
            table.fade(fade)
        wanted = evidence.contenders(
            linear, labels, self.parents, table.totals, RIVALS, self._levels.depth
        )
        table.insert(batch.indptr, batch.words, wanted)
        table.add(*rows, labels)
        evidence.separate(*table.arrays, *rows, labels, wanted[:, :RIVALS], CAUTION)
        table.trim()
        self._weigh_classes()
        words, total = batch.words, float(table.totals.sum())
        if moved or fade < 1 or total > STALE_GROWTH * self.refreshed_total:
            words, self.refreshed_total = np.arange(self.n_words, dtype=np.int32), total
        shape = self.parents, self._shares, self._scales
        evidence.refresh(*table.arrays, words, *shape, TIE, ROOT_COUNT, COMPLEMENT_SMOOTHING)

    def forget_words(self, slots: Ints) -> None:
        self.table.forget_words(slots)
        self._weigh_classes()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._levels = Levels(self.parents)
        self._weigh_classes()

    def _follow_tree(self) -> bool:
        """Returns whether a class has moved, in which case its new ancestors get its words."""
        self._levels = self._levels.current(self.tree)
        before, self.parents = self.parents, self._levels.parents
        if before is self.parents or np.array_equal(before, self.parents[: len(before)]):
            return False
        words, classes = self.table.counted()
        while len(words):
            above = self.parents[classes]
            words, classes = words[above > ROOT], above[above > ROOT]
            indptr = np.arange(len(words) + 1, dtype=np.int32)
            self.table.insert(indptr, words, classes.reshape(-1, 1))
        return True

    def _weigh_classes(self) -> None:
        totals = self.table.class_totals(len(self.parents))
        ties = np.full(len(totals), TIE)
        masses, shares = self._levels.masses(totals, ties)
        ties[ROOT] = self.n_words * ROOT_COUNT
        scales = 1 / (ties + masses)
        everything = totals.sum() + self.n_words * COMPLEMENT_SMOOTHING
        self._shares, self._scales = shares.astype(np.float32), scales.astype(np.float32)
        self._bases = np.log([TIE * scales, 1 - totals / everything]).astype(np.float32)
        self._spans = self.table.spans  # scoring pads it for newer words, and leaves the table be
