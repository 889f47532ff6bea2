"""The test: are a group's records recent more often than its make-up explains?

In a steady stream, the records near any centre are spread over the sample like all others. If a
known class has grown, they are recent as often as that class's records are. The evidence is the
log-likelihood ratio of odds that have risen well beyond both, at the best of several onsets.
"""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Doubles, Flags, Ints, Rows
from streamer.discovery.detector import NONE
from streamer.discovery.known import Known
from streamer.discovery.sample import Sample
from streamer.kernels import groups

RISES = np.array([5.0, 20.0])
SHORTEST_RUN, RUN_GROWTH, LONGEST_RUN_SHARE = 48, 1.5, 0.9  # in rows of the sample
FEWEST_MEMBERS = 4
PRIOR_RECORDS = 8.0  # worth of belief that a class is spread like the whole stream
GUESS_TRUST = 0.05  # against a label, in saying which classes a group is made of
HALVING_RANKS = 32  # a neighbour this much further out has half the say in that


class Case(NamedTuple):
    nats: float
    onset: int  # the first row that is counted as recent
    members: Rows  # places among the neighbours; none if too few are recent


class Evidence:
    """Serves one state of the sample. Only the `free` rows count, for or against."""

    def __init__(self, sample: Sample, known: Known, free: Flags) -> None:
        size = len(sample)
        runs = SHORTEST_RUN * RUN_GROWTH ** np.arange(32)
        self.onsets = size - runs[runs <= LONGEST_RUN_SHARE * size].astype(np.intp)[::-1]
        lateness = np.where(sample.settled, -1, np.arange(size))
        self._periods = np.searchsorted(self.onsets, lateness, side="right")
        self._free = free
        self._cells = known.cells_of(sample)
        self._trust = np.where(sample.homes == NONE, GUESS_TRUST, 1)

        # A class's growth is read from its more typical half, which a new class hardly swells.
        overall = self._recent_shares(np.zeros_like(sample.cells), 1, free, 0.5)
        typical = free & (sample.fits > known.usual_fits[sample.cells])
        by_cell = self._recent_shares(sample.cells, len(known.usual_fits), typical, overall)
        by_cell = np.maximum(by_cell, overall)
        self._odds = by_cell / (1 - by_cell)

    def weigh(self, ranked: Rows, close: Flags) -> list[Case]:
        """For each group, a row of neighbours, the closest first, and whether each may count."""
        periods = np.where(close & self._free[ranked], self._periods[ranked], -1)
        say = self._trust[ranked] * 0.5 ** (np.arange(ranked.shape[1]) / HALVING_RANKS)
        say /= say.sum(axis=1, keepdims=True)
        odds = (say[:, None, :] @ self._odds[self._cells[ranked]])[:, 0, :, None]
        tolls = np.log1p(odds / (1 + odds) * (RISES - 1))
        cases = groups.best_cases(periods, np.log(RISES), tolls, FEWEST_MEMBERS)
        return [
            Case(nats, int(self.onsets[start]), np.flatnonzero(row[:count] > start))
            for row, (nats, count, start) in zip(periods, cases, strict=True)
        ]

    def _recent_shares(
        self, cells: Ints, n_cells: int, counted: Flags, prior: Doubles | float
    ) -> Doubles:
        """(cells, onsets): the share of each cell's counted rows that lie after each onset."""
        n_periods = len(self.onsets) + 1
        places = (cells * n_periods + self._periods)[counted]
        counts = np.bincount(places, minlength=n_cells * n_periods).reshape(n_cells, n_periods)
        since = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        return (since[:, 1:] + PRIOR_RECORDS * prior) / (since[:, :1] + PRIOR_RECORDS)
