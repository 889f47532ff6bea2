"""Reads the model from other threads, seldom enough not to slow it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Generic, TypeVar

from streamer.background import in_background
from streamer.daemon.handle import Handle, Unavailable

if TYPE_CHECKING:
    from streamer.model.model import Model

T = TypeVar("T")

FRESH_SECONDS = 0.5
MODEL_SHARE = 0.005  # of the model's time that one reading may take; a costly one is kept longer
BRIEF_WAIT_SECONDS = 0.02  # for a busy model, when the value at hand is recent
RECENT_SECONDS = 3.0
LONG_WAIT_SECONDS = 2.0


class Reading(Generic[T]):
    """The value of a function of the model, shared by all readers and renewed on demand."""

    def __init__(self, handle: Handle, function: Callable[["Model"], T]) -> None:
        self._handle = handle
        self._function = function
        self._lock = threading.Lock()
        self._renewal: Future[T] | None = None
        self._value: T | None = None
        self._expiry = float("-inf")

    def get(self) -> T:
        """A model that is busy or held up gives its last value, or Unavailable if it has none."""
        with self._lock:
            overdue = time.monotonic() - self._expiry
            if self._value is not None and overdue < 0:
                return self._value
            if self._renewal is None or self._renewal.done():
                self._renewal = in_background(lambda: self._handle.call(self._read))
            renewal = self._renewal
        wait([renewal], BRIEF_WAIT_SECONDS if overdue < RECENT_SECONDS else LONG_WAIT_SECONDS)
        if renewal.done() and not isinstance(renewal.exception(), Unavailable):
            return renewal.result()
        if self._value is None:
            raise Unavailable("the model is busy; try again in a moment")
        return self._value

    def _read(self, model: "Model") -> T:
        start = time.thread_time()
        self._value = value = self._function(model)
        cost = time.thread_time() - start
        self._expiry = time.monotonic() + max(FRESH_SECONDS, cost / MODEL_SHARE)
        return value
