"""Weights for several scores, learned online by log loss."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints
from streamer.classifiers.log_loss import gaps, moments, softmax
from streamer.state import Stateful

MEMORY = 4000  # labelled records that the weights follow
DOUBT = 1.0  # the starting curvature, against which each part's first weight is a guess


class Mixer(Stateful):
    """Online Newton steps, kept to weights that are not negative.

    Parts are (parts, records, classes). `used` marks those at hand: the others get no weight,
    and the curvature says how the rest should make up for them.
    """

    saved = ("weights", "curvature", "n_labels")

    def __init__(self, weights: Doubles) -> None:
        self.weights = weights
        self.curvature: Doubles = np.zeros((len(weights), len(weights)))
        self.n_labels = 0
        self._doubt = np.diag(DOUBT / weights**2)

    def weights_of(self, used: Flags) -> Floats:
        missing = self.weights[~used].any()
        return (self._nearest(self.weights, used) if missing else self.weights).astype(np.float32)

    def mix(self, parts: Floats, used: Flags) -> Floats:
        return (self.weights_of(used) @ parts.reshape(len(parts), -1)).reshape(parts.shape[1:])

    def losses(self, parts: Floats, used: Flags, labels: Ints, taught: Flags) -> Floats:
        return -np.log(self._chances(parts, used, taught)[np.arange(len(labels)), labels])

    def learn(self, parts: Floats, used: Flags, labels: Ints, taught: Flags) -> None:
        """From parts that were scored before these labels, all of taught classes, were learned."""
        if self.weights[~used].any():
            self.weights = self._nearest(self.weights, used)
        slope, curvature = moments(parts, self._chances(parts, used, taught), labels)
        self.n_labels += len(labels)
        self.curvature *= np.exp(-len(labels) / min(MEMORY, 20 + self.n_labels / 3))
        self.curvature += curvature
        step = np.linalg.solve(self.curvature + self._doubt, slope)
        self.weights = self._nearest(self.weights + step, used)

    def _chances(self, parts: Floats, used: Flags, taught: Flags) -> Floats:
        return softmax(gaps(self.mix(parts, used), taught), taught)

    def _nearest(self, wanted: Doubles, used: Flags) -> Doubles:
        """The weights that lose least against `wanted`, with 0 for unused or negative ones."""
        weights, free = wanted, used & (wanted >= 0)
        curvature = self.curvature + self._doubt
        while weights[~free].any():
            weights = np.zeros_like(wanted)
            weights[free] = np.linalg.solve(curvature[free][:, free], curvature[free] @ wanted)
            free &= weights >= 0
        return weights
