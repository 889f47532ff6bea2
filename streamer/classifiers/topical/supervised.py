"""Topic-supervised classifiers: each taught class has one topic, the counts of its words."""

from typing import ClassVar

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.classifier import Classifier
from streamer.classifiers.topical.parts import EFFORT, Softmax, class_bounds, lessons, memory_for
from streamer.kernels.topics import Result
from streamer.options import ModelOptions
from streamer.state import State
from streamer.topics.model import ALPHA
from streamer.topics.priors import Priors
from streamer.topics.table import Bags, Memory, TopicTable, only

SMOOTHING = 0.1
LEAST_TOPICS = 2
WARM_UP = 32  # records for each topic, before the shared prior is fitted


class TsLDA(Classifier):
    """Scores a class by its topic's share of the record."""

    saved: ClassVar[tuple[str, ...]] = ("classes", "table", "priors")

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        records = memory_for(options).most
        self.classes = np.zeros(0, np.int32)  # of each topic
        self.table = TopicTable(LEAST_TOPICS, SMOOTHING, Memory(0, records, records), EFFORT)
        self.priors = Priors(options.model, LEAST_TOPICS, ALPHA)

    def score(self, batch: Batch) -> Floats:
        scores = np.zeros((len(batch), len(self.tree)), np.float32)
        shares = self.table.infer(batch, self.priors, Result.PROPORTIONS)
        scores[:, self.classes] = np.log(shares[:, : len(self.classes)] + 1e-30)
        return scores

    def learn(self, batch: Batch, labels: Ints) -> None:
        for records, classes in lessons(batch, labels):
            self._add_topics(classes)
            # Before the words are counted: afterwards a record would fit its class too well.
            self._learn_rest(records, classes)
            tilt = only((classes[:, None] == self.classes).argmax(axis=1), self.table.n_topics)
            self.table.learn(records, self.priors, tilt=tilt, flush=True, unsupervised=False)

    def forget_words(self, slots: Ints) -> None:
        self.table.forget_words(slots, self.priors)

    def restore(self, state: State) -> None:
        super().restore(state)
        self.priors.n_topics = self.table.n_topics

    def _learn_rest(self, records: Bags, classes: Ints) -> None:
        counts = self.table.infer(records, self.priors, Result.TOPIC_COUNTS)
        self._learn_counts(counts, classes)

    def _learn_counts(self, counts: Floats, classes: Ints) -> None:
        if self.table.seen > WARM_UP * self.table.n_topics:
            self.priors.learn(counts, np.zeros_like(classes))

    def _add_topics(self, classes: Ints) -> None:
        self.classes = np.concatenate([self.classes, np.setdiff1d(classes, self.classes)])
        if len(self.classes) > self.table.n_topics:
            self.table.widen(len(self.classes))
            self.priors.widen(len(self.classes))


class TsCLDA(TsLDA):
    """Each class also has its own prior over the topics, and scores a record by its ELBO."""

    def score(self, batch: Batch) -> Floats:
        return class_bounds(self.table, self.priors, batch, len(self.tree))

    def _learn_rest(self, records: Bags, classes: Ints) -> None:
        self.priors.ensure(len(self.tree))
        counts = self.table.infer(records, self.priors, Result.TOPIC_COUNTS, which=classes)
        self.priors.learn(counts, classes)


class TsSLDA(TsLDA):
    """A softmax of the record's topic frequencies."""

    saved = (*TsLDA.saved, "softmax")

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        self.softmax = Softmax()

    def score(self, batch: Batch) -> Floats:
        counts = self.table.infer(batch, self.priors, Result.TOPIC_COUNTS)
        return self.softmax.score(counts, len(self.tree))

    def _learn_counts(self, counts: Floats, classes: Ints) -> None:
        super()._learn_counts(counts, classes)
        self.softmax.learn(counts, classes, len(self.tree))
