"""The centres of the labelled classes: what a record must fit badly to be new."""

import numpy as np

from streamer.arrays import Floats, Ints, aligned_zeros
from streamer.discovery.detector import NONE
from streamer.discovery.sample import Sample
from streamer.discovery.space import AXES, Members, Points, Space
from streamer.kernels import sparse
from streamer.state import Stateful

MOST_CELLS = 256  # with more classes than this, several share a centre
FEWEST_TO_JUDGE = 4  # labelled records, for a class to say what is typical


class Known(Stateful):
    saved = ("directions", "n_cells", "cohesion", "typical_fit")

    def __init__(self) -> None:
        self.directions = aligned_zeros(AXES, 0)
        self.n_cells = 0
        self.cohesion = 0.0  # of a typical class
        self.typical_fit = 0.0  # of a record to the centre that suits it best

    def study(self, sample: Sample, space: Space, survivors: Ints) -> None:
        """Place the centres anew, and note how each record of the sample fits them."""
        rows = np.flatnonzero(sample.labels != NONE)
        if not len(rows):
            return
        classes, columns = np.unique(survivors[sample.labels[rows]], return_inverse=True)
        self.n_cells = min(len(classes), MOST_CELLS)
        sizes = np.bincount(columns)
        shares = (1 / sizes[columns]).astype(np.float32)
        members = Members(rows, columns % MOST_CELLS, shares)
        self.directions, similarity, cohesion = space.centres(sample.points, members, self.n_cells)
        sample.cells[:], sample.fits[:] = self._best(similarity)
        judges = np.bincount(members.groups) >= FEWEST_TO_JUDGE
        if judges.any():
            # Unrelated classes in one cell lower its cohesion by the root of their number.
            crowding = np.sqrt(len(classes) / self.n_cells)
            self.cohesion = float(np.median(cohesion[: self.n_cells][judges]) * crowding)
            self.typical_fit = float(np.median(sample.fits[rows]))

    def fit(self, points: Points) -> tuple[Ints, Floats]:
        """Each record's best cell, and its similarity to that."""
        if not self.n_cells:
            return np.zeros(points.size, np.int32), np.zeros(points.size, np.float32)
        return self._best(sparse.project(*points, self.directions))

    def _best(self, similarity: Floats) -> tuple[Ints, Floats]:
        cells = similarity[:, : self.n_cells].argmax(axis=1)
        return cells.astype(np.int32), np.maximum(similarity[np.arange(len(cells)), cells], 0)
