"""Word counts by class. Only the pairs that have occurred take memory or time."""

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, Rows, grown
from streamer.kernels import cells
from streamer.state import State, Stateful

START, SIZE, ROOM = range(3)  # as in cell_layout.pxd
MAX_CELLS = 6_000_000  # past this, the weakest quarter is dropped


class WordTable(Stateful):
    """Each (word, class) cell holds `width` numbers, the first of which is its count."""

    def __init__(self, width: int = 1) -> None:
        self.spans: Ints = np.zeros((0, 3), np.int32)
        self.classes: Ints = np.zeros(1, np.int32)
        self.values: Floats = np.zeros((1, width), np.float32)
        self.totals: Doubles = np.zeros(0)  # each class's count of all words
        self.n_cells = 0
        self._end = 0

    def reserve(self, n_words: int, n_classes: int) -> None:
        self.spans = grown(self.spans, n_words)
        self.totals = grown(self.totals, n_classes)

    def class_totals(self, n_classes: int) -> Doubles:
        return grown(self.totals, n_classes)[:n_classes]

    def insert(self, words: Ints, classes: Ints) -> None:
        """Make sure of these cells. Places found earlier are no longer valid."""
        while len(words):
            self._end, added, done = cells.insert(
                self.spans, self.classes, self.values, self._end, words, classes
            )
            self.n_cells += added
            words, classes = words[done:], classes[done:]
            if len(words):
                self._make_room(2 * len(self.totals) + 4096)

    def find(self, words: Ints, classes: Ints) -> Rows:
        return cells.find(self.spans, self.classes, words, classes)

    def add(self, words: Ints, classes: Ints, counts: Floats) -> Rows:
        """Add to the cells' counts, and return their places."""
        self.insert(words, classes)
        places = self.find(words, classes)
        np.add.at(self.values[:, 0], places, counts)
        self.totals += np.bincount(classes, counts, len(self.totals))
        return places

    def counts(self, words: Ints, n_classes: int) -> Doubles:
        """A dense (classes, words) array."""
        spans = grown(self.spans, int(words.max(initial=0)) + 1)
        return cells.gather(spans, self.classes, self.values, words, n_classes)

    def forget_words(self, slots: Ints) -> None:
        slots = np.unique(slots[slots < len(self.spans)])
        sizes = self.spans[slots, SIZE]
        offsets = self.spans[slots, START] - (np.cumsum(sizes) - sizes)
        self._discount(np.repeat(offsets, sizes) + np.arange(sizes.sum()))
        self.spans[slots] = 0

    def fade(self, factors: Floats) -> None:
        """Multiply every cell's numbers, each by its own factor."""
        self.values[: self._end] *= factors
        self.totals *= factors[0]

    def trim(self) -> bool:
        """Keep the table within its limit. Returns whether any cell was dropped."""
        if self.n_cells <= MAX_CELLS:
            return False
        self.restore(self.state())
        weakest = np.argsort(self.values[: self.n_cells, 0], kind="stable")
        kept = np.ones(self.n_cells, bool)
        kept[weakest[: self.n_cells - MAX_CELLS * 3 // 4]] = False
        self._keep(kept)
        return True

    def state(self) -> State:
        spans = self.spans.copy()
        classes, values = self._empty(self.n_cells)
        cells.pack(spans, self.classes, self.values, classes, values, False)
        sizes = spans[:, SIZE].copy()
        return {"sizes": sizes, "classes": classes, "values": values, "totals": self.totals}

    def restore(self, state: State) -> None:
        sizes = state["sizes"]
        self.spans = np.column_stack([np.cumsum(sizes) - sizes, sizes, sizes]).astype(np.int32)
        self.classes, self.values, self.totals = state["classes"], state["values"], state["totals"]
        self.n_cells = self._end = len(self.classes)

    def _keep(self, kept: Flags) -> None:
        """Drop cells from a table that has no spare room."""
        self._discount(np.flatnonzero(~kept))
        kept_before = np.concatenate([[0], np.cumsum(kept)])
        starts = self.spans[:, START]
        sizes = kept_before[starts + self.spans[:, SIZE]] - kept_before[starts]
        classes, values = self.classes[kept], self.values[kept]
        self.restore({"sizes": sizes, "classes": classes, "values": values, "totals": self.totals})

    def _discount(self, places: Rows) -> None:
        lost = np.bincount(self.classes[places], self.values[places, 0], len(self.totals))
        self.totals = np.maximum(self.totals - lost, 0)
        self.n_cells -= len(places)

    def _make_room(self, spare: int) -> None:
        used = int(self.spans[:, ROOM].sum())
        classes, values = self._empty(used + (used * 2 if used < 2**20 else used // 2) + spare)
        self._end = cells.pack(self.spans, self.classes, self.values, classes, values, True)
        self.classes, self.values = classes, values

    def _empty(self, size: int) -> tuple[Ints, Floats]:
        return np.zeros(size, np.int32), np.zeros((size, self.values.shape[1]), np.float32)
