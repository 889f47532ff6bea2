"""What to make of a candidate that has passed the test."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from streamer.arrays import Doubles, Rows
from streamer.discovery.detector import NONE
from streamer.discovery.drift import Drift
from streamer.discovery.prototypes import Prototypes
from streamer.discovery.sample import Sample
from streamer.discovery.search import Candidate

KNOWN = 0.7  # of the members' similarity to the centre: a class this close to it is the group
SURE, FITTING = 0.97, 0.4  # known records' mean certainty, and their fit as a share of the usual
FEWEST, MOST_NEEDED = 8, 50  # members
SIGNAL = 0.2  # members, times the similarity of two records of one class
MOST_DOUBT = 3.0  # a group this many times smaller than a class needs as many times the members
REPEATS = 0.85  # a group this cohesive may be one sender trying again
RATE_ROWS = 64  # on either side of a record, over which the label rate is taken

# A group joins a branch if a sum passes KIN: how alike the classifier's guesses for the two are,
# how close the group lies to the branch, and how small it is beside a typical class.
KIN, CLOSENESS_WEIGHT, SMALLNESS_WEIGHT = 1.04, 0.8, 0.07
LEAST_CLOSENESS = 0.12  # of a known class's cohesion
UNTOLD_OVERLAP = 0.6  # where there are no guesses to compare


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
    subject = _is_subject(candidate, sample, drift)
    if subject or _is_familiar(candidate, sample, cohesion):
        return Verdict(Kind.KNOWN)
    size = len(candidate.rows)
    # Where records have little in common, a few of them are a thread or a chance, not a class.
    fewest = min(max(SIGNAL / cohesion**2, FEWEST), MOST_NEEDED)
    if size < fewest:
        return Verdict(Kind.WAIT)
    smallness = (np.median(np.bincount(sample.cells[candidate.onset :])) + 1) / size
    if (kin := _kin(candidate, sample, prototypes, cohesion, smallness)) != NONE:
        return Verdict(Kind.KIN, kin)
    if prototypes.onsets.any():  # a trickle may be what the other branches have left over
        fewest *= min(max(smallness, 1), MOST_DOUBT)
    if candidate.cohesion > REPEATS:
        fewest = max(fewest, MOST_NEEDED)
    return Verdict(Kind.WAIT if subject is None or size < fewest else Kind.NEW)


def closeness(candidate: Candidate, sample: Sample) -> Doubles:
    """By class id: how close its records lie to the group's centre, where a member has 1."""
    rows = np.flatnonzero(sample.homes != NONE)
    sums = np.bincount(sample.homes[rows], candidate.similarity[rows], 1)
    sizes = np.bincount(sample.homes[rows], minlength=1)
    return sums / sizes.clip(1) / candidate.similarity[candidate.rows].mean()


def _is_familiar(candidate: Candidate, sample: Sample, cohesion: float) -> bool:
    """Whether the group is one known class, or known records with some new trait in common."""
    rows = candidate.rows
    at_home = sample.certainty[rows].mean() > SURE and sample.fits[rows].mean() > FITTING * cohesion
    return bool(at_home or closeness(candidate, sample).max() > KNOWN)


def _is_subject(candidate: Candidate, sample: Sample, drift: Drift) -> bool | None:
    # Late labels are rows of their own, so they are found by similarity and not among the members.
    labelled = sample.labels != NONE
    close = candidate.similarity >= np.quantile(candidate.similarity[candidate.rows], 0.25)
    late = np.flatnonzero(close & labelled & sample.settled)
    rows = np.concatenate([candidate.rows, late[late > candidate.rows.min()]])
    before = np.append(0, labelled.cumsum())
    start, stop = (rows - RATE_ROWS).clip(0), (rows + RATE_ROWS).clip(max=len(sample))
    rates = (before[stop] - before[start]) / (stop - start)
    subject = drift.is_subject(labelled[rows], rates, sample.guesses[rows], sample.certainty[rows])

    # A class that has only just had its first labels is no sign that old ones drift.
    labels = sample.labels[rows[labelled[rows]]]
    of_old_class = np.isin(labels, sample.labels[: candidate.onset]).sum() > len(labels) / 2
    seen_before = (close & sample.settled)[candidate.onset :].sum() > len(late)
    drift.subjects += bool(subject and of_old_class and not seen_before)
    return subject


def _kin(
    candidate: Candidate, sample: Sample, prototypes: Prototypes, cohesion: float, smallness: float
) -> int:
    rows, shares = candidate.rows, candidate.shares
    near = shares @ prototypes.similarity(sample.points.take(rows)) / shares.sum() / cohesion
    near[prototypes.onsets == 0] = 0
    branches = np.where(sample.labels == NONE, prototypes.classes_of(sample.owners), NONE)
    best, kin = KIN, NONE
    for p in np.flatnonzero(near > LEAST_CLOSENESS):
        own = np.flatnonzero(branches == prototypes.classes[p])
        kinship = _overlap(rows, own[sample.times[own] >= prototypes.onsets[p]], sample)
        kinship += CLOSENESS_WEIGHT * near[p] + SMALLNESS_WEIGHT * np.log(smallness).clip(-1, 2)
        if kinship > best:
            best, kin = kinship, int(prototypes.classes[p])
    return kin


def _overlap(first: Rows, second: Rows, sample: Sample) -> float:
    """The Bhattacharyya coefficient of the classifier's guesses for two groups."""
    guesses = [sample.guesses[rows][sample.guesses[rows] != NONE] for rows in (first, second)]
    if not all(map(len, guesses)):
        return UNTOLD_OVERLAP
    ours, theirs = (np.bincount(g, minlength=sample.guesses.max() + 1) / len(g) for g in guesses)
    return float(np.sqrt(ours * theirs).sum())
