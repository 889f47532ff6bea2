"""Each class's usual mix of topics, through which unlabelled records help to classify."""

import numpy as np

from streamer.arrays import Doubles, Floats, Ints, grown
from streamer.classifiers.newton import due
from streamer.kernels import sparse
from streamer.state import State, Stateful

# Topics keep changing their meaning, so profiles forget sooner than words do.
HALF_LIFE_LABELS = 1000
HALF_LIFE_PER_CLASS = 10
DOUBT = 0.5  # records' worth of the overall mean in each class's profile
SHRINKAGE = 0.1  # of the mean variance, added to each topic's


class TopicProfiles(Stateful):
    """A Gaussian discriminant on the roots of topic proportions, with one variance per topic."""

    saved = ("sums", "sizes", "squares", "waiting_topics", "waiting_labels")

    def __init__(self, n_topics: int, half_life: int) -> None:
        self.half_life = half_life
        self.sums: Floats = np.zeros((0, n_topics), np.float32)  # by class
        self.sizes: Floats = np.zeros(0, np.float32)
        self.squares: Doubles = np.zeros(n_topics)  # over all classes
        self.waiting_topics: Floats = np.zeros((0, n_topics), np.float32)
        self.waiting_labels: Ints = np.zeros(0, np.int32)
        self._slopes, self._offsets = self.sums, self.sizes

    def score(self, topics: Floats) -> Floats:
        """(records, classes), for the classes up to the highest that has been learned."""
        scores = np.sqrt(topics) @ self._slopes.T
        scores += self._offsets
        return scores

    def score_some(self, topics: Floats, columns: Ints) -> Floats:
        """Each record's scores for its own row of classes, all of which have been learned."""
        slopes = self._slopes.take(columns, axis=0, mode="clip")
        offsets = self._offsets.take(columns, mode="clip")
        return np.einsum("rck,rk->rc", slopes, np.sqrt(topics)) + offsets

    def learn(self, topics: Floats, labels: Ints, urgent: bool) -> None:
        """A few records may wait for more, unless they are urgent, as a class's first must be."""
        topics = self.waiting_topics = np.concatenate([self.waiting_topics, topics])
        labels = self.waiting_labels = np.concatenate([self.waiting_labels, labels])
        if urgent or due(len(labels), float(self.sizes.sum())):
            self._absorb(topics, labels)
            self.waiting_topics, self.waiting_labels = topics[:0], labels[:0]

    def restore(self, state: State) -> None:
        super().restore(state)
        if len(self.sizes):
            self._discriminate()

    def _absorb(self, topics: Floats, labels: Ints) -> None:
        n_classes = max(len(self.sizes), int(labels.max()) + 1)
        memory = min(self.half_life, max(HALF_LIFE_LABELS, HALF_LIFE_PER_CLASS * n_classes))
        fade = 0.5 ** (len(labels) / memory)
        # A class that has faded to nothing is held there, clear of the slow subnormal numbers.
        fades = np.where(self.sizes > 1e-6, np.float32(fade), np.float32(1))
        self.sums = grown(self.sums * fades[:, None], n_classes)[:n_classes]
        self.sizes = grown(self.sizes * fades, n_classes)[:n_classes]
        arrivals = np.bincount(labels, minlength=n_classes)
        by_class = np.append(0, arrivals.cumsum()), labels.argsort(kind="stable")
        indptr, records = (part.astype(np.int32) for part in by_class)
        ones = np.ones(len(labels), np.float32)
        self.sums += sparse.project(indptr, records, ones, np.sqrt(topics))
        self.sizes += arrivals
        self.squares = self.squares * fade + topics.sum(axis=0)
        self._discriminate()

    def _discriminate(self) -> None:
        total = self.sizes.sum()
        centre = self.sums.sum(axis=0) / total
        shifts = (self.sums - self.sizes[:, None] * centre) / (self.sizes + DOUBT)[:, None]
        within = np.maximum((self.squares - self.sizes @ shifts**2) / total - centre**2, 0)
        variances = within + (SHRINKAGE * within.sum() + 1e-3) / len(within)
        self._slopes = shifts / variances.astype(np.float32)
        self._offsets = -np.einsum("ck,ck->c", self._slopes, centre + shifts / 2)
