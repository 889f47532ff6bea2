"""Where the model's time goes."""

from time import perf_counter

STAGES = ("vocabulary", "topics", "classifier", "discovery", "bookkeeping")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = dict.fromkeys(STAGES, 0.0)
        self._last = 0.0

    def start(self) -> None:
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """The time since the last lap was this stage's."""
        last, self._last = self._last, perf_counter()
        self.seconds[stage] += self._last - last
