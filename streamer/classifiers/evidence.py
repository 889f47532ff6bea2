"""The blend's three scores that are sums over a record's words, kept in one sparse table."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Flags, Floats, Ints, aligned_zeros, grown, padded
from streamer.batch import Batch
from streamer.classes.tree import ROOT, Tree
from streamer.classifiers.levels import Levels
from streamer.classifiers.table import SIZE, WordTable
from streamer.kernels import arow, evidence, shortlist, sparse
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

COMMON_CELLS = 256  # a word with more is looked up only for a record's shortlist

FUSED_CLASSES = 64  # most classes, and most words times classes, for a dense copy of the scores
FUSED_CELLS = 2**23


class Lesson(NamedTuple):
    """Labelled records, and what was made of them before they were learned."""

    batch: Batch
    labels: Ints
    columns: Ints  # the class of each score
    linear: Floats
    surprising: Flags


class WordEvidence(Stateful):
    """Scores, in order: a linear one, the hierarchy's likelihood, the complement's unlikelihood.

    Logarithms are taken while learning, so scoring only adds. A word's tree score also depends,
    weakly, on the classes' totals; until the word is next refreshed, it uses slightly older ones.
    A record's counts are refreshed at once if it came as a surprise, and otherwise with the rest.
    With few classes, the three scores are also kept as one weighted sum in a dense table.
    """

    saved = (
        *("table", "parents", "n_words", "weights"),
        *("factors", "bases", "refreshed_total", "stale_labels"),
    )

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
        self._padded: Ints | None = None
        self._weigh_classes()

    def score(self, batch: Batch, out: Floats) -> None:
        """Fill in `out`, which holds (3, records, classes) zeros."""
        evidence.score(*self._scoring(batch), out)

    def shortlist(
        self, batch: Batch, labels: Ints, taught: Flags, mix: Floats, out: Floats
    ) -> Ints:
        """Each record's best classes under `mix`, with its label unless that is -1.

        Their scores go to `out`, which is (3, records, shortlist). The root fills empty places.
        """
        taught = taught[: len(self.parents)]
        return shortlist.score(*self._scoring(batch), taught, mix, labels, COMMON_CELLS, out)

    def fused_score(self, batch: Batch) -> Floats | None:
        """The sum of the scores under recent weights, if it can be had from the dense table."""
        if self._fused is None or batch.n_words * self._fused.shape[1] > FUSED_CELLS:
            return None
        self._fused = _with_rows(self._fused, batch.n_words)
        sums = sparse.project(batch.indptr, batch.words, batch.weights, self._fused)
        known = len(self.parents)
        scores = sums[:, :1] * (self.weights[1:] @ self.bases)
        scores += sums[:, :known]
        return (
            scores
            if known == len(self.tree)
            else np.pad(scores, ((0, 0), (0, len(self.tree) - known)))
        )

    def learn(self, lesson: Lesson, fade: float, weights: Floats) -> None:
        """What was learned before is scaled by `fade`."""
        batch, labels, columns, linear, surprising = lesson
        table, rows = self.table, (batch.indptr, batch.words, batch.weights)
        self.n_words, self._padded = max(self.n_words, batch.n_words), None
        table.reserve(self.n_words, len(self.tree))
        changed = self._follow_tree()
        if fade < 1:
            self._weigh_classes()
            self._refresh(self._all_words())  # or an ancestor's new cell would be taken for spent
            table.fade(fade)
        wanted = arow.contenders(
            linear, columns, labels, self.parents, table.totals, RIVALS, self._levels.depth
        )
        table.insert(batch.indptr, batch.words, wanted)
        table.add(*rows, labels)
        arow.separate(*table.arrays, *rows, labels, wanted[:, :RIVALS], CAUTION)
        changed |= table.trim()
        self.stale_labels += len(batch)
        total = float(table.totals.sum())
        stale = total > STALE_GROWTH * self.refreshed_total or self.stale_labels > STALE_LABELS
        if changed or stale or fade < 1:
            self.weights, self.refreshed_total, self.stale_labels = weights, total, 0
            self._weigh_classes()
            self._refresh(self._all_words())
            self._fuse_all()
            return
        if surprising.any() or self.bases.shape[1] < len(self.parents):
            self._weigh_classes()
            self._refresh(_words_of(batch, surprising))
        if self._fused is not None and (moved := surprising | (wanted[:, 0] >= 0)).any():
            self._fuse(_words_of(batch, moved))

    def forget_words(self, slots: Ints) -> None:
        self.table.forget_words(slots)
        self._padded = None
        self._weigh_classes()
        self._fuse(slots[slots < self.n_words])

    def restore(self, state: State) -> None:
        super().restore(state)
        self._levels = Levels(self.parents)
        self._fuse_all()

    def _scoring(
        self, batch: Batch
    ) -> tuple[Ints, Ints, Floats, Ints, Ints, Floats, Ints, Ints, Floats]:
        """The first arguments of the kernels that score."""
        spans = self.table.spans
        if len(spans) < batch.n_words:  # a padded copy, since scoring leaves the table be
            self._padded = spans = grown(
                spans if self._padded is None else self._padded, batch.n_words
            )
        cells = spans, self.table.classes, self.table.values
        rows = batch.indptr, batch.words, batch.weights
        return *cells, *rows, self.parents, self._levels.downwards, self.bases

    def _all_words(self) -> Ints:
        return np.flatnonzero(self.table.spans[:, SIZE]).astype(np.int32)

    def _refresh(self, words: Ints) -> None:
        shape = self.parents, self._levels.downwards, self.factors
        evidence.refresh(*self.table.arrays, words, *shape, TIE, ROOT_COUNT, COMPLEMENT_SMOOTHING)

    def _fuse_all(self) -> None:
        width = padded(len(self.parents))
        if not 1 < len(self.parents) <= FUSED_CLASSES:
            self._fused = None
        elif self._fused is None or self._fused.shape[1] != width:
            self._fused = aligned_zeros(0, width)
        else:
            self._fused[:, 1:] = 0
        self._fuse(self._all_words())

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
        self.factors = np.array([shares, scales], np.float32)
        borrowed = self._levels.along_paths(np.log(TIE * scales))
        self.bases = np.array([borrowed, np.log1p(-totals / everything)], np.float32)


def _words_of(batch: Batch, records: Flags) -> Ints:
    seen = np.zeros(batch.n_words, bool)
    seen[batch.words[records.repeat(batch.indptr[1:] - batch.indptr[:-1])]] = True
    return seen.nonzero()[0].astype(np.int32)


def _with_rows(fused: Floats, n_words: int) -> Floats:
    """The root's column is 1 for every word, so that it sums a record's weights."""
    if len(fused) < n_words:
        fused = grown(fused, n_words)
        fused[:, ROOT] = 1
    return fused
