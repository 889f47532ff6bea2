"""Recent records and what was predicted for them, kept for labels that come late."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, repeat

import numpy as np

from streamer.arrays import Floats, Ints, Longs, grown
from streamer.batch import Batch
from streamer.kernels import packing
from streamer.model.tape import Tape
from streamer.state import State, Stateful

RECORD_BYTES = 180  # beside its words and its id's text: a row, a string and an index entry
CELL_BYTES = 4
SPARE_IDS = 1024  # of forgotten records, so that the list of ids is seldom shifted

# A record's row: where its cells lie, the length of all earlier ids, the class that was predicted,
# its label (-1 until there is one), and the scoreboard's number for that label.
START, STOP, ID_LETTERS, GUESS, LABEL, SERIAL = COLUMNS = range(6)


class RecentRecords(Stateful):
    """Holds `max_records`, or as many as fit in `max_bytes`. Of equal ids, the latest counts.

    A record is known by its number in the stream.
    """

    saved = ("table", "cells", "id_letters", "reused")

    def __init__(self, max_records: int, max_bytes: int) -> None:
        self.max_records = max_records
        self.max_bytes = max_bytes
        self.table = Tape(np.int64, len(COLUMNS))
        self.cells = Tape(np.uint32)
        self.id_letters = 0
        self.reused: Longs = np.zeros(0, np.int64)  # per slot, the first record with its word
        self._ids: list[str] = []  # they end where the table does
        # Filled only when a late label asks, so that a stream without any pays nothing.
        self._numbers: dict[str, int] = {}
        self._indexed = 0

    def __len__(self) -> int:
        return self.table.stop - self.table.start

    def add(
        self, first: int, batch: Batch, ids: list[str], guesses: Ints, labels: Ints, serials: Longs
    ) -> None:
        if not self.max_records:
            return
        table, cells = self.table, self.cells
        if table.stop != first:  # the memory was switched off for a while
            self._drop_before(table.stop)
            self._ids, table.start, table.stop = [], first, first
        room = cells.room(2 * len(batch.words))
        bounds = packing.pack(batch.indptr, batch.words, batch.counts, room) + cells.stop
        letters = np.fromiter(accumulate(map(len, ids), initial=self.id_letters), np.int64)
        columns = bounds[:-1], bounds[1:], letters[:-1], guesses, labels, serials
        table.room(len(ids)).T[:] = columns
        table.stop += len(ids)
        cells.stop, self.id_letters = int(bounds[-1]), int(letters[-1])
        self._ids += ids

    def trim(self) -> None:
        """Call it once the late labels that came among the added records have been looked up."""
        held = range(max(self.table.start, self.table.stop - self.max_records), self.table.stop)
        if held and not self._fits(held.start):
            held = held[bisect_left(held, True, key=self._fits) :]
        if held.start > self.table.start:
            self._drop_before(held.start)

    def numbers(self, ids: Sequence[str], befores: Longs) -> Longs:
        """For each id, its latest record that is numbered below its entry of `befores`, or -1.

        `befores` must never fall, within a call or from one to the next.
        """
        start, stop = int(befores[0]), int(befores[-1])
        earlier = self._latest(ids, start)
        numbers = self._latest(ids, stop) if start < stop else earlier
        for i in (numbers >= befores).nonzero()[0].tolist():  # its id was used again, after it
            between = self._ids_of(start, int(befores[i]))[::-1]
            numbers[i] = befores[i] - 1 - between.index(ids[i]) if ids[i] in between else earlier[i]
        numbers[numbers < np.maximum(self.table.start, befores - self.max_records)] = -1
        return numbers

    def find(self, record_id: str, before: int) -> bool:
        return bool(self.numbers([record_id], np.array([before]))[0] >= 0)

    def outcomes(self, numbers: Longs) -> Longs:
        """Three rows: these records' guesses, labels and serials."""
        return self.table.rows[numbers - self.table.start, GUESS:].T

    def relabel(self, numbers: Longs, labels: Longs, serials: Longs) -> None:
        rows, places = self.table.rows, numbers - self.table.start
        rows[places, LABEL], rows[places, SERIAL] = labels, serials

    def contents(self, numbers: Longs) -> tuple[Ints, Ints, Floats]:
        """Row pointers, words and counts, without the words that have since lost their slots."""
        spans = self.table.rows[numbers - self.table.start, START : STOP + 1] - self.cells.start
        return packing.unpack(self.cells.rows, spans, numbers, self.reused)

    def ids(self, numbers: Longs) -> list[str]:
        return list(map(self._ids.__getitem__, (numbers - self.table.stop).tolist()))

    def forget_words(self, slots: Ints, next_record: int) -> None:
        self.reused = grown(self.reused, int(slots.max()) + 1)
        self.reused[slots] = next_record

    def state(self) -> State:
        return super().state() | {"ids": self._ids_of(self.table.start, self.table.stop)}

    def restore(self, state: State) -> None:
        if self.max_records:
            super().restore(state)
            self._ids = state["ids"]
            self.trim()

    def _fits(self, oldest: int) -> bool:
        row = self.table.rows[oldest - self.table.start].tolist()
        size = RECORD_BYTES * (self.table.stop - oldest) + self.id_letters - row[ID_LETTERS]
        return size + CELL_BYTES * (self.cells.stop - row[START]) <= self.max_bytes

    def _drop_before(self, oldest: int) -> None:
        if dropped := oldest - self.table.start:
            self.cells.start = int(self.table.rows[dropped - 1, STOP])
        self.table.start = oldest
        if (forgotten := len(self._ids) - len(self)) > SPARE_IDS:
            del self._ids[:forgotten]
        if len(self._numbers) > 2 * len(self) + SPARE_IDS:
            self._numbers, self._indexed = {}, 0

    def _latest(self, ids: Sequence[str], before: int) -> Longs:
        start, stop = max(self._indexed, self.table.start), min(before, self.table.stop)
        if start < stop:
            self._numbers.update(zip(self._ids_of(start, stop), range(start, stop), strict=True))
            self._indexed = stop
        return np.fromiter(map(self._numbers.get, ids, repeat(-1)), np.int64, len(ids))

    def _ids_of(self, start: int, stop: int) -> list[str]:
        origin = self.table.stop - len(self._ids)
        return self._ids[start - origin : stop - origin]
