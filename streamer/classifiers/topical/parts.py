"""What the topic-based classifiers share."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from streamer.arrays import Floats, Ints, grown
from streamer.batch import Batch
from streamer.kernels.topics import Result
from streamer.options import ModelOptions
from streamer.state import Stateful
from streamer.topics.model import MEMORY
from streamer.topics.priors import Priors
from streamer.topics.table import Bags, Effort, Memory, TopicTable, empty_records, rows_of

EFFORT = Effort(iterations=16, tolerance=0.04)  # scores need more than the topics alone do
LIGHT_SMOOTHING = 0.004  # with more, a small topic wins a record for its unknown words alone
LESSON_RECORDS = 32  # a batch is learned in pieces, so that each profits from those before it
SHORTLIST = 16  # classes that get an E-step of their own


def memory_for(options: ModelOptions) -> Memory:
    return MEMORY._replace(most=options.half_life / math.log(2))


def lessons(batch: Batch, labels: Ints) -> Iterator[tuple[Bags, Ints]]:
    for start in range(0, len(batch), LESSON_RECORDS):
        stop = start + LESSON_RECORDS
        yield rows_of(batch, start, stop), labels[start:stop]


def class_bounds(table: TopicTable, priors: Priors, batch: Batch, n_classes: int) -> Floats:
    """Each record's ELBO under each class's prior. Prior 0, the root's, is for all classes.

    Classes are first ranked by one E-step under that prior. Past the shortlist, they keep their
    distance in that ranking behind the worst of the shortlist.
    """
    scores = np.zeros((len(batch), n_classes), np.float32)
    taught = (1 + np.flatnonzero(priors.seen[1:])).astype(np.int32)
    if not len(taught):
        return scores
    means = table.infer(empty_records(len(taught)), priors, Result.PROPORTIONS, which=taught)
    rough = table.infer(batch, priors, Result.TOPIC_COUNTS) @ np.log(means + 1e-30).T
    ranks = np.argsort(-rough, axis=1, kind="stable")[:, :SHORTLIST]
    bounds = np.empty(ranks.shape, np.float32)
    for place, which in enumerate(taught[ranks.T]):
        bounds[:, place] = table.infer(batch, priors, Result.BOUND, which=which.copy())[:, 0]
    rough += bounds.min(axis=1, keepdims=True) - np.take_along_axis(rough, ranks[:, -1:], axis=1)
    np.put_along_axis(rough, ranks, bounds, axis=1)
    scores[:, taught] = rough
    return scores


class Softmax(Stateful):
    """sLDA's label model: a softmax of a record's topic frequencies, learned by AdaGrad."""

    saved = ("weights", "squares")
    RATE = 3.0
    PENALTY = 1e-4

    def __init__(self) -> None:
        self.weights = np.zeros((0, 0), np.float32)  # (classes, topics)
        self.squares = np.zeros((0, 0), np.float32)

    def score(self, topic_counts: Floats, n_classes: int) -> Floats:
        return frequencies(topic_counts) @ self._used(n_classes, topic_counts.shape[1]).T

    def tilt(self, topic_counts: Floats, labels: Ints, n_classes: int) -> Floats:
        """The label's pull on each topic's weight, to first order in 1 / length."""
        weights = self._used(n_classes, topic_counts.shape[1])
        pull = self._errors(topic_counts, labels, n_classes) @ weights
        lengths = np.maximum(topic_counts.sum(axis=1, keepdims=True), 1)
        return np.exp(np.clip(pull / lengths, -5, 5))

    def learn(self, topic_counts: Floats, labels: Ints, n_classes: int) -> None:
        shape = n_classes, topic_counts.shape[1]
        self.weights, self.squares = grown(self.weights, *shape), grown(self.squares, *shape)
        weights, squares = self._used(*shape), self.squares[: shape[0], : shape[1]]
        errors, inputs = self._errors(topic_counts, labels, n_classes), frequencies(topic_counts)
        # Squares are summed by record, so that the size of a lesson hardly matters.
        squares += (errors**2).T @ inputs**2
        gradient = errors.T @ inputs - self.PENALTY * len(labels) / n_classes * weights
        weights += self.RATE * gradient / np.sqrt(squares + 1e-2)

    def _used(self, n_classes: int, n_topics: int) -> Floats:
        return grown(self.weights, n_classes, n_topics)[:n_classes, :n_topics]

    def _errors(self, topic_counts: Floats, labels: Ints, n_classes: int) -> Floats:
        errors = -softmax(self.score(topic_counts, n_classes), axis=1)
        errors[np.arange(len(labels)), labels] += 1
        return errors


def frequencies(topic_counts: Floats) -> Floats:
    return topic_counts / np.maximum(topic_counts.sum(axis=1, keepdims=True), np.float32(1e-20))
