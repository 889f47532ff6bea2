"""Online Newton steps on the log loss of a softmax."""

import math

import numpy as np

from streamer.arrays import Doubles, Floats, Ints
from streamer.kernels import odds
from streamer.state import Stateful

SURPRISE = 0.3  # how far a record's own slope counts as curvature, which tames outliers
YOUTH = 3  # a young learner remembers one in this many of its labels
PATIENCE = 24  # a step waits for one new label to this many old ones
MOST_WAITING = 64


def due(waiting: int, earlier: float) -> bool:
    """Whether these labels could move an estimate enough to be worth the work."""
    return waiting >= min(MOST_WAITING, max(1, earlier / PATIENCE))


class Newton(Stateful):
    """`doubt` is the starting curvature of each parameter; `memory` is in labelled records."""

    saved = ("slope", "gathered", "n_labels", "waiting")

    def __init__(self, doubt: Doubles, memory: int) -> None:
        self.slope: Doubles = np.zeros(len(doubt))  # since the last step
        self.gathered: Doubles = np.zeros((len(doubt), len(doubt)))
        self.n_labels = self.waiting = 0
        self._doubt, self._memory = np.diag(doubt), memory

    @property
    def curvature(self) -> Doubles:
        return self.gathered + self._doubt

    def observe(self, terms: Floats, chances: Floats, answers: Ints) -> Doubles | None:
        """The step to take, if one is due.

        `terms` is (parameters, records, columns): how each score changes with each parameter.
        `answers` holds each record's right column, or -1 if it is to be passed over.
        """
        slope, curvature = odds.moments(terms, chances, answers, SURPRISE)
        n_answers = int(np.count_nonzero(answers >= 0))
        self.n_labels += n_answers
        self.waiting += n_answers
        self.slope += slope
        self.gathered *= math.exp(-n_answers / min(self._memory, 20 + self.n_labels / YOUTH))
        self.gathered += curvature
        if not due(self.waiting, self.n_labels):
            return None
        step = np.linalg.solve(self.curvature, self.slope).astype(float)
        self.slope, self.waiting = np.zeros_like(step), 0
        return step
