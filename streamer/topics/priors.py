"""Priors over a record's topic proportions, learned online."""

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.kernels import topics as kernel
from streamer.options import TopicModelName
from streamer.state import Stateful

KINDS = {
    "lda": kernel.Kind.DIRICHLET,
    "lgda": kernel.Kind.GENERALIZED_DIRICHLET,
    "lbla": kernel.Kind.BETA_LIOUVILLE,
}


class Priors(Stateful):
    """One or more priors of one family, a row each. All start as a symmetric Dirichlet.

    A prior keeps a running mean of the statistics of the records that it is taught. Once it has
    seen `warm_up` records, it follows that mean by Newton steps.
    """

    saved = ("parameters", "statistics", "seen")

    def __init__(self, model: TopicModelName, n_topics: int, alpha: float, warm_up: int) -> None:
        self.kind, self.n_topics, self.warm_up = KINDS[model], n_topics, warm_up
        self._start = kernel.as_dirichlet(self.kind, np.full(n_topics, alpha, np.float32))
        self.parameters = self.statistics = np.empty((0, len(self._start)))
        self.seen = np.empty(0, np.int64)
        self.ensure(1)

    def __len__(self) -> int:
        return len(self.seen)

    def ensure(self, n_priors: int) -> None:
        if (missing := n_priors - len(self)) > 0:
            statistics = kernel.statistics(self.kind, self.n_topics, self._start)
            self.parameters = np.vstack([self.parameters, *[self._start] * missing])
            self.statistics = np.vstack([self.statistics, *[statistics] * missing])
            self.seen = np.concatenate([self.seen, np.zeros(missing, np.int64)])

    def learn(self, topic_counts: Floats, which: Ints) -> None:
        """Teach prior `which[i]` the topic counts of record i. Empty records teach nothing."""
        rows = topic_counts.any(axis=1)
        kernel.observe(self, topic_counts[rows], which[rows])
