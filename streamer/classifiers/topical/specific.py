"""Classifiers that give each class a topic model of its own."""

from abc import abstractmethod

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.classifier import Classifier
from streamer.classifiers.topical.parts import EFFORT, LIGHT_SMOOTHING, memory_for
from streamer.kernels import sparse
from streamer.kernels.topics import Result
from streamer.options import ModelOptions
from streamer.state import State
from streamer.topics.model import TopicModel
from streamer.topics.table import Bags, empty_records

TOPICS_PER_CLASS = 16  # or the `topics` setting, if that is lower
WORDS_PER_CLASS = 16_384  # past this, a class's rarest words make room
UNSEEN = 0  # the row of every word that a class has not met; it stays empty
VACANT = -1


class ClassTopics(TopicModel):
    """Has rows only for the words of its class, so that memory is not classes times words."""

    saved = (*TopicModel.saved, "slots")

    def __init__(self, options: ModelOptions) -> None:
        n_topics = min(options.topics, TOPICS_PER_CLASS)
        super().__init__(options.model, n_topics, options.seed, memory_for(options), EFFORT)
        self.table.smoothing = LIGHT_SMOOTHING
        self.slots = np.full(1, VACANT, np.int32)  # of each row

    def rows(self, slots: Ints, n_words: int) -> Ints:
        rows = np.full(n_words + 1, UNSEEN, np.int32)  # the last place takes what is not asked for
        rows[np.minimum(self.slots, n_words)] = np.arange(len(self.slots))
        return rows[slots]

    def in_rows(self, batch: Batch) -> Bags:
        rows = self.rows(batch.words, batch.n_words)
        return Bags(batch.indptr, rows, batch.counts, len(self.slots))

    def teach(self, batch: Batch) -> None:
        self._admit(batch)
        mask = self.slots != VACANT
        self.learn(self.in_rows(batch), mask, Result.NOTHING)

    def forget_slots(self, slots: Ints) -> None:
        self._vacate(np.flatnonzero(np.isin(self.slots, slots)).astype(np.int32))

    def _admit(self, batch: Batch) -> None:
        rows = self.rows(batch.words, batch.n_words)
        new = np.unique(batch.words[rows == UNSEEN])
        excess = np.count_nonzero(self.slots != VACANT) + len(new) - WORDS_PER_CLASS
        if excess > 0:
            self.table.flush(self.priors)
            sizes = self.table.rows[: len(self.slots)].sum(axis=1)
            idle = np.setdiff1d(np.flatnonzero(self.slots != VACANT), rows).astype(np.int32)
            rarest = np.argsort(sizes[idle], kind="stable")[: excess + WORDS_PER_CLASS // 4]
            self._vacate(idle[rarest])
        vacant = 1 + np.flatnonzero(self.slots[1:] == VACANT)[: len(new)]
        self.slots[vacant] = new[: len(vacant)]
        self.slots = np.concatenate([self.slots, new[len(vacant) :]])[: 1 + WORDS_PER_CLASS]

    def _vacate(self, rows: Ints) -> None:
        self.forget_words(rows)
        self.slots[rows] = VACANT


class ClassSpecific(Classifier):
    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        self.models: dict[int, ClassTopics] = {}

    @abstractmethod
    def score_class(self, model: ClassTopics, batch: Batch) -> Floats:
        """The smoothing is spread over the whole vocabulary, or classes would not compare."""

    def score(self, batch: Batch) -> Floats:
        scores = np.zeros((len(batch), len(self.tree)), np.float32)
        for class_id, model in self.models.items():
            scores[:, class_id] = self.score_class(model, batch)[:, 0]
        return scores

    def learn(self, batch: Batch, labels: Ints) -> None:
        for class_id in np.unique(labels).tolist():
            if class_id not in self.models:
                self.models[class_id] = ClassTopics(self.options)
            self.models[class_id].teach(batch.take(np.flatnonzero(labels == class_id)))

    def forget_words(self, slots: Ints) -> None:
        for model in self.models.values():
            model.forget_slots(slots)

    def state(self) -> State:
        return {"classes": list(self.models), "models": [m.state() for m in self.models.values()]}

    def restore(self, state: State) -> None:
        for class_id, saved in zip(state["classes"], state["models"], strict=True):
            self.models[class_id] = ClassTopics(self.options)
            self.models[class_id].restore(saved)


class PerClass(ClassSpecific):
    """The thesis's likelihood 4.22: words are drawn from the class's average topic."""

    def score_class(self, model: ClassTopics, batch: Batch) -> Floats:
        records = model.in_rows(batch)
        model.table.reserve(records.n_words)
        used = np.flatnonzero(np.bincount(records.words)).astype(np.int32)
        logs = np.zeros((records.n_words, 1), np.float32)
        mean = model.infer(empty_records(1))
        logs[used] = np.log(model.table.probabilities(used, spread=batch.n_words) @ mean.T)
        return sparse.project(records.indptr, records.words, records.counts, logs)


class CssLDA(ClassSpecific):
    """Scores a record by its ELBO under each class's model."""

    def score_class(self, model: ClassTopics, batch: Batch) -> Floats:
        records = model.in_rows(batch)
        return model.table.infer(records, model.priors, Result.BOUND, spread=batch.n_words)
