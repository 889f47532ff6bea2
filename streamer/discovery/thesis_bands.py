"""What the thesis takes from its training set: dominant classes, lengths and likelihood bands."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, grown
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.hierarchy import Hierarchy
from streamer.classifiers.multinomial import Flat
from streamer.options import ModelOptions
from streamer.state import Stateful

FEWEST_LABELS = 5  # of a class, for a band
TRAINING_RECORDS, TRAINING_WORDS = 4096, 2**20  # the latest labelled records are the training set
REFIT_SHARE = 1 / 8  # of the training set is new, when the bands are fitted again
SCORES_AT_ONCE = 2**21


class Bands(Stateful):
    """A class that has left the training set keeps what was last fitted."""

    saved = (
        *("hierarchy", "labels", "sizes", "words", "counts", "fresh"),
        *("dominant", "lengths", "bands"),
    )

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        self.tree = tree
        self.hierarchy = Hierarchy(options, tree)
        self.labels = self.sizes = self.words = np.zeros(0, np.int32)
        self.counts: Floats = np.zeros(0, np.float32)
        self.fresh = 0
        self.dominant: Flags = np.zeros(0, bool)
        self.lengths: Doubles = np.zeros((0, 2))  # each class's mean and standard deviation
        self.bands: Doubles = np.zeros((0, 2))  # the same, of its records' log-likelihoods
        self._flat = Flat(options, tree)
        self._flat.table = self.hierarchy.table

    def likelihoods(self, batch: Batch) -> Doubles:
        """Equation 3.1: the multinomial, without its coefficient, times a normal law of length."""
        means, deviations = grown(self.lengths, len(self.tree))[: len(self.tree)].T
        deviations = np.maximum(deviations, 1)  # lengths may all be equal
        gaps = (lengths_of(batch)[:, None] - means) / deviations
        return self.hierarchy.score(batch) - gaps**2 / 2 - np.log(deviations)

    def distances(self, classes: np.ndarray, likelihoods: Doubles) -> Doubles:
        """From the middle of each class's band, whose edges are at 1."""
        means, deviations = self.bands[classes].T
        return np.abs(likelihoods - means) / np.maximum(deviations, 1e-3)

    def learn(self, batch: Batch, labels: Ints) -> None:
        self.hierarchy.learn(batch, labels)
        sizes = np.append(self.sizes, np.diff(batch.indptr))[-TRAINING_RECORDS:]
        self.sizes = sizes[sizes[::-1].cumsum()[::-1] <= TRAINING_WORDS]
        self.labels = _latest(self.labels, labels, len(self.sizes))
        self.words = _latest(self.words, batch.words, int(self.sizes.sum()))
        self.counts = _latest(self.counts, batch.counts, len(self.words))
        self.fresh += len(batch)
        if self.fresh >= REFIT_SHARE * len(self.labels) > 0:
            indptr = np.append(0, self.sizes.cumsum()).astype(np.int32)
            self._fit(Batch(indptr, self.words, self.counts, self.counts, batch.n_words))

    def add_branch(self, class_id: int, pooled: Batch, lengths: Doubles) -> None:
        """This re-estimates every class, since the hierarchy is worked out as it scores."""
        self.hierarchy.learn(pooled, np.array([class_id], np.int32))
        self.lengths = _refitted(self.lengths, np.full(len(lengths), class_id), lengths)

    def forget_words(self, slots: Ints) -> None:
        self.hierarchy.forget_words(slots)
        self.counts[np.isin(self.words, slots)] = 0

    def _fit(self, training: Batch) -> None:
        """A class is dominant if the flat classifier gives it no fewer of its own records than it
        gives to its siblings."""
        self.fresh, labels = 0, self.labels
        self.lengths = _refitted(self.lengths, labels, lengths_of(training))
        sizes = np.bincount(labels, minlength=len(self.tree))
        own, flat = np.zeros(len(labels)), np.zeros_like(labels)
        pieces = len(labels) * len(self.tree) // SCORES_AT_ONCE + 1
        for rows in np.array_split(np.arange(len(labels)), pieces):
            piece = training.take(rows)
            own[rows] = self.likelihoods(piece)[np.arange(len(rows)), labels[rows]]
            flat[rows] = np.where(sizes > 0, self._flat.score(piece), -np.inf).argmax(axis=1)
        self.bands = _refitted(self.bands, labels, own)
        parents, survivors = self.tree.parents(), self.tree.survivors()
        said, true = survivors[flat], survivors[labels]
        balance = np.bincount(
            labels, np.where(said == true, 1, -1 * (parents[said] == parents[true]))
        )
        fitted = np.flatnonzero(sizes >= FEWEST_LABELS)
        self.dominant = grown(self.dominant, len(self.tree))
        self.dominant[fitted] = balance[fitted] >= 0


def lengths_of(batch: Batch) -> Doubles:
    return np.diff(np.append(0, np.cumsum(batch.counts, dtype=float))[batch.indptr])


def _latest(earlier: np.ndarray, later: np.ndarray, count: int) -> np.ndarray:
    return np.append(earlier, later)[len(earlier) + len(later) - count :]


def _refitted(table: Doubles, classes: np.ndarray, values: Doubles) -> Doubles:
    """With a new mean and standard deviation for each class that has enough values."""
    sizes, sums, squares = (np.bincount(classes, values**power) for power in range(3))
    fitted = np.flatnonzero(sizes >= FEWEST_LABELS)
    means = sums[fitted] / sizes[fitted]
    table = grown(table, len(sizes))
    table[fitted] = np.c_[means, np.sqrt(np.maximum(squares[fitted] / sizes[fitted] - means**2, 0))]
    return table
