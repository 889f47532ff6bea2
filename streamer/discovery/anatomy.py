"""The inside of a group: which members echo each other, and whether it is really two groups."""

import numpy as np

from streamer.arrays import Flags, Floats, Rows
from streamer.discovery.sample import Sample
from streamer.discovery.space import Space

MOST_ROWS = 128  # that are compared, each with each
ECHO, ABOVE_USUAL = 1.4, 5.0  # times a known class's cohesion, and the group's median pair
MOST_ECHOES = 6  # so that a subject with very many records still has a voice
SPLIT = 0.15  # the cosine below which the halves of a group are two classes
FEWEST_STRAYS = 5


class Anatomy:
    def __init__(self, rows: Rows, sample: Sample, space: Space) -> None:
        self._size = len(rows)
        self._examined = np.unique(np.linspace(0, len(rows) - 1, MOST_ROWS, dtype=np.intp))
        self._gram = space.gram(sample.points.take(rows[self._examined]))

    def independence(self, cohesion: float) -> Floats:
        """How much each member counts. Replies, retries and copies share one voice."""
        usual = float(np.median(self._gram))
        echoes = (self._gram > max(ECHO * cohesion, ABOVE_USUAL * usual)).sum(axis=1)
        voices = 1 / echoes.clip(1, MOST_ECHOES)
        weights = np.full(self._size, voices.mean(), np.float32)
        weights[self._examined] = voices
        return weights

    def strays(self, suspect: bool = False) -> Flags:
        """The smaller half of a spectral bisection, if it has little in common with the larger."""
        strays = np.zeros(self._size, np.bool_)
        if self._size < (2 if suspect else 3) * FEWEST_STRAYS:  # small groups split by chance
            return strays
        gram = self._gram.astype(np.float64)
        np.fill_diagonal(gram, 0)
        gram = np.minimum(gram, np.quantile(gram, 0.95))  # or a thread would be a half
        degree = gram.mean(axis=0)
        modularity = gram - np.outer(degree, degree) / max(degree.mean(), 1e-6)
        side = np.linalg.eigh(modularity).eigenvectors[:, -1] > 0
        side ^= side.mean() > 0.5
        if side.sum() >= FEWEST_STRAYS:
            small, large = (gram[s][:, s].sum() / (s.sum() * (s.sum() - 1)) for s in (side, ~side))
            if gram[side][:, ~side].mean() < SPLIT * np.sqrt(max(small * large, 0)):
                strays[self._examined] = side
        return strays
