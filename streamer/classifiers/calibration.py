"""Turns any classifier's scores into probabilities that mean what they say."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, grown
from streamer.batch import Batch
from streamer.classifiers.classifier import MANY_CLASSES, SHORTLIST, Classifier
from streamer.classifiers.newton import Newton
from streamer.kernels import odds
from streamer.state import Stateful

MEMORY = 2000  # labelled records that the curve follows
TYPICAL_LOG_LENGTH = 4.0

# For ln a, b and c: where they start, how firmly each is held at first, and their bounds.
NEUTRAL = 0.0, 0.0, 1.0
TIMID = -2.0, -0.5, 1.0  # too timid a curve mends much sooner than too bold a one
DOUBT = np.array([2.0, 20.0, 20.0])
LOWEST, HIGHEST = np.array([[-12, -1.5, 0.25], [6, 1, 2]])


class Calibrated(Stateful):
    """A class whose score is `gap` below the best has log-odds of -a * length^b * gap^c.

    That leaves the order of classes alone. a, b and c minimise the log loss of predictions that
    were made before their labels were learned.
    """

    saved = ("classifier", "taught", "n_labels", "curve", "newton")

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.taught: Flags = np.zeros(0, bool)
        self.n_labels = 0
        self.curve: Doubles = np.array(NEUTRAL if classifier.tempered else TIMID)
        self.newton = Newton(DOUBT, MEMORY)

    def probabilities(self, batch: Batch) -> Floats:
        """(records, classes): 0 for a class that is untaught or off the shortlist. No effects."""
        n_classes = len(self.classifier.tree)
        if not self.n_labels or not len(batch):
            return np.zeros((len(batch), n_classes), np.float32)
        taught = self._taught(n_classes)
        scores = np.ascontiguousarray(self.classifier.score(batch), np.float32)
        if n_classes <= MANY_CLASSES:
            return self._chances(batch, scores, taught)
        columns, best = odds.best(scores, taught, SHORTLIST)
        scores.fill(0)
        np.put_along_axis(scores, columns, self._chances(batch, best, taught[columns]), axis=1)
        return scores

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

    def _taught(self, n_classes: int) -> Flags:
        return grown(self.taught, n_classes)[:n_classes]

    def _chances(self, batch: Batch, scores: Floats, allowed: Flags) -> Floats:
        scale, slope, power = self.curve.tolist()
        scales = np.exp((scale + slope * _log_lengths(batch)) / power)
        return odds.softmax(scores, allowed, scales, power)

    def _tune(self, batch: Batch, labels: Ints, chances: Floats) -> None:
        """Learn the curve from the records whose class could have been predicted."""
        known = self._taught(len(self.classifier.tree))[labels]
        if not self.n_labels:
            return
        if chances.shape[1] > MANY_CLASSES:
            columns, chances = odds.best(chances, self._taught(chances.shape[1]), SHORTLIST)
            listed = columns == labels[:, None]
            last = (chances > 0).sum(axis=1) - 1  # stands for every class that was left off
            labels = np.where(listed.any(axis=1), listed.argmax(axis=1), last).astype(np.int32)
        terms = odds.curve_terms(chances, _log_lengths(batch))
        if (step := self.newton.observe(terms, chances, np.where(known, labels, -1))) is not None:
            scale, tilt, power = step.clip(-0.3, 0.3)
            self.curve = (self.curve * (1 + power) + (scale, tilt, 0)).clip(LOWEST, HIGHEST)


def _log_lengths(batch: Batch) -> Floats:
    return np.log1p(batch.indptr[1:] - batch.indptr[:-1], dtype=np.float32) - TYPICAL_LOG_LENGTH
