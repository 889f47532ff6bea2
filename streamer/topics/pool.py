"""Records that have been inferred and wait for the next update of the topics."""

import numpy as np

from streamer.arrays import aligned_zeros, grown
from streamer.kernels import sparse
from streamer.kernels.topics import STEP_RECORDS
from streamer.state import State, Stateful


class Pool(Stateful):
    """The kernel fills and empties it. Only the first `size` records mean anything."""

    def __init__(self, width: int) -> None:
        self.size = 0
        self.indptr = np.zeros(STEP_RECORDS + 1, np.int32)
        self.words = np.zeros(0, np.int32)
        self.counts = np.zeros(0, np.float32)
        self.lengths = np.zeros(STEP_RECORDS, np.float32)
        self.weights = aligned_zeros(STEP_RECORDS, width)
        self.topic_counts = aligned_zeros(STEP_RECORDS, width)

    def reserve(self, n_entries: int) -> None:
        if n_entries > len(self.words):
            self.words, self.counts = grown(self.words, n_entries), grown(self.counts, n_entries)

    def check(self, n_words: int) -> None:
        """The kernel trusts the pool, so one that comes from outside is checked first."""
        used = self.indptr[self.size]
        sparse.check(self.indptr[: self.size + 1], self.words[:used], used, n_words)

    def state(self) -> State:
        used = self.indptr[self.size]
        return {
            "indptr": self.indptr[: self.size + 1],
            "words": self.words[:used],
            "counts": self.counts[:used],
            "lengths": self.lengths[: self.size],
            "weights": self.weights[: self.size],
            "topic_counts": self.topic_counts[: self.size],
        }

    def restore(self, state: State) -> None:
        self.size = len(state["lengths"])
        self.reserve(len(state["words"]))
        for name, values in state.items():
            getattr(self, name)[: len(values)] = values
