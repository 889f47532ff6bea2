"""A cheap watch on every word and class, which says when and where a search is worth making."""

import numpy as np

from streamer.arrays import Flags, Rows
from streamer.discovery.detector import NONE
from streamer.discovery.known import MOST_CELLS
from streamer.discovery.sample import Sample
from streamer.discovery.space import AXES
from streamer.kernels import groups
from streamer.state import Stateful

MEMORY_RECORDS = 8192  # over which usual rates are averaged
WORD_RISE, CLASS_RISE, LEAST_RISE = 4.0, 1.6, 0.002
WORD_SEEDS = 0.6  # the share of the seeds that may come from words
LEAST_SURGE = 3.0  # nats, for a word to give one
SEED_RECORDS = 6
LONERS = 256  # the latest records, from which single ones are drawn
CELL_PULL, MISFIT = 0.25, 2.0  # log odds of that: per nat of its cell's surge, and for a bad fit
SEED_WINDOW = 2048  # the latest rows, from which seeds are drawn


class Surges(Stateful):
    """One CUSUM, in nats, for each axis and then each cell."""

    saved = ("counts", "records", "scores")

    def __init__(self) -> None:
        self.counts = np.zeros(AXES + MOST_CELLS, np.float32)  # faded
        self.records = 0.0
        self.scores = np.zeros(AXES + MOST_CELLS, np.float32)
        self._rises = np.repeat(np.array([WORD_RISE, CLASS_RISE], np.float32), [AXES, MOST_CELLS])

    @property
    def strongest(self) -> float:
        return float(self.scores.max())

    def watch(self, sample: Sample, first: int) -> None:
        """Take in the rows from `first` on. Those that a branch has taken are no news."""
        rows = first + np.flatnonzero((sample.owners[first:] == NONE) & ~sample.settled[first:])
        counts = groups.count_axes(*sample.points, rows, len(self.counts))
        counts[AXES:] = np.bincount(sample.cells[rows], minlength=MOST_CELLS)
        usual = (self.counts + np.float32(0.5)) / np.float32(self.records + 1)
        risen = usual * self._rises + np.float32(LEAST_RISE)
        self.scores += counts * np.log(risen / usual) - len(rows) * (risen - usual)
        np.maximum(self.scores, 0, out=self.scores)
        fade = 0.5 ** (len(rows) / MEMORY_RECORDS)
        self.counts = self.counts * np.float32(fade) + counts
        self.records = self.records * fade + len(rows)

    def seeds(self, sample: Sample, free: Flags, n: int, random: np.random.Generator) -> list[Rows]:
        """Recent records that share a surging word, and single ones that fit badly."""
        first = max(len(sample) - SEED_WINDOW, 0)
        free = free & ~sample.settled
        surging = np.flatnonzero(self.scores[:AXES] > LEAST_SURGE)
        surging = surging[np.argsort(-self.scores[surging], kind="stable")[: int(n * WORD_SEEDS)]]
        wanted = np.zeros(AXES, np.bool_)
        wanted[surging] = True
        start = sample.indptr[first]
        entries = start + np.flatnonzero(wanted[sample.axes[start:]])
        entries = entries[sample.values[entries] != 0]
        rows = np.searchsorted(sample.indptr, entries, side="right") - 1
        axes = np.where(free[rows], sample.axes[entries], NONE)
        seeds = [np.unique(rows[axes == axis])[-SEED_RECORDS:] for axis in surging]
        seeds = [seed for seed in seeds if len(seed) > 1]

        rows = np.flatnonzero(free & (np.diff(sample.indptr) > 0))[-LONERS:]
        misfit = sample.fits[rows].argsort(kind="stable").argsort() / max(len(rows), 1)
        appeal = CELL_PULL * np.minimum(self.scores[AXES + sample.cells[rows]], 8) - MISFIT * misfit
        order = np.argsort(-appeal - random.gumbel(size=len(rows)), kind="stable")
        self.scores[surging] /= 2  # others get their turn
        self.scores[AXES:] /= 2
        return seeds + list(rows[order[: n - len(seeds)], None])
