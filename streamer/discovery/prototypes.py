"""What routes records to discovered branches: a few centres for each, with their thresholds."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Flags, Floats, Ints, Rows, aligned_zeros
from streamer.discovery.detector import NONE
from streamer.discovery.space import AXES, Points, padded
from streamer.kernels import sparse
from streamer.state import State, Stateful

MOST_PROTOTYPES = 512
KEPT_AXES = 1024  # of a centre; the rest is mostly noise
FLOOR = 0.25  # of a prototype's cohesion: a record less similar than this is never taken
SOFTNESS = 0.12  # of its cohesion: the excess that multiplies the odds by e

COLUMNS = {
    "classes": np.int32,
    "onsets": np.int64,  # the time from which its records have been arriving
    "cohesion": np.float32,
    "rivalry": np.float32,  # how much a record's fit to a known class counts against it
    "thresholds": np.float32,  # that similarity, less that, must pass
    "background": np.float32,  # the share of all records that it would take without its class
    "taken": np.int64,  # records so far
    "fitted": np.int64,  # records as of its last fit
}


class Match(NamedTuple):
    """For each record, the prototype that comes closest to taking it."""

    prototypes: Ints
    likeness: Floats
    excess: Floats  # positive if it is taken, in units of log odds

    @property
    def owners(self) -> Ints:
        return np.where(self.excess > 0, self.prototypes, np.int32(NONE))


class Prototypes(Stateful):
    saved = (*COLUMNS, "axes", "values")
    classes: np.ndarray
    onsets: np.ndarray
    cohesion: np.ndarray
    rivalry: np.ndarray
    thresholds: np.ndarray
    background: np.ndarray
    taken: np.ndarray
    fitted: np.ndarray

    def __init__(self) -> None:
        vars(self).update({name: np.zeros(0, kind) for name, kind in COLUMNS.items()})
        self.axes = np.zeros((0, KEPT_AXES), np.int16)
        self.values = np.zeros((0, KEPT_AXES), np.float32)
        self._lay_out()

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def first_cohesion(self) -> float:
        """That of a typical group from the stream's first stretch, or 0 if there is none."""
        first = self.cohesion[self.onsets == 0]
        return float(np.median(first)) if len(first) else 0.0

    def classes_of(self, prototypes: Ints) -> Ints:
        """NONE for NONE."""
        return np.append(self.classes, np.int32(NONE))[prototypes]

    def coordinates(self, prototypes: Ints, axes: Ints) -> Floats:
        return self._table[axes, prototypes]

    def similarity(self, points: Points) -> Floats:
        return sparse.project(*points, self._table)[:, : len(self)]

    def match(self, points: Points, fits: Floats, awake: Flags) -> Match:
        if not awake.any():
            nothing = np.zeros(points.size, np.float32)
            return Match(np.full(points.size, NONE, np.int32), nothing, nothing - 99)
        similarity = self.similarity(points)
        excess = np.minimum(
            similarity - fits[:, None] * self.rivalry - self.thresholds,
            similarity - FLOOR * self.cohesion,
        )
        excess[:, ~awake] = -9
        best = (similarity + 10 * np.minimum(excess, 0)).argmax(axis=1)
        rows = np.arange(len(best))
        odds = excess[rows, best] / (SOFTNESS * self.cohesion[best] + 1e-3)
        return Match(best.astype(np.int32), similarity[rows, best], odds)

    def add(self, **columns: float) -> int:
        """A prototype with no centre yet. Columns that are not given start at 0."""
        for name in self.saved:
            column = getattr(self, name)
            row = np.full((1, *column.shape[1:]), columns.get(name, 0), column.dtype)
            setattr(self, name, np.concatenate([column, row]))
        if len(self) > self._table.shape[1]:
            self._lay_out()
        return len(self) - 1

    def place(self, prototypes: Rows, directions: Floats) -> None:
        """Give these prototypes the first columns of `directions` as their centres."""
        columns = prototypes[:, None]
        self._table[self.axes[prototypes], columns] = 0
        centres = np.ascontiguousarray(directions[:, : len(prototypes)].T)
        sizes = np.abs(centres)
        lightest = np.partition(sizes, -KEPT_AXES - 1, axis=1)[:, -KEPT_AXES - 1]
        for prototype, centre, heavy in zip(
            prototypes, centres, sizes > lightest[:, None], strict=True
        ):
            axes = np.flatnonzero(heavy)
            if len(axes):  # ties leave spare places, which repeat the others
                self.axes[prototype] = np.resize(axes, KEPT_AXES)
            self.values[prototype] = centre[self.axes[prototype]]
        self._table[self.axes[prototypes], columns] = self.values[prototypes]

    def keep(self, kept: Flags) -> Ints:
        """Drop the others. Returns each one's new index or NONE, and a last NONE for NONE."""
        for name in self.saved:
            setattr(self, name, getattr(self, name)[kept])
        self._lay_out()
        return np.append(np.where(kept, kept.cumsum() - 1, NONE), NONE).astype(np.int32)

    def restore(self, state: State) -> None:
        super().restore({name: np.array(column) for name, column in state.items()})
        self._lay_out()

    def _lay_out(self) -> None:
        self._table = aligned_zeros(AXES, padded(len(self)))
        self._table[self.axes, np.arange(len(self))[:, None]] = self.values
