"""Decides what share of the unlabelled records the learner has time for."""

import logging
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

STEP_SECONDS = 2.0
PATIENCE_SECONDS = 15.0  # a burst that the learner can work off in this time is learned whole
STALL_SECONDS = 10.0  # a step this long was spent waiting, which says nothing of the load
TARGET_LOAD = 0.7  # the rest works off the backlog
GROWTH = 1.15  # in each step that ends with no backlog
LEAST_SHARE = 0.001


class Throttle:
    """It sees only counts and times, so the sample cannot depend on what records hold."""

    def __init__(self, most: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.share = self._most = most
        self._clock = clock
        self._step_began = self._caught_up = clock()
        self._offered = self._taken = 0.0
        self._sent_from = self._sent_until = 0.0  # by the scorers' clocks

    def resume(self, share: float) -> None:
        self.share = min(share, self._most)
        self._step_began = self._caught_up = self._clock()

    def note(self, unlabelled: int, share: float, sent: float) -> None:
        """A parcel has been read."""
        self._offered += unlabelled
        self._taken += unlabelled * min(share, self.share)
        self._sent_from = self._sent_from or sent
        self._sent_until = max(self._sent_until, sent)

    def adjust(self, *, behind: bool) -> None:
        now = self._clock()
        elapsed, share = now - self._step_began, self.share
        if not behind or elapsed > STALL_SECONDS:
            self._caught_up = now
        if elapsed < STEP_SECONDS:
            return
        if now - self._caught_up < STEP_SECONDS:
            share *= GROWTH
        elif now - self._caught_up > PATIENCE_SECONDS and self._offered:
            # It worked flat out for `elapsed` on what scorers had sent over this long.
            sent_in = self._sent_until - self._sent_from
            share = self._taken / self._offered * TARGET_LOAD * sent_in / elapsed
        share = min(max(share, LEAST_SHARE), self._most)
        if share < self.share == self._most:
            log.warning("falling behind: learning from a sample of the unlabelled records")
        self.share, self._step_began = share, now
        self._offered = self._taken = 0.0
        self._sent_from = self._sent_until
