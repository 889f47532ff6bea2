"""The daemon's topic model, which also reports on itself."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints
from streamer.kernels import sparse
from streamer.options import TopicModelName
from streamer.state import Stateful
from streamer.topics.model import TopicModel
from streamer.topics.table import Bags, Counts

PROBE_STRIDE = 128  # one record in this many is tested before it is learned
PROBE_MEMORY = 256  # tested records
PROBE_TOKENS = 1024  # a longer record is scaled down to this
SAMPLED_WORDS = 2048  # the earliest, which tend to be frequent


class OnlineTopics(Stateful):
    """`mask` says of each word whether to read it."""

    saved = ("model", "position", "log_loss", "tokens")

    def __init__(self, prior: TopicModelName, n_topics: int, seed: int) -> None:
        self.model = TopicModel(prior, n_topics, seed)
        self.table = self.model.table
        self.position = 0
        self.log_loss = self.tokens = 0.0

    @property
    def perplexity(self) -> float | None:
        """How well half of a recent record's tokens predicted the rest; None before any test."""
        return float(np.exp(self.log_loss / self.tokens)) if self.tokens else None

    def infer(self, batch: Counts, mask: Flags | None = None) -> Floats:
        """Each record's topic proportions. No effects."""
        return self.model.infer(batch, mask)

    def learn(self, batch: Counts, mask: Flags | None = None) -> Floats:
        """Each record's topic proportions, as inferred before it was learned."""
        n_records = len(batch.indptr) - 1
        if self.table.n_known and (first := ~self.position % PROBE_STRIDE) < n_records:
            self._probe(batch, mask, first)
        self.position += n_records
        return self.model.learn(batch, mask)

    def forget_words(self, slots: Ints) -> None:
        """These vocabulary slots are about to be given to other words."""
        self.model.forget_words(slots)

    def shares(self) -> Doubles:
        """Each topic's share of recent tokens."""
        totals = self.table.totals + 1e-100
        return totals / totals.sum()

    def top_words(self, n: int, allowed: Flags) -> list[Ints]:
        """For each topic, up to `n` of the allowed slots, most frequent first."""
        usable = self.table.known[: len(allowed)] & allowed[: len(self.table.known)]
        rows = self.table.rows[: len(usable), : self.table.n_topics]
        # A word with less than the smoothing says nothing of the topic.
        floors = np.full((n, rows.shape[1]), self.table.smoothing / self.table.scale, np.float32)
        # Nor can one below the n-th of any sample be among the first n. Few words are left.
        sample = np.vstack([floors, rows[np.flatnonzero(usable)[:SAMPLED_WORDS]]])
        floor = np.partition(sample, -n, axis=0)[-n]
        slots, topics = np.divmod(np.flatnonzero(rows >= floor), rows.shape[1])
        slots, topics = slots[usable[slots]], topics[usable[slots]]
        order = np.lexsort((-rows[slots, topics], topics))
        starts = np.searchsorted(topics[order], np.arange(1, self.table.n_topics))
        return [words[:n] for words in np.split(slots[order].astype(np.int32), starts)]

    def _probe(self, batch: Counts, mask: Flags | None, first: int) -> None:
        """Document completion, over the words that the topics know."""
        rows = np.arange(first, len(batch.indptr) - 1, PROBE_STRIDE)
        indptr, entries = sparse.take_rows(batch.indptr, rows)
        words, owners = batch.words[entries], np.repeat(np.arange(len(rows)), np.diff(indptr))
        self.table.reserve(batch.n_words)
        usable = self.table.known[words] if mask is None else self.table.known[words] & mask[words]
        counts = batch.counts[entries].astype(np.float64) * usable
        lengths = np.bincount(owners, counts, len(rows))
        counts *= (PROBE_TOKENS / np.maximum(lengths, PROBE_TOKENS))[owners]
        whole = counts.astype(np.int64)
        shown = np.random.default_rng(self.position).binomial(whole, 0.5) + (counts - whole) / 2
        half = Bags(indptr, words, shown.astype(np.float32), batch.n_words)
        chances = np.einsum("ik,ik->i", self.infer(half)[owners], self.table.probabilities(words))
        fade = np.exp(-np.count_nonzero(lengths) / PROBE_MEMORY)
        self.log_loss = float(fade * self.log_loss - (counts - shown) @ np.log(chances))
        self.tokens = float(fade * self.tokens + (counts - shown).sum())
