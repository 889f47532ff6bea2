"""Turns any classifier's scores into probabilities that mean what they say."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, grown
from streamer.batch import Batch
from streamer.classifiers.classifier import Classifier
from streamer.state import Stateful

FLOOR = -60.0  # the lowest log-odds against the best class; far above float32's slow subnormals
MEMORY = 2000  # labelled records that the temperature follows
TYPICAL_LOG_LENGTH = 4.0


def softmax(scores: Floats, allowed: Flags) -> Floats:
    """Each row's probabilities among the allowed columns, of which there must be one. In place."""
    scores += np.where(allowed, np.float32(0), np.float32(-np.inf))
    scores -= scores[np.arange(len(scores)), scores.argmax(axis=1), None]
    np.exp(np.maximum(scores, FLOOR, out=scores), out=scores)
    scores *= allowed.astype(np.float32)
    scores /= (scores @ np.ones(scores.shape[1], np.float32))[:, None]
    return scores


class Calibrated(Stateful):
    """Scales a record's scores by a * length^b, which leaves their order alone.

    a and b minimise the log loss of predictions that were made before their labels were learned.
    """

    saved = ("classifier", "taught", "n_labels", "sharpness", "curvature")

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.taught: Flags = np.zeros(0, bool)
        self.n_labels = 0
        self.sharpness: Doubles = np.zeros(2)  # ln a and b
        self.curvature: Doubles = np.zeros((2, 2))

    def probabilities(self, batch: Batch) -> Floats:
        """(records, classes): 0 for a class that has had no label. No effects."""
        n_classes = len(self.classifier.tree)
        if not self.n_labels or not len(batch):
            return np.zeros((len(batch), n_classes), np.float32)
        scale = np.exp(np.clip(_length_features(batch) @ self.sharpness, -30, 10))
        scores = self.classifier.score(batch) * scale.astype(np.float32)[:, None]
        taught = grown(self.taught, n_classes)[:n_classes]
        scores[:, ~taught] = 0
        return softmax(scores, taught)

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
        """One online Newton step. Log-probabilities are the scaled scores, less a constant."""
        rows = np.flatnonzero(labels < probabilities.shape[1])
        rows = rows[probabilities[rows, labels[rows]] > 0]
        if not len(rows):
            return
        chances = probabilities[rows]
        logs = np.log(np.maximum(chances, 1e-30))
        weighted = chances * logs
        mean = weighted.sum(axis=1)
        slopes = logs[np.arange(len(rows)), labels[rows]] - mean
        # An overconfident model sees no variance, so its errors must count as curvature too.
        bends = np.einsum("rc,rc->r", weighted, logs) - mean**2 + np.maximum(-slopes, 0)
        features = _length_features(batch)[rows]
        self.curvature *= np.exp(-len(rows) / min(MEMORY, 20 + self.n_labels / 4))
        self.curvature += (features.T * bends) @ features
        step = np.linalg.solve(self.curvature + np.diag([2.0, 20.0]), slopes @ features)
        self.sharpness = np.clip(self.sharpness + np.clip(step, -0.5, 0.5), [-12, -1.5], [6, 1])


def _length_features(batch: Batch) -> Doubles:
    features = np.ones((len(batch), 2))
    features[:, 1] = np.log1p(np.diff(batch.indptr)) - TYPICAL_LOG_LENGTH
    return features
