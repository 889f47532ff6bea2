"""Classifiers whose classes share one set of topics, learned from the labelled records."""

from typing import ClassVar

from streamer.arrays import Floats, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.classifier import Classifier
from streamer.classifiers.topical.parts import (
    EFFORT,
    LIGHT_SMOOTHING,
    Softmax,
    class_bounds,
    lessons,
    memory_for,
)
from streamer.kernels.topics import Result
from streamer.options import ModelOptions
from streamer.topics.model import TopicModel


class SharedTopics(Classifier):
    saved: ClassVar[tuple[str, ...]] = ("topics",)

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        self.topics = TopicModel(
            options.model, options.topics, options.seed, memory_for(options), EFFORT
        )

    def forget_words(self, slots: Ints) -> None:
        self.topics.forget_words(slots)


class CLDA(SharedTopics):
    """Each class has its own prior over the topics, and scores a record by its ELBO."""

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        self.topics.table.smoothing = LIGHT_SMOOTHING

    def score(self, batch: Batch) -> Floats:
        return class_bounds(self.topics.table, self.topics.priors, batch, len(self.tree))

    def learn(self, batch: Batch, labels: Ints) -> None:
        self.topics.priors.ensure(len(self.tree))
        for records, classes in lessons(batch, labels):
            counts = self.topics.learn(records, result=Result.TOPIC_COUNTS, which=classes)
            self.topics.priors.learn(counts, classes)


class SLDA(SharedTopics):
    """A softmax of the record's topic frequencies, whose label pulls on the topics in turn."""

    saved = ("topics", "softmax")

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        self.softmax = Softmax()

    def score(self, batch: Batch) -> Floats:
        counts = self.topics.infer(batch, result=Result.TOPIC_COUNTS)
        return self.softmax.score(counts, len(self.tree))

    def learn(self, batch: Batch, labels: Ints) -> None:
        for records, classes in lessons(batch, labels):
            counts = self.topics.infer(records, result=Result.TOPIC_COUNTS)
            tilt = self.softmax.tilt(counts, classes, len(self.tree))
            self.topics.learn(records, result=Result.NOTHING, tilt=tilt)
            self.softmax.learn(counts, classes, len(self.tree))
