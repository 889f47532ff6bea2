"""The blend's three scores that are sums over a record's words, kept in one sparse table."""

import numpy as np

from streamer.arrays import LANES, Floats, Ints, aligned_zeros, grown
from streamer.batch import Batch
from streamer.classes.tree import ROOT, Tree
from streamer.classifiers.levels import Levels
from streamer.classifiers.table import WordTable
from streamer.kernels import arow, evidence, sparse
from streamer.state import State, Stateful

# Counts here are sums of `Batch.weights`, to which a record adds about the root of its length.
TIE = 300.0  # the hierarchy's sigma
ROOT_COUNT = 0.1  # its eta
COMPLEMENT_SMOOTHING = 0.05
RIVALS = 3  # wrong classes that the linear score learns against, for each record
CAUTION = 1.0  # AROW's r

# Every word's scores are worked out again when the counts have grown so much, or after so long.
STALE_GROWTH = 1.25
STALE_LABELS = 4096

FUSED_CLASSES = 64  # most classes, and most words times classes, for a dense copy of the scores
FUSED_CELLS = 2**23


class WordEvidence(Stateful):
    """Scores, in order: a linear one, the hierarchy's likelihood, the complement's unlikelihood.

    Logarithms are taken while learning, so scoring only adds. A word's tree score also depends,
    weakly, on the classes' totals; until the word is next learned, it uses slightly older ones.
    With few classes, the three scores are also kept as one weighted sum in a dense table.
    """

    saved = ("table", "parents", "n_words", "weights", "refreshed_total", "stale_labels")

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.table = WordTable(evidence.CELL_WIDTH)
        self.parents: Ints = np.array([-1], np.int32)  # the tree as of the last label
        self.n_words = 1
        self.weights: Floats = np.zeros(3, np.float32)  # of the scores in the dense table
        self.refreshed_total = 0.0
        self.stale_labels = 0
        self._levels = Levels(self.parents)
        self._fused: Floats | None = None
        self._weigh_classes()

    def score(self, batch: Batch, out: Floats) -> None:
        """Fill in `out`, which holds (3, records, classes) zeros."""
        _, classes, values = self.table.arrays
        self._spans = grown(self._spans, batch.n_words)
        rows = batch.indptr, batch.words, batch.weights
        shape = self.parents, self._levels.downwards
        evidence.score(self._spans, classes, values, *rows, *shape, self._bases, out)

    def fused_score(self, batch: Batch) -> Floats | None:
        """The sum of the scores under recent weights, if it can be had from the dense table."""
        if self._fused is None or batch.n_words * self._fused.shape[1] > FUSED_CELLS:
            return None
        self._fused = _with_rows(self._fused, batch.n_words)
        sums = sparse.project(batch.indptr, batch.words, batch.weights, self._fused)
        scores = np.zeros((len(batch), len(self.tree)), np.float32)
        known = len(self.parents)
        scores[:, :known] = sums[:, :known] + sums[:, :1] * (self.weights[1:] @ self._bases)
        return scores

    def learn(
        self, batch: Batch, labels: Ints, linear: Floats, fade: float, weights: Floats
    ) -> None:
        """`linear` is the batch's first score. What was learned before is scaled by `fade`."""
        table, rows = self.table, (batch.indptr, batch.words, batch.weights)
        self.n_words = max(self.n_words, batch.n_words)
        table.reserve(self.n_words, len(self.tree))
        changed = self._follow_tree()
        if fade < 1:
            table.fade(fade)
        wanted = arow.contenders(
            linear, labels, self.parents, table.totals, RIVALS, self._levels.depth
        )
        table.insert(batch.indptr, batch.words, wanted)
        table.add(*rows, labels)
        arow.separate(*table.arrays, *rows, labels, wanted[:, :RIVALS], CAUTION)
        changed |= table.trim()
        self._weigh_classes()
        self.stale_labels += len(batch)
        total = float(table.totals.sum())
        stale = total > STALE_GROWTH * self.refreshed_total or self.stale_labels > STALE_LABELS
        if changed or stale or fade < 1:
            self.weights, self.refreshed_total, self.stale_labels = weights, total, 0
            self._refresh(np.arange(self.n_words, dtype=np.int32))
            self._fuse_all()
        else:
            self._fuse(self._refresh(batch.words))

    def forget_words(self, slots: Ints) -> None:
        self.table.forget_words(slots)
        self._weigh_classes()
        self._fuse(slots[slots < self.n_words])

    def restore(self, state: State) -> None:
        super().restore(state)
        self._levels = Levels(self.parents)
        self._weigh_classes()
        self._fuse_all()

    def _refresh(self, words: Ints) -> Ints:
        shape = self.parents, self._levels.downwards, self._factors
        return evidence.refresh(
            *self.table.arrays, words, *shape, TIE, ROOT_COUNT, COMPLEMENT_SMOOTHING
        )

    def _fuse_all(self) -> None:
        self._fused = None
        if 1 < len(self.parents) <= FUSED_CLASSES:
            self._fused = aligned_zeros(0, -(-len(self.parents) // LANES) * LANES)
            self._fuse(np.arange(self.n_words, dtype=np.int32))

    def _fuse(self, words: Ints) -> None:
        if self._fused is None or self.n_words * self._fused.shape[1] > FUSED_CELLS:
            self._fused = None
        else:
            self._fused = _with_rows(self._fused, self.n_words)
            shape = self.parents, self._levels.downwards
            evidence.fuse(*self.table.arrays, words, *shape, self.weights, self._fused)

    def _follow_tree(self) -> bool:
        """Returns whether every word's scores are out of date."""
        self._levels = self._levels.current(self.tree)
        before, self.parents = self.parents, self._levels.parents
        if before is self.parents or np.array_equal(before, self.parents[: len(before)]):
            return len(before) < len(self.parents) and len(before) <= FUSED_CLASSES
        words, classes = self.table.counted()  # a class has moved: its new ancestors need cells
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
        self._factors = np.array([shares, scales], np.float32)
        borrowed = self._levels.along_paths(np.log(TIE * scales))
        self._bases = np.array([borrowed, np.log1p(-totals / everything)], np.float32)
        self._spans = self.table.spans  # scoring pads it for newer words, and leaves the table be


def _with_rows(fused: Floats, n_words: int) -> Floats:
    """The root's column is 1 for every word, so that it sums a record's weights."""
    if len(fused) < n_words:
        fused = grown(fused, n_words)
        fused[:, ROOT] = 1
    return fused
