"""Lets one thread at a time use the model."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from streamer.daemon.handle import Unavailable


class Turns:
    """A lock that its holder cannot take straight back, so a busy stream starves no request."""

    def __init__(self) -> None:
        self._next, self._current = threading.Lock(), threading.Lock()

    @contextmanager
    def take(self, patience_seconds: float = -1) -> Iterator[None]:
        taken = False
        if self._next.acquire(timeout=patience_seconds):
            taken = self._current.acquire(timeout=patience_seconds)
            self._next.release()
        if not taken:
            raise Unavailable("the model is busy")
        try:
            yield
        finally:
            self._current.release()
