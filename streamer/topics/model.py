"""A topic model: a table of topics, a prior, and the way that they start."""

from typing import ClassVar

import numpy as np

from streamer.arrays import Flags, Floats, Ints
from streamer.kernels.topics import STEP_RECORDS, Result
from streamer.options import TopicModelName
from streamer.state import Stateful
from streamer.topics.priors import Priors
from streamer.topics.table import Counts, Effort, Memory, TopicTable, only, rows_of

ALPHA = 0.1
SMOOTHING = 0.02
MEMORY = Memory(share=0.5, least=64, most=50_000)
EFFORT = Effort(iterations=8, tolerance=0.125)
SEEDS_PER_TOPIC = 2


class TopicModel(Stateful):
    saved: ClassVar[tuple[str, ...]] = ("table", "priors", "n_seeded")

    def __init__(
        self,
        model: TopicModelName,
        n_topics: int,
        seed: int,
        memory: Memory = MEMORY,
        effort: Effort = EFFORT,
    ) -> None:
        self.table = TopicTable(n_topics, SMOOTHING, memory, effort)
        self.priors = Priors(model, n_topics, ALPHA)
        self.n_topics = n_topics
        seeds = np.random.default_rng(seed).permutation(SEEDS_PER_TOPIC * n_topics) % n_topics
        self._seeds, self.n_seeded = seeds.astype(np.int32), 0

    def infer(
        self, batch: Counts, mask: Flags | None = None, result: Result = Result.PROPORTIONS
    ) -> Floats:
        """Each record's topic proportions, from the words that `mask` allows. No effects."""
        return self.table.infer(batch, self.priors, result, mask=mask)

    def learn(
        self,
        batch: Counts,
        mask: Flags | None = None,
        result: Result = Result.PROPORTIONS,
        n_threads: int = 1,
        which: Ints | None = None,
        tilt: Floats | None = None,
    ) -> Floats:
        """Learn a batch. Returns what was inferred of each record before it was learned."""
        start, n_records, results = 0, len(batch.indptr) - 1, []
        while start < n_records and self.n_seeded < len(self._seeds):
            stop = min(n_records, start + STEP_RECORDS, start + len(self._seeds) - self.n_seeded)
            results.append(self._seed(rows_of(batch, start, stop), mask, result))
            start = stop
        rest = rows_of(batch, start, n_records) if start else batch
        which = None if which is None else which[start:]
        tilt = None if tilt is None else tilt[start:]
        inferred = self.table.learn(
            rest, self.priors, result, mask=mask, which=which, tilt=tilt, n_threads=n_threads
        )
        return np.concatenate([*results, inferred]) if results else inferred

    def forget_words(self, slots: Ints) -> None:
        """These vocabulary slots are about to be given to other words."""
        self.table.forget_words(slots, self.priors)

    def _seed(self, batch: Counts, mask: Flags | None, result: Result) -> Floats:
        """Give each record wholly to one topic. Topics that started equal would stay equal."""
        inferred = self.infer(batch, mask, result)
        filled = self.infer(batch, mask, Result.TOPIC_COUNTS).any(axis=1)
        topics = self._seeds[self.n_seeded + np.cumsum(filled) - filled]
        self.table.learn(batch, self.priors, mask=mask, tilt=only(topics, self.n_topics))
        self.n_seeded += int(filled.sum())
        return inferred
