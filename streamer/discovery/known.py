"""The classes that were there before: what a record must fit badly to be new."""

import numpy as np

from streamer.arrays import Floats, Ints, aligned_zeros
from streamer.discovery.detector import NONE
from streamer.discovery.sample import Sample
from streamer.discovery.space import AXES, Members, Points, Space
from streamer.kernels import groups, sparse
from streamer.state import Stateful

MOST_CELLS = 256  # with more classes than this, several share a centre
FEWEST_TO_JUDGE = 4  # records, for a class to say what is typical
FRINGE_SHARE, LEAST_FRINGE = 0.15, 0.25


class Known(Stateful):
    """Each class has a cell, and each cell a centre."""

    saved = ("directions", "class_cells", "usual_fits", "cohesion", "fringe", "typical_fit")

    def __init__(self) -> None:
        self.directions = aligned_zeros(AXES, 0)
        self.class_cells = np.full(1, NONE, np.int32)  # NONE for the root, and once more at the end
        self.usual_fits = np.zeros(0, np.float32)  # of each cell: its own records' median
        self.cohesion = 0.0  # of a typical class; 0 until there is one
        self.fringe = LEAST_FRINGE  # the share of its class's cohesion that most records reach
        self.typical_fit = 0.0  # of a record to the centre that suits it best

    def study(self, sample: Sample, space: Space, survivors: Ints) -> None:
        """Place the centres anew, and note how each record of the sample fits them."""
        rows = np.flatnonzero(sample.homes != NONE)
        if not len(rows):
            return
        classes, columns = np.unique(survivors[sample.homes[rows]], return_inverse=True)
        cells = columns % MOST_CELLS
        sizes = np.bincount(cells)
        members = Members(rows, cells, (1 / np.bincount(columns)[columns]).astype(np.float32))
        directions, similarity, cohesion = space.centres(sample.points, members, len(sizes))
        self.directions = directions()
        sample.cells[:], sample.fits[:] = groups.best_columns(similarity, len(sizes))

        class_cells = np.full(len(survivors), NONE, np.int32)
        class_cells[classes] = np.arange(len(classes)) % MOST_CELLS
        self.class_cells = np.append(class_cells[survivors], np.int32(NONE))
        own = similarity[rows, cells]
        self.usual_fits = own[np.lexsort((own, cells))][sizes.cumsum() - (sizes + 1) // 2]
        judged = sizes[cells] >= FEWEST_TO_JUDGE
        if judged.any():
            # Unrelated classes in one cell lower its cohesion by the root of their number.
            crowding = np.sqrt(len(classes) / len(sizes))
            self.cohesion = float(np.median(cohesion[np.unique(cells[judged])]) * crowding)
            typicality = own[judged] / cohesion[cells[judged]].clip(0.01)
            self.fringe = max(float(np.quantile(typicality, FRINGE_SHARE)), LEAST_FRINGE)
            self.typical_fit = float(np.median(sample.fits[rows]))

    def fit(self, points: Points) -> tuple[Ints, Floats]:
        """Each record's best cell, and its similarity to that."""
        return groups.best_columns(sparse.project(*points, self.directions), len(self.usual_fits))

    def cells_of(self, sample: Sample) -> Ints:
        """The cell of each row's class where that is known, and otherwise its best fit."""
        cells = self.class_cells.take(sample.homes, mode="clip")
        return np.where(cells == NONE, sample.cells, cells)
