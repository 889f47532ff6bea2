"""Weights for several scores, learned online by log loss."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints
from streamer.classifiers.newton import Newton
from streamer.kernels import odds
from streamer.state import Stateful

MEMORY = 4000  # labelled records that the weights follow
DOUBT = 1.0  # the starting curvature, against which each part's first weight is a guess


class Mixer(Stateful):
    """Online Newton steps, kept to weights that are not negative.

    Parts are (parts, records, classes). `used` marks those at hand: the others get no weight,
    and the curvature says how the rest should make up for them.
    """

    saved = ("weights", "newton")

    def __init__(self, weights: Doubles) -> None:
        self.weights = weights
        self.newton = Newton(DOUBT / weights**2, MEMORY)
        self._by_use: dict[bytes, Floats] = {}

    def weights_of(self, used: Flags) -> Floats:
        if (key := used.tobytes()) not in self._by_use:
            self._by_use[key] = self._nearest(self.weights, used).astype(np.float32)
        return self._by_use[key]

    def mix(self, parts: Floats, used: Flags) -> Floats:
        return (self.weights_of(used) @ parts.reshape(len(parts), -1)).reshape(parts.shape[1:])

    def chances(self, parts: Floats, used: Flags, allowed: Flags) -> Floats:
        return odds.softmax(self.mix(parts, used), allowed)

    def learn(self, parts: Floats, used: Flags, chances: Floats, answers: Ints) -> None:
        """From parts that were scored before the records were learned, and their `chances`.

        `answers` holds each record's right column, or -1 if it is to be passed over.
        """
        if (step := self.newton.observe(parts, chances, answers)) is not None:
            self.weights = self._nearest(self._nearest(self.weights, used) + step, used)
        self._by_use.clear()

    def _nearest(self, wanted: Doubles, used: Flags) -> Doubles:
        """The weights that lose least against `wanted`, with 0 for unused or negative ones."""
        weights, free = wanted, used & (wanted >= 0)
        while weights[~free].any():
            curvature = self.newton.curvature
            weights = np.zeros_like(wanted)
            weights[free] = np.linalg.solve(curvature[free][:, free], curvature[free] @ wanted)
            free &= weights >= 0
        return weights
