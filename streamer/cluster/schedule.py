"""When the learner publishes its weights."""

import math
import time
from collections.abc import Callable

import numpy as np

from streamer.arrays import Longs, grown
from streamer.cluster.options import ClusterOptions
from streamer.model.model import Model

LEAST_LEAD = 32
LEAD_SHARE = 0.1  # of the records learned: accuracy changes with their logarithm
GATHER_SECONDS = 0.2  # for the other scorers' parcels, once one scorer has had to stop
SOON_SECONDS = 5.0
SOON_SHARE = 0.1  # of the time, spent publishing: among many classes, some always have news
NEWS_SHARE = 0.125  # of a class's labels


class WeightsSchedule:
    """Ask it only while the model has something unpublished."""

    _wanted_at: float
    _records: int
    _tree_version: int
    _classes: int
    _labels: Longs

    def __init__(
        self, options: ClusterOptions, model: Model, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._options, self._ledger, self._clock = options, model.ledger, clock
        self.published()

    def lead(self) -> int | None:
        """How far scorers may go with the weights as they are now; None after the warm-up."""
        records = self._ledger.history.records
        if records >= self._options.warm_up_records:
            return None
        return round(_step(records) / self._options.max_sample_share)

    def due(self, cost_seconds: float, *, wanted: bool) -> bool:
        """`cost_seconds` is what the last weights took. `wanted` says that a scorer is waiting."""
        now, ledger = self._clock(), self._ledger
        if wanted:
            self._wanted_at = min(self._wanted_at, now)
        age, learned = now - self._published_at, ledger.history.records - self._records
        if now - self._wanted_at >= GATHER_SECONDS or age >= self._options.weights_seconds:
            return True
        if self._records < self._options.warm_up_records and learned >= _step(self._records):
            return True
        changed = ledger.tree.version != self._tree_version
        # A new class is mostly told by new words, which only the weights' vocabulary can bring.
        if changed and any(node.discovered for node in ledger.tree.nodes[self._classes :]):
            return True
        if age < max(SOON_SECONDS, cost_seconds / SOON_SHARE):
            return False
        labels = ledger.labelled
        before = grown(self._labels, len(labels))[: len(labels)]
        return changed or bool(np.any(labels > before * (1 + NEWS_SHARE)))

    def published(self) -> None:
        self._published_at, self._wanted_at = self._clock(), math.inf
        self._tree_version, self._classes = self._ledger.tree.version, len(self._ledger.tree)
        self._records, self._labels = self._ledger.history.records, self._ledger.labelled.copy()


def _step(records: int) -> float:
    return max(LEAST_LEAD, records * LEAD_SHARE)
