"""Lets young prototypes grow to cover their class, but not the classes around it.

Records from before a prototype's onset, and labelled ones, cannot be its own. However many of
those it would take, it is taking strangers at the same rate now. Its threshold is set by that
count, never by its own guesses.
"""

import numpy as np

from streamer.arrays import Flags, Floats, Rows
from streamer.discovery.anatomy import Anatomy
from streamer.discovery.detector import NONE
from streamer.discovery.known import Known
from streamer.discovery.prototypes import CORE, RIVALRY, Prototypes
from streamer.discovery.sample import Sample
from streamer.discovery.space import Space, enlist

AT_ONCE = 32
GROWTH = 1.15  # a prototype is fitted again when it has taken this many times as many records
MATURE = 1000  # records, after which it stays as it is
TIGHTEST = 1.2  # of a known class's cohesion: choosing the members makes a group seem tighter
FEWEST_CORE = 3
STRANGER_COST = 2.0  # the threshold falls while fewer than one in this many is a stranger


def due(prototypes: Prototypes, awake: Flags) -> Rows:
    growth = prototypes.taken / np.maximum(prototypes.fitted, 1)
    young = np.flatnonzero(awake & (growth >= GROWTH) & (prototypes.fitted < MATURE))
    return young[np.argsort(-growth[young], kind="stable")[:AT_ONCE]]


def grow(
    prototypes: Prototypes, chosen: Rows, sample: Sample, space: Space, known: Known
) -> list[Rows]:
    """Fit the chosen prototypes to the records that they own, and share the records out again.

    Returns the groups that they have let go, which may be other new classes.
    """
    prototypes.fitted[chosen] = prototypes.taken[chosen]
    unlabelled = (sample.labels == NONE) & ~sample.settled
    teams, strays = {}, []
    for p in chosen:
        rows, shares = _core(prototypes, p, sample, unlabelled)
        if len(rows) < FEWEST_CORE:
            continue
        anatomy = Anatomy(rows, sample, space)
        apart = anatomy.strays() & (prototypes.onsets[p] > 0)
        if apart.any():
            strays.append(rows[apart])
        shares *= anatomy.independence(known.cohesion or 1)
        teams[p] = rows[~apart], shares[~apart]
    if not teams:
        return strays
    chosen = np.array(list(teams))
    centres = space.centres(sample.points, enlist(list(teams.values())), len(chosen))
    prototypes.place(chosen, centres.directions())
    tightest = TIGHTEST * known.cohesion or 1
    prototypes.cohesion[chosen] = centres.cohesion[: len(chosen)].clip(0.01, tightest)
    prototypes.floors[chosen] = known.fringe * prototypes.cohesion[chosen]

    released = np.isin(sample.owners, chosen)
    sample.owners[released], sample.likeness[released] = NONE, 0
    columns = np.ascontiguousarray(centres.similarity[:, : len(chosen)].T)
    for p, column in zip(chosen, columns, strict=True):
        rows = np.flatnonzero(column > np.maximum(sample.likeness, prototypes.floors[p]))
        margins = column[rows] - RIVALRY * sample.fits[rows]
        if prototypes.onsets[p]:
            possible = unlabelled & (sample.times >= prototypes.onsets[p])
            _set_threshold(prototypes, p, margins, possible[rows], possible)
        rows = rows[margins > prototypes.thresholds[p]]
        sample.owners[rows], sample.likeness[rows] = p, column[rows]
    return strays


def _core(prototypes: Prototypes, p: int, sample: Sample, unlabelled: Flags) -> tuple[Rows, Floats]:
    rows = np.flatnonzero(sample.owners == p)
    typicality = sample.likeness[rows] / prototypes.cohesion[p]
    core = unlabelled[rows] & (sample.times[rows] >= prototypes.onsets[p]) & (typicality > CORE)
    return rows[core], np.sqrt(typicality[core])


def _set_threshold(
    prototypes: Prototypes, p: int, margins: Floats, own: Flags, possible: Flags
) -> None:
    if not own.any():
        return
    n_possible = int(possible.sum())
    n_strangers = max(len(possible) - n_possible, 1)
    order = np.argsort(-margins, kind="stable")
    worth = np.where(own[order], 1, -STRANGER_COST * n_possible / n_strangers).cumsum()
    last = int(worth.argmax())
    prototypes.thresholds[p] = margins[order[last : last + 2]].mean() - 1e-4
    prototypes.background[p] = (1 + np.count_nonzero(~own[order[: last + 1]])) / n_strangers
