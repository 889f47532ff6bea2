"""Softmax, and what an online Newton step on its log loss needs."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints

FLOOR = -60.0  # the lowest log-odds against the best class; far above float32's slow subnormals
SURPRISE = 0.3  # how far a record's own slope counts as curvature, which tames outliers


def gaps(scores: Floats, allowed: Flags) -> Floats:
    """How far each score lies below the best allowed one of its row. In place."""
    scores[:, ~allowed] = -np.inf
    return np.subtract(
        scores[np.arange(len(scores)), scores.argmax(axis=1), None], scores, out=scores
    )


def softmax(gaps: Floats, allowed: Flags) -> Floats:
    """Each row's probabilities among the allowed columns, from its gaps. In place."""
    chances = np.maximum(np.negative(gaps, out=gaps), FLOOR, out=gaps)
    np.exp(chances, out=chances)
    ones = allowed.astype(np.float32)
    chances *= ones
    chances /= (chances @ ones)[:, None]
    return chances


def moments(terms: Floats, chances: Floats, labels: Ints) -> tuple[Doubles, Doubles]:
    """The slope and curvature of the labels' log-likelihood.

    `terms` is (parameters, records, classes): how each score changes with each parameter.
    """
    centred = terms - np.einsum("prc,rc->pr", terms, chances)[:, :, None]
    slopes = centred[:, np.arange(len(labels)), labels].astype(float)
    centred *= np.sqrt(chances)
    spread = centred.reshape(len(terms), -1)
    return slopes.sum(axis=1), spread @ spread.T + SURPRISE * slopes @ slopes.T
