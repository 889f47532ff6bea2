"""Word counts by class. Only the pairs that have occurred take memory or time."""

import numpy as np

from streamer.arrays import Doubles, Floats, Ints, grown
from streamer.kernels import cells
from streamer.state import State, Stateful

START, SIZE, ROOM = range(3)  # as in cell_layout.pxd
MAX_CELLS = 5_000_000  # past this, the weakest words go until a quarter is free


class WordTable(Stateful):
    """Each (word, class) cell holds `width` numbers, the first of which is its count."""

    def __init__(self, width: int = 1) -> None:
        self.spans: Ints = np.zeros((0, 3), np.int32)
        self.classes: Ints = np.zeros(0, np.int32)
        self.values: Floats = np.zeros((0, width), np.float32)
        self.totals: Doubles = np.zeros(0)  # each class's count of all words
        self.n_cells = 0
        self._end = 0

    @property
    def arrays(self) -> tuple[Ints, Ints, Floats]:
        """The first arguments of every kernel. Inserting may replace them."""
        return self.spans, self.classes, self.values

    def reserve(self, n_words: int, n_classes: int) -> None:
        self.spans = grown(self.spans, n_words)
        self.totals = grown(self.totals, n_classes)

    def class_totals(self, n_classes: int) -> Doubles:
        return grown(self.totals, n_classes)[:n_classes]

    def insert(self, indptr: Ints, words: Ints, wanted: Ints) -> None:
        """Give each record's words a cell for each class in its row of `wanted`, but for -1."""
        finished = False
        while not finished:
            self._end, added, finished = cells.insert(
                *self.arrays, self._end, indptr, words, wanted
            )
            self.n_cells += added
            if not finished:
                self._make_room(2 * len(self.totals) + 4096)

    def add(self, indptr: Ints, words: Ints, counts: Floats, labels: Ints) -> None:
        """Count each record under its class, in cells that have been inserted."""
        cells.add(*self.arrays, self.totals, indptr, words, counts, labels)

    def counts(self, words: Ints, n_classes: int) -> Doubles:
        """A dense (classes, words) array."""
        return cells.gather(*self.arrays, words, n_classes)

    def counted(self) -> tuple[Ints, Ints]:
        """The word and the class of every cell that has a count."""
        state = self.state()
        words = np.repeat(np.arange(len(self.spans), dtype=np.int32), state["sizes"])
        counted = state["values"][:, 0] > 0
        return words[counted], state["classes"][counted]

    def forget_words(self, slots: Ints) -> None:
        slots = np.unique(slots[slots < len(self.spans)])
        sizes = self.spans[slots, SIZE]
        offsets = self.spans[slots, START] - (np.cumsum(sizes) - sizes)
        places = np.repeat(offsets, sizes) + np.arange(sizes.sum())
        lost = np.bincount(self.classes[places], self.values[places, 0], len(self.totals))
        self.totals = np.maximum(self.totals - lost, 0)
        self.n_cells -= len(places)
        self.spans[slots] = 0

    def fade(self, factor: float) -> None:
        self.n_cells = cells.fade(*self.arrays, factor)
        self.totals *= factor

    def trim(self) -> bool:
        """If over the limit, drop the words whose largest count is the lowest, and say so."""
        if self.n_cells <= MAX_CELLS:
            return False
        self.restore(self.state())
        words = np.flatnonzero(self.spans[:, SIZE]).astype(np.int32)
        peaks = np.maximum.reduceat(self.values[:, 0], self.spans[words, START])
        words = words[np.argsort(peaks, kind="stable")]
        freed = np.cumsum(self.spans[words, SIZE])
        self.forget_words(words[: freed.searchsorted(self.n_cells - MAX_CELLS * 3 // 4) + 1])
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

    def _make_room(self, spare: int) -> None:
        used = int(self.spans[:, ROOM].sum())
        classes, values = self._empty(used + max(min(2 * used, 2**21), used // 3) + spare)
        self._end = cells.pack(*self.arrays, classes, values, True)
        self.classes, self.values = classes, values

    def _empty(self, size: int) -> tuple[Ints, Floats]:
        return np.zeros(size, np.int32), np.zeros((size, self.values.shape[1]), np.float32)
