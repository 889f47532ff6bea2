"""Cuts a batch into steps, by position alone. Each step is predicted whole, then learned."""

from bisect import bisect_left, bisect_right
from itertools import compress, repeat
from operator import attrgetter, sub
from typing import NamedTuple

from streamer.records.records import LateLabel, Records

# A step adds one part in this many to what the model has seen.
RECORD_GROWTH, LABEL_GROWTH = 64, 32
MOST_LABELS = 256
FEWEST_RECORDS, MOST_RECORDS = 8, 2048
WATCHFUL_RECORDS = 128
MOST_CELLS = 2**21  # of an array of records by classes


class Step(NamedTuple):
    start: int
    stop: int
    late_labels: list[tuple[int, LateLabel]]  # each after this many of the step's records


def labels_per_step(labels_seen: int) -> int:
    return min(max(labels_seen // LABEL_GROWTH, 1), MOST_LABELS)


def records_per_step(records_seen: int, n_classes: int, watchful: bool) -> int:
    most = WATCHFUL_RECORDS if watchful else MOST_RECORDS
    return min(max(records_seen // RECORD_GROWTH, FEWEST_RECORDS), most, records_at_once(n_classes))


def records_at_once(n_classes: int) -> int:
    return min(MOST_RECORDS, MOST_CELLS // n_classes)


class Steps:
    """True while some of the batch is left."""

    def __init__(self, records: Records) -> None:
        self._size = len(records)
        self._late = records.late_labels
        # For every label, late or not: how many records have been read when it becomes known.
        positions = map(attrgetter("position"), self._late)
        self._late_after = list(map(bisect_left, repeat(records.positions), positions))
        self._own_after = list(compress(range(1, len(records) + 1), records.labels))
        self._after = sorted(self._own_after + self._late_after)
        self._start = self._labels_done = self._late_done = 0

    def __bool__(self) -> bool:
        return self._start < self._size or self._late_done < len(self._late)

    def take(self, most_records: int, most_labels: int) -> Step:
        start, first_late = self._start, self._late_done
        stop = min(start + most_records, self._size)
        allowed = self._labels_done + most_labels
        self._labels_done = bisect_right(self._after, stop)
        if self._labels_done >= allowed:
            self._labels_done, stop = allowed, self._after[allowed - 1]
        self._start = stop
        self._late_done = self._labels_done - bisect_right(self._own_after, stop)
        late = slice(first_late, self._late_done)
        afters = map(sub, self._late_after[late], repeat(start))
        return Step(start, stop, list(zip(afters, self._late[late], strict=True)))
