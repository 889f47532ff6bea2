"""What to make of a candidate that has passed the test."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from streamer.discovery.detector import NONE
from streamer.discovery.drift import Drift
from streamer.discovery.prototypes import Prototypes
from streamer.discovery.sample import Sample
from streamer.discovery.search import Candidate

KIN = 0.25  # the cosine to a prototype from which a group is part of that branch
KNOWN = 0.7  # of the members' similarity to the centre: a class this close to it is the group
FEWEST, FEWEST_IF_NARROW = 8, 50  # members


class Kind(Enum):
    WAIT = auto()
    KNOWN = auto()  # a known class, or a fresh subject within one
    KIN = auto()  # more of a branch that exists
    NEW = auto()


class Verdict(NamedTuple):
    kind: Kind
    class_id: int = NONE  # the branch, for KIN


def judge(
    candidate: Candidate, sample: Sample, prototypes: Prototypes, drift: Drift, cohesion: float
) -> Verdict:
    """`cohesion` is that of a typical known class."""
    rows, shares = candidate.rows, candidate.shares
    subject = _is_subject(candidate, sample, drift)
    if subject or _is_known(candidate, sample):
        drift.subjects += bool(subject) and not _returns(candidate, sample)
        return Verdict(Kind.KNOWN)
    if len(prototypes):
        likeness = shares @ prototypes.similarity(sample.points.take(rows)) / shares.sum()
        if likeness.max() > KIN * candidate.cohesion:
            return Verdict(Kind.KIN, int(prototypes.classes[likeness.argmax()]))
    # A group much tighter than a class is often one thread or story, and soon over.
    narrowness = max(candidate.cohesion / cohesion, 1)
    if subject is None or len(rows) < min(FEWEST * narrowness**2, FEWEST_IF_NARROW):
        return Verdict(Kind.WAIT)
    return Verdict(Kind.NEW)


def _is_subject(candidate: Candidate, sample: Sample, drift: Drift) -> bool | None:
    # Late labels are rows of their own, so they are found by similarity and not among the members.
    first = candidate.rows.min()
    labelled = sample.labels[first:] != NONE
    floor = np.quantile(candidate.similarity[candidate.rows], 0.25)
    close = candidate.similarity[first:] >= floor
    timed = ~sample.settled[first:]
    members, labels = np.count_nonzero(close & timed), np.count_nonzero(close & labelled)
    rate = np.count_nonzero(labelled) / np.count_nonzero(timed)
    return drift.is_subject(int(max(members, labels)), int(labels), float(rate))


def _is_known(candidate: Candidate, sample: Sample) -> bool:
    """Whether some class's labelled records, however few, are as close as the members are."""
    rows = np.flatnonzero(sample.labels != NONE)
    sums = np.bincount(sample.labels[rows], candidate.similarity[rows], 1)
    closeness = sums / np.bincount(sample.labels[rows], minlength=1).clip(1)
    return bool(closeness.max() > KNOWN * candidate.similarity[candidate.rows].mean())


def _returns(candidate: Candidate, sample: Sample) -> bool:
    """Whether the group has been explained before."""
    close = candidate.similarity >= np.median(candidate.similarity[candidate.rows])
    return bool((close & sample.settled & (sample.labels == NONE)).any())
