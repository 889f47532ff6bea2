"""Classifiers that give each class one distribution over words, estimated from counts."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from streamer.arrays import Doubles, Floats, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.classifier import Classifier
from streamer.classifiers.fading import Fading
from streamer.classifiers.table import WordTable
from streamer.kernels import sparse
from streamer.options import ModelOptions

DENSE_CELLS = 2**21  # words by classes worked on at once


class Multinomial(Classifier):
    saved: ClassVar[tuple[str, ...]] = ("table", "fading")

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        self.table = WordTable()
        self.fading = Fading(options.half_life)

    @abstractmethod
    def word_probabilities(self, words: Ints, n_words: int) -> Doubles:
        """Theta, (classes, words), in a vocabulary of `n_words`."""

    def score(self, batch: Batch) -> Floats:
        words, columns = np.unique(batch.words, return_inverse=True)
        scores = np.zeros((len(batch), len(self.tree)), np.float32)
        stride = max(1, DENSE_CELLS // len(self.tree))
        for start in range(0, len(words), stride):
            theta = self.word_probabilities(words[start : start + stride], batch.n_words)
            entries = np.flatnonzero((columns >= start) & (columns < start + stride))
            scores += sparse.project(
                np.searchsorted(entries, batch.indptr).astype(np.int32),
                (columns[entries] - start).astype(np.int32),
                batch.counts[entries],
                np.ascontiguousarray(np.log(theta).T, np.float32),
            )
        return scores

    def learn(self, batch: Batch, labels: Ints) -> None:
        if (factor := self.fading.advance(len(batch))) < 1:
            self.table.fade(factor)
        self.table.reserve(batch.n_words, len(self.tree))
        self.table.insert(batch.indptr, batch.words, labels.reshape(-1, 1))
        self.table.add(batch.indptr, batch.words, batch.counts, labels)
        self.table.trim()

    def forget_words(self, slots: Ints) -> None:
        self.table.forget_words(slots)


class Flat(Multinomial):
    """Multinomial naive Bayes, which ignores the tree."""

    SMOOTHING = 0.1  # eta, as in Rasiwasia and Vasconcelos 2013

    def word_probabilities(self, words: Ints, n_words: int) -> Doubles:
        totals = self.table.class_totals(len(self.tree)) + n_words * self.SMOOTHING
        return (self.table.counts(words, len(self.tree)) + self.SMOOTHING) / totals[:, None]
