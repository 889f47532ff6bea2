"""Topics as fading counts of words, with the E-step and the online update that work on them."""

from typing import NamedTuple, Protocol

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, Rows, aligned_zeros, grown, padded
from streamer.kernels.topics import Learning, Reading, Result
from streamer.state import State, Stateful
from streamer.topics.pool import Pool
from streamer.topics.priors import Priors

LEAST_TILT = 1e-9


class Counts(Protocol):
    """What the topics read of a batch."""

    @property
    def indptr(self) -> Ints: ...
    @property
    def words(self) -> Ints: ...
    @property
    def counts(self) -> Floats: ...
    @property
    def n_words(self) -> int: ...


class Bags(NamedTuple):
    """Plain count vectors in CSR form."""

    indptr: Ints
    words: Ints
    counts: Floats
    n_words: int


def rows_of(batch: Counts, start: int, stop: int) -> Bags:
    indptr = batch.indptr[start : stop + 1]
    entries = slice(indptr[0], indptr[-1])
    return Bags(indptr - indptr[0], batch.words[entries], batch.counts[entries], batch.n_words)


class Memory(NamedTuple):
    """Counts fade by a factor of e in `least + share * seen` records, or `most` if fewer."""

    share: float
    least: float
    most: float


class Effort(NamedTuple):
    """An E-step stops once its topic counts move by less than `tolerance` times its length."""

    iterations: int
    tolerance: float


class TopicTable(Stateful):
    """Topic k has `scale * rows[v, k]` counts of word v, so fading them all is one product.

    `infer` and `learn` take these options:
    - `mask`: for each word, whether to read it.
    - `which`: for each record, the row of `priors` to use; else the first.
    - `tilt`: for each record and topic, a factor on that topic's weight.
    """

    saved = ("totals", "scale", "seen", "log_length", "pool")

    def __init__(self, n_topics: int, smoothing: float, memory: Memory, effort: Effort) -> None:
        self.smoothing, self.memory, self.effort = smoothing, memory, effort
        self.rows = aligned_zeros(0, padded(n_topics))
        self.known = np.zeros(0, np.bool_)  # the words that have been learned
        self.n_known = 0  # how many words the smoothing is spread over
        self.totals = np.zeros(n_topics)  # the sums of the rows
        self.scale = 1.0
        self.seen = 0  # records
        self.log_length = 0.0  # the running mean of ln(1 + a record's length)
        self.pool = Pool(padded(n_topics))

    @property
    def n_topics(self) -> int:
        return len(self.totals)

    def infer(
        self,
        batch: Counts,
        priors: Priors,
        result: Result,
        *,
        mask: Flags | None = None,
        which: Ints | None = None,
        tilt: Floats | None = None,
        spread: int = 0,
    ) -> Floats:
        """The E-step. Smoothing covers the known words, or `spread` words if that is more."""
        self.reserve(batch.n_words)
        csr = batch.indptr, batch.words, batch.counts
        return Reading(self, priors, *csr, result, mask, which, tilt, spread).infer()

    def learn(
        self,
        batch: Counts,
        priors: Priors,
        result: Result = Result.NOTHING,
        *,
        mask: Flags | None = None,
        which: Ints | None = None,
        tilt: Floats | None = None,
        n_threads: int = 1,
        flush: bool = False,
        unsupervised: bool = True,
    ) -> Floats:
        """Infer each record, and then learn it.

        Records are pooled into steps, so the outcome does not depend on how a stream is cut into
        batches. `flush` ends with a step on whatever is pooled. If `unsupervised`, the first
        prior learns too, and idle topics are revived.
        """
        self.reserve(batch.n_words)
        csr = batch.indptr, batch.words, batch.counts
        learning = Learning(self, priors, *csr, result, mask, which, tilt)
        return learning.learn(self, n_threads, flush, unsupervised)

    def reserve(self, n_words: int) -> None:
        if n_words > len(self.rows):
            self.rows, self.known = grown(self.rows, n_words), grown(self.known, n_words)

    def widen(self, n_topics: int) -> None:
        """Add empty topics. The pool must be empty."""
        self.rows[:, self.n_topics : n_topics] = 0  # padding gathers dust, which is not saved
        self.totals = np.pad(self.totals, (0, n_topics - self.n_topics))
        if n_topics > self.rows.shape[1]:
            self.pool = Pool(padded(n_topics))
            narrow, self.rows = self.rows, aligned_zeros(len(self.rows), padded(n_topics))
            self.rows[:, : narrow.shape[1]] = narrow

    def forget_words(self, slots: Ints, priors: Priors) -> None:
        slots = np.unique(slots[slots < len(self.rows)])
        if np.isin(self.pool.state()["words"], slots).any():
            self.flush(priors)
        slots = slots[self.known[slots]]
        lost = self.rows[slots, : self.n_topics].sum(axis=0, dtype=np.float64)
        self.totals = np.maximum(self.totals - lost, 0)
        self.rows[slots], self.known[slots] = 0, False
        self.n_known -= len(slots)

    def flush(self, priors: Priors) -> None:
        self.learn(empty_records(0), priors, flush=True)

    def probabilities(self, words: Ints | slice, spread: int = 0) -> Floats:
        """Of these words in each topic, (words, topics)."""
        smoothing = self.smoothing / self.scale
        sizes: Doubles = self.totals + max(self.n_known, spread, 1) * smoothing
        probabilities = self.rows[words, : self.n_topics] + smoothing
        probabilities /= sizes.astype(np.float32)
        return probabilities

    def state(self) -> State:
        words = np.flatnonzero(self.known).astype(np.int32)
        return super().state() | {"words": words, "rows": self.rows[words, : self.n_topics]}

    def restore(self, state: State) -> None:
        self.widen(len(state["totals"]))
        super().restore(state)
        words = state["words"]
        self.reserve(1 + int(max(words.max(initial=-1), state["pool"]["words"].max(initial=-1))))
        self.pool.check(len(self.rows))
        self.rows[words, : self.n_topics], self.known[words] = state["rows"], True
        self.n_known = len(words)


def empty_records(n_records: int) -> Bags:
    return Bags(
        np.zeros(n_records + 1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32), 0
    )


def only(topics: Ints | Rows, n_topics: int) -> Floats:
    """The tilt that gives all of record i to `topics[i]`."""
    tilt = np.full((len(topics), n_topics), LEAST_TILT, np.float32)
    tilt[np.arange(len(topics)), topics] = 1 / LEAST_TILT
    return tilt
