"""The one batch type that crosses every stage of the model."""

import numpy as np
from msgspec import Struct

from streamer.arrays import Floats, Ints, Rows
from streamer.kernels import sparse


class Batch(Struct, frozen=True):
    """Count vectors in CSR form. A row's words are distinct, in any order; a row may be empty."""

    indptr: Ints
    words: Ints  # vocabulary slots, all below n_words
    counts: Floats
    weights: Floats  # damped counts times rarity; unit rows, counting any words left out
    n_words: int
    topics: Floats | None = None  # each row's topic proportions, once they are inferred

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def take(self, rows: Rows) -> "Batch":
        indptr, entries = sparse.take_rows(self.indptr, np.ascontiguousarray(rows, np.intp))
        topics = None if self.topics is None else self.topics[rows]
        words, counts, weights = self.words[entries], self.counts[entries], self.weights[entries]
        return Batch(indptr, words, counts, weights, self.n_words, topics)
