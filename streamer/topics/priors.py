"""Priors over a record's topic proportions, learned online."""

import numpy as np

from streamer.arrays import Doubles, Floats, Ints
from streamer.kernels import topics as kernel
from streamer.options import TopicModelName
from streamer.state import Stateful


class Priors(Stateful):
    """One or more priors of one family, a row each. All start as a symmetric Dirichlet.

    A prior keeps a running mean of the statistics of the records that it is taught. It follows
    that mean by Newton steps.
    """

    saved = ("parameters", "statistics", "seen")

    def __init__(self, model: TopicModelName, n_topics: int, alpha: float) -> None:
        self.kind, self.n_topics, self.alpha = kernel.KINDS[model], n_topics, alpha
        self.parameters, self.statistics = self._as_dirichlet(np.full((1, n_topics), alpha))
        self.seen = np.zeros(1, np.int64)

    def ensure(self, n_priors: int) -> None:
        if (missing := n_priors - len(self.seen)) > 0:
            fresh = self._as_dirichlet(np.full((missing, self.n_topics), self.alpha))
            self.parameters = np.vstack([self.parameters, fresh[0]])
            self.statistics = np.vstack([self.statistics, fresh[1]])
            self.seen = np.pad(self.seen, (0, missing))

    def widen(self, n_topics: int) -> None:
        """Add topics. Each prior restarts as the Dirichlet that keeps its topics' own edges."""
        alphas = np.full((len(self.seen), n_topics), self.alpha)
        alphas[:, : self.n_topics] = self.parameters[:, kernel.leaf_edges(self.kind, self.n_topics)]
        self.n_topics = n_topics
        self.parameters, self.statistics = self._as_dirichlet(alphas)

    def learn(self, topic_counts: Floats, which: Ints) -> None:
        """Teach prior `which[i]` the topic counts of record i. Empty records teach nothing."""
        rows = topic_counts.any(axis=1)
        kernel.observe(self, topic_counts[rows], which[rows])

    def _as_dirichlet(self, alphas: Doubles) -> tuple[Doubles, Doubles]:
        rows = [kernel.as_dirichlet(self.kind, alpha) for alpha in alphas.astype(np.float32)]
        statistics = [kernel.statistics(self.kind, self.n_topics, row) for row in rows]
        return np.array(rows), np.array(statistics)
