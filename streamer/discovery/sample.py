"""The records that discovery remembers: all the latest ones, and ever fewer of the older."""

from typing import Any

import numpy as np

from streamer.arrays import Doubles, Flags, Ints, Longs, Rows, grown
from streamer.batch import Batch
from streamer.discovery.detector import NONE
from streamer.discovery.space import Points
from streamer.kernels import groups
from streamer.state import State, Stateful

MOST_RECORDS = 16_384
MOST_ENTRIES = 3 * 2**19  # distinct words, over all those records
LONGEST_RECORD = 1024  # a longer one is remembered by its heaviest words
KEPT_SHARE = 0.7  # of either limit, after thinning
AGEING = 1.5  # a record's chance to be kept falls with this power of its age
ANCHORS = 4096  # labelled records kept whatever their age, shared between the classes
MOST_ANCHORS_PER_CLASS = 256

BY_RECORD = {
    "times": np.int64,  # how many records came before it
    "labels": np.int32,
    "homes": np.int32,  # its label, or else the group of the first stretch that it helped to form
    "guesses": np.int32,  # the classifier's
    "certainty": np.float32,
    "settled": np.bool_,  # counts as old whatever its time, so it never speaks for a new class
    "cells": np.int32,  # the known class's centre that it fits best
    "fits": np.float32,  # and how well
    "owners": np.int32,  # the prototype that takes it, or NONE
    "likeness": np.float32,  # and its similarity to that, or 0
    "ids": object,
    "excerpts": object,
}
BY_ENTRY = {"words": np.int32, "counts": np.float32, "axes": np.int32, "values": np.float32}
COLUMNS = BY_RECORD | BY_ENTRY | {"indptr": np.int32}
TEXTS = ("ids", "excerpts")


