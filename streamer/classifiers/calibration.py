"""Turns any classifier's scores into probabilities that mean what they say."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, grown
from streamer.batch import Batch
from streamer.classifiers.classifier import Classifier
from streamer.classifiers.log_loss import gaps, moments, softmax
from streamer.state import Stateful

MEMORY = 2000  # labelled records that the curve follows
TYPICAL_LOG_LENGTH = 4.0
LEAST_GAP = 1e-12

# For ln a, b and c: how firmly each is held at first, and its bounds.
DOUBT = np.diag([2.0, 20.0, 20.0])
LOWEST, HIGHEST = np.array([[-12, -1.5, 0.25], [6, 1, 2]])


class Calibrated(Stateful):
    """A class whose score is `gap` below the best has log-odds of -a * length^b * gap^c.

    That leaves the order of classes alone. a, b and c minimise the log loss of predictions that
    were made before their labels were learned.
    """

    saved = ("classifier", "taught", "n_labels", "curve", "curvature")

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.taught: Flags = np.zeros(0, bool)
        self.n_labels = 0
        self.curve: Doubles = np.array([0.0, 0.0, 1.0])  # ln a, b and c
        self.curvature: Doubles = np.zeros((3, 3))

    def probabilities(self, batch: Batch) -> Floats:
        """(records, classes): 0 for a class that has had no label. No effects."""
        n_classes = len(self.classifier.tree)
        if not self.n_labels or not len(batch):
            return np.zeros((len(batch), n_classes), np.float32)
        taught = grown(self.taught, n_classes)[:n_classes]
        below = gaps(np.asarray(self.classifier.score(batch), np.float32), taught)
        scale, slope, power = self.curve.tolist()
        np.log(below.clip(LEAST_GAP, 1 / LEAST_GAP, out=below), out=below)
        below *= power
        below += (scale + slope * _log_lengths(batch))[:, None]
        return softmax(np.exp(below, out=below), taught)

    def learn(self, batch: Batch, labels: Ints, probabilities: Floats | None = None) -> None:
        """`probabilities`, if given, are those predicted for these records before this call."""
        if not len(batch):
            return
        labels = np.ascontiguousarray(labels, np.int32)
        self._tune(
            batch, labels, self.probabilities(batch) if probabilities is None else probabilities
        )
        self.classifier.learn(batch, labels)
        self.taught = grown(self.taught, len(self.classifier.tree))
        self.taught[labels] = True
        self.n_labels += len(labels)

    def forget_words(self, slots: Ints) -> None:
        self.classifier.forget_words(slots)

    def _tune(self, batch: Batch, labels: Ints, probabilities: Floats) -> None:
        """One online Newton step, from the records whose class could have been predicted."""
        rows = np.flatnonzero(labels < probabilities.shape[1])
        rows = rows[probabilities[rows, labels[rows]] > 0]
        if not len(rows):
            return
        chances = probabilities[rows]
        odds = np.log(np.maximum(chances / chances.max(axis=1, keepdims=True), 1e-30))
        terms = [odds, odds * _log_lengths(batch)[rows, None], odds * np.log(LEAST_GAP - odds)]
        slope, curvature = moments(np.array(terms), chances, labels[rows])
        self.curvature *= np.exp(-len(rows) / min(MEMORY, 20 + self.n_labels / 4))
        self.curvature += curvature
        scale, tilt, power = np.linalg.solve(self.curvature + DOUBT, slope).clip(-0.3, 0.3)
        self.curve = (self.curve * (1 + power) + (scale, tilt, 0)).clip(LOWEST, HIGHEST)


def _log_lengths(batch: Batch) -> Floats:
    return np.log1p(batch.indptr[1:] - batch.indptr[:-1], dtype=np.float32) - TYPICAL_LOG_LENGTH
