"""What routes records to discovered branches: a few centres for each, with their thresholds."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Flags, Floats, Ints, Rows, aligned_zeros, padded
from streamer.discovery.detector import NONE
from streamer.discovery.sample import Sample
from streamer.discovery.space import AXES, Points
from streamer.kernels import groups, sparse
from streamer.state import State, Stateful

MOST_PROTOTYPES = 512
KEPT_AXES = 1024  # of a centre; the rest is mostly noise
RIVALRY = 0.6  # how much a record's fit to a known class counts against a newer one
CORE = 0.5  # of a prototype's cohesion: a record less similar than this is only loosely its own
SOFTNESS = 0.12  # of its cohesion: the excess that multiplies the odds by e

COLUMNS = {
    "classes": np.int32,
    "onsets": np.int64,  # when its records began to arrive; 0 for a group of the first stretch
    "cohesion": np.float32,
    "floors": np.float32,  # that a record's similarity must pass
    "thresholds": np.float32,  # and that it must still pass, less RIVALRY times the record's fit
    "background": np.float32,  # the share of all records that it would take without its class
    "taken": np.int64,  # records so far
    "fitted": np.int64,  # records as of its last fit
}


class Match(NamedTuple):
    """For each record, the prototype that comes closest to taking it."""

    classes: Ints  # its branch, or NONE if no prototype is awake
    shares: Floats  # the probability that the record is that branch's
    owners: Ints  # the prototype if it does take the record, else NONE
    likeness: Floats  # the record's similarity to its owner, else 0


class Prototypes(Stateful):
    saved = (*COLUMNS, "axes", "values")
    classes: np.ndarray
    onsets: np.ndarray
    cohesion: np.ndarray
    floors: np.ndarray
    thresholds: np.ndarray
    background: np.ndarray
    taken: np.ndarray
    fitted: np.ndarray

    def __init__(self) -> None:
        vars(self).update({name: np.zeros(0, kind) for name, kind in COLUMNS.items()})
        self.axes = np.zeros((0, KEPT_AXES), np.uint16)
        self.values = np.zeros((0, KEPT_AXES), np.float32)
        self._lay_out()

    def __len__(self) -> int:
        return len(self.classes)

    def similarity(self, points: Points) -> Floats:
        return sparse.project(*points, self._table)[:, : len(self)]

    def match(self, points: Points, fits: Floats, awake: Flags) -> Match:
        similarity = sparse.project(*points, self._table)
        rules = self.classes, awake.view(np.uint8), self.floors, self.thresholds, self.cohesion
        return Match(*groups.match(similarity, fits, *rules, RIVALRY, SOFTNESS))

    def coordinates(self, prototypes: Ints, axes: Ints) -> Floats:
        return self._table[axes, prototypes]

    def classes_of(self, prototypes: Ints) -> Ints:
        """NONE for NONE."""
        return np.append(self.classes, np.int32(NONE))[prototypes]

    def holds(self, sample: Sample) -> Flags:
        """The rows that are well inside a branch. A first group holds none, like a known class."""
        bars = np.where(self.onsets > 0, CORE * self.cohesion, np.inf)
        return sample.likeness > np.append(bars, np.inf)[sample.owners]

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
        centres = np.ascontiguousarray(directions[:, : len(prototypes)].T)
        for prototype, centre in zip(prototypes, centres, strict=True):
            self._table[self.axes[prototype], prototype] = 0
            sizes = np.abs(centre)
            axes = np.flatnonzero(sizes > np.sort(sizes)[-KEPT_AXES - 1])
            self.axes[prototype] = np.resize(axes, KEPT_AXES)  # spare places repeat the others
            self.values[prototype] = centre[self.axes[prototype]]
            self._table[self.axes[prototype], prototype] = self.values[prototype]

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
