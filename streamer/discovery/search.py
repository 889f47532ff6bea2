"""Grows seeds into the groups of similar records that have the best case for being new."""

from typing import NamedTuple

import numpy as np

from streamer.arrays import Flags, Floats, Rows
from streamer.discovery.evidence import Evidence
from streamer.discovery.known import Known
from streamer.discovery.prototypes import RIVALRY
from streamer.discovery.sample import Sample
from streamer.discovery.space import Space, enlist
from streamer.kernels import groups

CANDIDATES = 32
NEIGHBOURS = 192  # the records closest to a centre, among which its members are sought
ROUNDS = 2
FLOOR = 0.4  # of the similarity that a member of a typical class would have


class Candidate(NamedTuple):
    evidence: float  # nats
    onset: int  # the first row that is counted as recent
    rows: Rows  # its recent members, the most typical first
    shares: Floats  # their weights in its centre
    cohesion: float
    similarity: Floats  # of every row to the centre that they were chosen by


def search(
    seeds: list[Rows], sample: Sample, space: Space, known: Known, free: Flags
) -> list[Candidate]:
    """Candidates made of `free` rows, the strongest first."""
    test = Evidence(sample, known, free)
    along = space.along(sample.points)
    handicap = RIVALRY * sample.fits + ~free
    teams = [(rows, np.ones(len(rows), np.float32)) for rows in seeds]
    candidates: list[Candidate] = []
    for _ in range(ROUNDS):
        if not teams or not len(test.onsets):
            break
        _, similarity, cohesion = space.centres(sample.points, enlist(teams), len(teams), along)
        ranked = groups.best_rows(similarity, handicap, len(teams), min(NEIGHBOURS, len(sample)))
        likeness = similarity[ranked, np.arange(len(teams))[:, None]]
        sizes = np.array([[len(rows)] for rows, _ in teams])
        cases = test.weigh(ranked, likeness > FLOOR * _expected(known.cohesion, sizes))
        candidates = []
        for i, (nats, onset, inside) in enumerate(cases):
            if len(inside):
                shares = np.minimum(likeness[i, inside] / likeness[i, inside[len(inside) // 2]], 2)
                members = ranked[i, inside], shares
                candidates.append(
                    Candidate(nats, onset, *members, float(cohesion[i]), similarity[:, i])
                )
        teams = [(candidate.rows, candidate.shares) for candidate in candidates]
    return sorted(candidates, key=lambda candidate: -candidate.evidence)


def _expected(cohesion: float, size: np.ndarray) -> np.ndarray:
    """The similarity of one more member to the centre of `size` others."""
    between = cohesion**2
    return between * np.sqrt(size / (1 + (size - 1) * between))
