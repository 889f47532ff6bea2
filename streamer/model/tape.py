"""An array that is written at one end and dropped at the other."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streamer.state import State, Stateful

WASTE = 4  # the rows are moved to the front once they are only this many times the dropped ones
GROWTH = 4  # memory that is never written costs nothing


class Tape(Stateful):
    """Holds the rows numbered from `start` up to `stop`. Its owner moves both, and only onwards."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self.start = self.stop = 0
        self._store = np.zeros((0, *row_shape), dtype)
        self._origin = 0  # the number of the store's first row

    @property
    def rows(self) -> NDArray[Any]:
        return self._store[self.start - self._origin : self.stop - self._origin]

    def room(self, count: int) -> NDArray[Any]:
        """Where the next rows go. Earlier views of the tape are no longer valid."""
        held, dropped = self.stop - self.start, self.start - self._origin
        if WASTE * dropped > held or dropped + held + count > len(self._store):
            rows = self.rows
            if 2 * held + count > len(self._store):
                self._store = np.empty((GROWTH * held + count, *rows.shape[1:]), rows.dtype)
            self._store.reshape(-1)[: rows.size] = rows.reshape(-1)  # flat, it needs no copy
            self._origin = self.start
        at = self.stop - self._origin
        return self._store[at : at + count]

    def state(self) -> State:
        return {"start": self.start, "rows": self.rows}

    def restore(self, state: State) -> None:
        self._store = state["rows"]
        self.start = self._origin = state["start"]
        self.stop = self.start + len(self._store)
