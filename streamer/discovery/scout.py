"""Runs the searches: follows up leads, and acts on the candidates that pass the test."""

import math

import numpy as np

from streamer.arrays import Flags, Longs, Rows
from streamer.discovery.anatomy import Anatomy
from streamer.discovery.detector import Finding
from streamer.discovery.drift import Drift
from streamer.discovery.nursery import Nursery
from streamer.discovery.search import CANDIDATES, Candidate, search
from streamer.discovery.surges import Surges
from streamer.discovery.verdict import Kind, Verdict, judge
from streamer.state import Stateful

# The search picks the best of many groups. In a steady stream that is worth about this many nats
# over one test per record, which benchmarks/false_alerts.py checks.
SEARCH_NATS = 2.0
LEAD_NATS = 3.0  # a weaker candidate is not followed up
MOST_LEADS = 12
MOST_BIRTHS = 4  # per search
LOOSEST = 0.7  # of a known class's cohesion; a looser group is a heap of leftovers
APART = 0.12  # the cosine below which two candidates of one search cannot be one class


class Scout(Stateful):
    saved = ("leads",)

    def __init__(
        self, nursery: Nursery, surges: Surges, drift: Drift, false_alerts_per_million: float
    ) -> None:
        self.nursery, self.surges, self.drift = nursery, surges, drift
        self.needed = math.log(1e6 / false_alerts_per_million) + SEARCH_NATS
        self.leads: list[Longs] = []  # the times of each one's members

    def look(
        self, now: int, thorough: bool, random: np.random.Generator
    ) -> tuple[list[Finding], float]:
        """What was found, and the best remaining lead's share of the evidence that it needs."""
        nursery, sample, known = self.nursery, self.nursery.sample, self.nursery.known
        width = CANDIDATES if thorough else CANDIDATES // 2
        seeds = nursery.grow()[: width // 4]
        free = ~nursery.prototypes.holds(sample)
        seeds += self._lead_rows(free)[: MOST_LEADS * width // CANDIDATES]
        seeds += self.surges.seeds(sample, free, width - len(seeds), random)
        self.leads, warmth = [], 0.0
        accepted: list[tuple[Candidate, Verdict]] = []
        for candidate in _distinct(search(seeds, sample, nursery.space, known, free), len(sample)):
            if candidate.evidence < LEAD_NATS or candidate.cohesion < LOOSEST * known.cohesion:
                continue
            verdict = Verdict(Kind.WAIT)
            if candidate.evidence > self.needed and _stands_apart(candidate, accepted):
                candidate, evidence = self._pared(candidate)
                verdict = judge(candidate, sample, nursery.prototypes, self.drift, known.cohesion)
                if evidence < self.needed and verdict.kind is not Kind.KNOWN:
                    verdict = Verdict(Kind.WAIT)
            if verdict.kind is Kind.KNOWN:
                sample.settled[candidate.rows] = True
            elif verdict.kind is not Kind.WAIT:
                accepted.append((candidate, verdict))
                self.drift.classes += verdict.kind is Kind.NEW
            elif len(self.leads) < MOST_LEADS:
                self.leads.append(sample.times[candidate.rows])
                warmth = max(warmth, candidate.evidence / self.needed)
        return nursery.admit(accepted, now), warmth

    def _pared(self, candidate: Candidate) -> tuple[Candidate, float]:
        """The candidate without parts that are unlike the rest, and the evidence that it keeps."""
        nursery = self.nursery
        rows, shares = candidate.rows, candidate.shares
        anatomy = Anatomy(rows, nursery.sample, nursery.space)
        while (apart := anatomy.strays(len(rows) < len(candidate.rows))).any():
            rows, shares = rows[~apart], shares[~apart]
            anatomy = Anatomy(rows, nursery.sample, nursery.space)
        # The test takes arrivals to be independent, and those of one thread are not.
        voices = anatomy.independence(nursery.known.cohesion).sum() / len(candidate.rows)
        return candidate._replace(rows=rows, shares=shares), float(candidate.evidence * voices)

    def _lead_rows(self, free: Flags) -> list[Rows]:
        sample = self.nursery.sample
        leads = []
        for times in self.leads:
            # A late label shares its time with the record that follows it.
            rows = np.searchsorted(sample.times, times, side="right") - 1
            rows = rows[(sample.times[rows] == times) & free[rows]]
            if len(rows) > 1:
                leads.append(rows)
        return leads


def _distinct(candidates: list[Candidate], n_rows: int) -> list[Candidate]:
    claimed = np.zeros(n_rows, np.bool_)
    kept = []
    for candidate in candidates:
        if claimed[candidate.rows].mean() <= 0.5:
            claimed[candidate.rows] = True
            kept.append(candidate)
    return kept


def _stands_apart(candidate: Candidate, accepted: list[tuple[Candidate, Verdict]]) -> bool:
    return len(accepted) < MOST_BIRTHS and all(
        candidate.similarity[other.rows].mean() < APART * other.cohesion for other, _ in accepted
    )
