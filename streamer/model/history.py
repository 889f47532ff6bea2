"""Traffic, topics and accuracy over the recent stream, in periods of equally many records."""

import numpy as np

from streamer.arrays import Flags, Floats, Ints, grown
from streamer.kernels import tally
from streamer.state import Stateful

PERIODS = 96
FIRST_WIDTH = 16  # records; it doubles whenever the periods are used up,
LAST_WIDTH = 1024  # until here, after which the oldest period makes room


class History(Stateful):
    """Period p holds records p * width and on, in row p % PERIODS of each table."""

    saved = ("records", "width", "times", "arrivals", "topics", "scored", "right", "predicted")

    def __init__(self, n_topics: int) -> None:
        self.records = 0
        self.width = FIRST_WIDTH
        self.times = np.zeros(PERIODS)
        self.arrivals = np.zeros((PERIODS, 0), np.int32)
        self.topics = np.zeros((PERIODS, n_topics), np.float32)
        self.scored = np.zeros(PERIODS, np.int64)
        self.right = np.zeros(PERIODS, np.int64)
        self.predicted = np.zeros(0, np.int64)  # per class, over the whole stream

    def add(self, class_ids: Ints, topics: Floats, n_classes: int, now: float) -> None:
        self.arrivals = grown(self.arrivals, PERIODS, n_classes)
        self.predicted = grown(self.predicted, n_classes)
        start = 0
        while start < len(class_ids):
            if self.records % self.width == 0:
                self._open_period()
            stop = min(len(class_ids), start + self.width - self.records % self.width)
            row = self.records // self.width % PERIODS
            sums = self.arrivals[row], self.predicted, self.topics[row]
            tally.add_arrivals(class_ids[start:stop], topics[start:stop], *sums)
            self.times[row] = now
            self.records += stop - start
            start = stop

    def score(self, numbers: np.ndarray, right: Flags, weight: int = 1) -> None:
        """Count labels in the periods of their records. A weight of -1 takes them back."""
        oldest = self.periods().start
        tally.add_scores(numbers, right, weight, self.width, oldest, self.scored, self.right)

    def periods(self) -> range:
        begun = -(-self.records // self.width)
        return range(max(0, begun - PERIODS), begun)

    def rows(self) -> list[int]:
        """The tables' rows that are in use, the oldest first."""
        return [period % PERIODS for period in self.periods()]

    def _open_period(self) -> None:
        tables = (self.arrivals, self.topics, self.scored, self.right)
        if self.records == PERIODS * self.width and self.width < LAST_WIDTH:
            self.width *= 2
            self.times[: PERIODS // 2] = self.times[1::2]
            for table in tables:
                table[: PERIODS // 2] = table[::2] + table[1::2]
                table[PERIODS // 2 :] = 0
        for table in tables:
            table[self.records // self.width % PERIODS] = 0
