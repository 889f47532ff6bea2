"""The test: are a group's records recent more often than its make-up explains?

In a steady stream, the records near any centre are spread over the sample like all others. If a
known class has grown, they are recent as often as that class's records are. The evidence is the
log-likelihood ratio of odds that have risen well beyond both, at the best of several onsets.
"""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, Rows
from streamer.discovery.detector import NONE
from streamer.discovery.known import Known
from streamer.discovery.sample import Sample

RISES = (5.0, 20.0)
SHORTEST_RUN, RUN_GROWTH, LONGEST_RUN_SHARE = 48, 1.5, 0.9  # in rows of the sample
FEWEST_MEMBERS = 4
PRIOR_RECORDS = 8.0  # worth of belief that a class is spread like the whole stream
GUESS_TRUST = 0.05  # against a label, in saying which classes a group is made of
HALVING_RANKS = 32  # a neighbour this much further out has half the say in that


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

    def weigh(self, ranked: Rows, close: Flags) -> tuple[Floats, Flags]:
        """For each group, a row of neighbours, the closest first, and whether each may count.

        Returns two arrays of (groups, neighbours, onsets): the evidence of the neighbours up to
        each one, and whether that one counts as recent.
        """
        close = close & self._free[ranked]
        recent = (self._periods[ranked] * close)[..., None] > np.arange(len(self.onsets))
        say = self._trust[ranked] * 0.5 ** (np.arange(ranked.shape[1]) / HALVING_RANKS)
        say /= say.sum(axis=1, keepdims=True)
        odds = (say[:, None, :] @ self._odds[self._cells[ranked]]).astype(np.float32)
        chance = odds / (1 + odds)
        n_recent = recent.cumsum(axis=1, dtype=np.float32)
        n_close = close.cumsum(axis=1, dtype=np.float32)[..., None]
        evidence = np.maximum.reduce(
            [
                n_recent * np.float32(np.log(rise)) - n_close * np.log1p(chance * (rise - 1))
                for rise in RISES
            ]
        )
        evidence[n_recent < FEWEST_MEMBERS] = -np.inf
        return evidence, recent

    def _recent_shares(
        self, cells: Ints, n_cells: int, counted: Flags, prior: Doubles | float
    ) -> Doubles:
        """(cells, onsets): the share of each cell's counted rows that lie after each onset."""
        n_periods = len(self.onsets) + 1
        places = (cells * n_periods + self._periods)[counted]
        counts = np.bincount(places, minlength=n_cells * n_periods).reshape(n_cells, n_periods)
        since = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        return (since[:, 1:] + PRIOR_RECORDS * prior) / (since[:, :1] + PRIOR_RECORDS)
