"""Looks through the sample for groups of similar records that have only lately begun to arrive."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats, Rows
from streamer.discovery.detector import NONE
from streamer.discovery.known import MOST_CELLS
from streamer.discovery.sample import Sample
from streamer.discovery.space import Centres, Members, Space
from streamer.kernels import groups

CANDIDATES = 32
NEIGHBOURS = 128  # the records closest to a candidate, among which its members are sought
ROUNDS = 3
RIVALRY = 0.6  # how much a record's fit to an existing class counts against it
FEWEST_MEMBERS = 4
FLOOR = 0.4  # of the similarity that a member of a typical class would have

# The test: from some row on, the group's records come RISE times as often as before.
RISES = np.array([12.0], np.float32)
SHORTEST_RUN, RUN_GROWTH, LONGEST_RUN_SHARE = 48, 1.5, 0.9  # in rows of the sample
STRATUM_PRIOR = 8.0  # records' worth of belief that a stratum is spread like the whole stream


class Candidate(NamedTuple):
    evidence: float  # nats
    onset: int  # the first row that is counted as recent
    rows: Rows  # its recent members, the most typical first
    shares: Floats  # their weights in its centre
    cohesion: float
    similarity: Floats  # of every row to the centre that they were chosen by


class Search:
    """One look at the sample as it is now."""

    def __init__(self, sample: Sample, space: Space, cohesion: float) -> None:
        self.sample, self.space, self.cohesion = sample, space, cohesion
        size = len(sample)
        owned = sample.owners != NONE
        self.handicap = RIVALRY * np.maximum(sample.fits, sample.likeness * owned)
        self.lateness = np.where(sample.settled, -1, np.arange(size))
        runs = SHORTEST_RUN * RUN_GROWTH ** np.arange(32)
        self.onsets = size - runs[runs <= LONGEST_RUN_SHARE * size].astype(np.intp)[::-1]

        # A record is only compared with those of its own class, so that a class may grow freely.
        self.strata = np.where(owned, MOST_CELLS + sample.owners, sample.cells)
        periods = len(self.onsets) + 1
        period = np.searchsorted(self.onsets, self.lateness, side="right")
        n_strata = self.strata.max() + 1
        counts = np.bincount(self.strata * periods + period, minlength=n_strata * periods)
        since = counts.reshape(n_strata, periods)[:, ::-1].cumsum(axis=1)[:, ::-1]
        overall = since[:, 1:].sum(axis=0) / size
        recent = (since[:, 1:] + STRATUM_PRIOR * overall) / (since[:, :1] + STRATUM_PRIOR)
        self.tolls = np.log1p(recent[:, :, None] * (RISES - 1), dtype=np.float32)

    def run(self, seeds: list[Rows]) -> list[Candidate]:
        """Grow each seed into a candidate. The strongest comes first."""
        teams = [(rows, np.ones(len(rows), np.float32)) for rows in seeds]
        candidates: list[Candidate] = []
        for _ in range(ROUNDS):
            if not teams or not len(self.onsets):
                break
            members = enlist(teams)
            centres = self.space.centres(self.sample.points, members, len(teams))
            candidates = self._judge(centres, np.bincount(members.groups))
            teams = [(candidate.rows, candidate.shares) for candidate in candidates]
        return sorted(candidates, key=lambda candidate: -candidate.evidence)

    def _judge(self, centres: Centres, sizes: Rows) -> list[Candidate]:
        """For each centre, the members and the onset that make the strongest case.

        In a steady stream, a record of a stratum whose share p is recent is itself recent with
        chance p. The evidence is the log-likelihood ratio of odds that are RISE times those.
        """
        n = len(sizes)
        ranked = groups.best_rows(
            centres.similarity, self.handicap, n, min(NEIGHBOURS, len(self.sample))
        )
        similarity = centres.similarity[ranked, np.arange(n)[:, None]]
        close = similarity > FLOOR * expected_similarity(self.cohesion, sizes)[:, None]
        recent = (self.lateness[ranked][..., None] >= self.onsets) & close[..., None]
        gains = recent[..., None] * np.log(RISES) - self.tolls[self.strata[ranked]]
        evidence = (gains * close[..., None, None]).cumsum(axis=1).max(axis=3)
        evidence[recent.cumsum(axis=1) < FEWEST_MEMBERS] = -np.inf
        lasts, starts = np.divmod(evidence.reshape(n, -1).argmax(axis=1), len(self.onsets))
        candidates = []
        for i, (last, start) in enumerate(zip(lasts, starts, strict=True)):
            if evidence[i, last, start] > -np.inf:
                inside = np.flatnonzero(recent[i, : last + 1, start])
                likeness = similarity[i, inside]
                candidate = Candidate(
                    float(evidence[i, last, start]),
                    int(self.onsets[start]),
                    ranked[i, inside],
                    np.minimum(likeness / likeness[len(inside) // 2], 2),
                    float(centres.cohesion[i]),
                    centres.similarity[:, i],
                )
                candidates.append(candidate)
        return candidates


def enlist(teams: list[tuple[Rows, Floats]]) -> Members:
    rows, shares = zip(*teams, strict=True)
    columns = np.repeat(np.arange(len(teams)), list(map(len, rows)))
    return Members(np.concatenate(rows), columns, np.concatenate(shares, dtype=np.float32))


def expected_similarity(cohesion: float, size: np.ndarray) -> np.ndarray:
    """Of a further member to the centre of `size` others, in a group of this cohesion."""
    between = cohesion**2
    return between * np.sqrt(size / (1 + (size - 1) * between))