class Sample(Stateful):
    """Rows are in order of arrival. Each column is an attribute, valid until the rows change.

    What is kept depends on age and chance, never on content, so in a steady stream any group of
    similar records is spread over the rows like any other.
    """

    def __init__(self) -> None:
        self._room: dict[str, Any] = {name: np.zeros(1, kind) for name, kind in COLUMNS.items()}
        self._resize(0)

    def __len__(self) -> int:
        return self._size

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in COLUMNS:
            raise AttributeError(name)
        return self._room[name][
            : self._used if name in BY_ENTRY else self._size + (name == "indptr")
        ]

    @property
    def points(self) -> Points:
        return Points(self.indptr, self.axes, self.values)

    def add(self, batch: Batch, points: Points, **columns: Any) -> None:
        """`columns` gives a value, or one per record, for each of BY_RECORD."""
        indptr = batch.indptr
        entries = {"words": batch.words, "counts": batch.counts}
        entries |= {"axes": points.axes, "values": points.values}
        if len(batch.words) > LONGEST_RECORD and np.diff(indptr).max() > LONGEST_RECORD:
            indptr, kept = _shortened(points)
            entries = {name: column[kept] for name, column in entries.items()}
        rows, used = self._size, self._used
        self._put({"indptr": indptr[1:] + used}, rows + 1, rows + len(indptr))
        self._put(columns, rows, rows + len(batch))
        self._put(entries, used, used + indptr[-1])
        self._resize(rows + len(batch))

    def thin(self, now: int) -> None:
        """Make room, if either limit has been passed."""
        if len(self) <= MOST_RECORDS and len(self.words) <= MOST_ENTRIES:
            return
        anchors = self._anchors()
        lengths, claims = (
            np.diff(self.indptr),
            _lots(self.times) * (now + 1.0 - self.times) ** AGEING,
        )
        order = np.argsort(claims)
        others = np.ones(len(self), np.bool_)
        others[anchors] = False
        rows, entries = others[order].cumsum(), (lengths * others)[order].cumsum()
        fitting = rows <= KEPT_SHARE * MOST_RECORDS - len(anchors)
        fitting &= entries <= KEPT_SHARE * MOST_ENTRIES - lengths[anchors].sum()
        kept = claims < claims[order[min(fitting.sum(), len(self) - 1)]]
        self.settled[anchors[~kept[anchors]]] = True
        kept[anchors] = True
        self._keep(kept)

    def forget_words(self, gone: Flags) -> None:
        self.counts[gone[self.words]] = 0

    def refold(self, fresh: Points) -> Points:
        """Rows of unit length: `fresh`, with each forgotten word keeping the share that it had.

        Without those words, old records would seem unlike new ones once the words came back.
        """
        forgotten = self.counts == 0
        if not forgotten.any():
            return fresh
        lengths, squares = np.diff(self.indptr), self.values**2
        rows = np.repeat(np.arange(len(self)), lengths)
        whole = np.bincount(rows, squares, len(self)).clip(1e-20)
        kept = 1 - np.bincount(rows, squares * forgotten, len(self)) / whole
        scales = np.sqrt([1 / whole, kept.clip(0)]).astype(np.float32).repeat(lengths, axis=1)
        values = np.where(forgotten, self.values * scales[0], fresh.values * scales[1])
        return Points(self.indptr, self.axes, values)

    def state(self) -> State:
        state = {name: getattr(self, name) for name in self._room}
        return state | {name: state[name].tolist() for name in TEXTS}

    def restore(self, state: State) -> None:
        self._room = {name: state[name] for name in self._room}
        self._room |= {name: np.array(state[name], object) for name in TEXTS}
        self._resize(len(state["times"]))

    def _anchors(self) -> Rows:
        """The latest few records of each class, which vouch for it when labels are scarce."""
        rows = np.flatnonzero(self.homes != NONE)
        rows = rows[np.argsort(self.homes[rows] * np.int64(len(self)) + rows)]
        homes = self.homes[rows]
        later = np.searchsorted(homes, homes, side="right") - np.arange(len(rows)) - 1
        order = np.argsort(later * len(self) - rows)
        rows = rows[order[later[order] < MOST_ANCHORS_PER_CLASS][:ANCHORS]]
        lengths = self.indptr[rows + 1] - self.indptr[rows]
        return rows[lengths.cumsum() <= MOST_ENTRIES // 4]

    def _keep(self, kept: Flags) -> None:
        rows = np.flatnonzero(kept)
        indptr = np.append(0, np.diff(self.indptr)[rows].cumsum())
        self._put({name: getattr(self, name)[rows] for name in BY_RECORD}, 0, len(rows))
        for name in BY_ENTRY:
            groups.close_up(self.indptr, rows, getattr(self, name).view(np.int32))
        self._put({"indptr": indptr}, 0, len(indptr))
        self._resize(len(rows))

    def _resize(self, rows: int) -> None:
        self._size, self._used = rows, int(self._room["indptr"][rows])

    def _put(self, columns: dict[str, Any], start: int, stop: int) -> None:
        for name, values in columns.items():
            room = self._room[name]
            if len(room) < stop:
                room = np.resize(room, 2 * stop) if name in TEXTS else grown(room, 2 * stop)
                self._room[name] = room
            room[start:stop] = values


def _lots(times: Longs) -> Doubles:
    """A random number from 0 to 1 for each time, the same whenever it is drawn."""
    bits = times.astype(np.uint64) + np.uint64(1)
    for _ in range(3):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return bits / 2.0**64


def _shortened(points: Points) -> tuple[Ints, Flags]:
    lengths = np.diff(points.indptr)
    kept = np.ones(len(points.axes), np.bool_)
    for row in np.flatnonzero(lengths > LONGEST_RECORD):
        start, stop = points.indptr[row : row + 2]
        lightest = np.argsort(np.abs(points.values[start:stop]), kind="stable")[:-LONGEST_RECORD]
        kept[start + lightest] = False
    return np.append(0, lengths.clip(max=LONGEST_RECORD).cumsum()).astype(np.int32), kept
