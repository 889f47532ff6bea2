"""The latest labels beside the predictions made before them, judged by the tree as it is now."""

from collections import Counter

import numpy as np

from streamer.arrays import Ints
from streamer.classes.layout import Layout
from streamer.state import Stateful

KEPT = 10_000  # labels behind the figures per class
ROLLING = 1_000  # labels behind the figures per level


class Scoreboard(Stateful):
    saved = ("count", "truths", "guesses")

    def __init__(self) -> None:
        self.count = 0
        self.truths = np.zeros(KEPT, np.int32)
        self.guesses = np.zeros(KEPT, np.int32)

    def add(self, truths: Ints, guesses: Ints) -> np.ndarray:
        """Returns a serial number for each label, by which it can be corrected."""
        serials = np.arange(self.count, self.count + len(truths))
        places = serials % KEPT
        self.truths[places], self.guesses[places] = truths, guesses
        self.count += len(truths)
        return serials

    def correct(self, serials: np.ndarray, truths: Ints) -> None:
        held = serials >= self.count - KEPT
        self.truths[serials[held] % KEPT] = truths[held]

    def by_level(self, layout: Layout) -> dict[str, float]:
        """A label counts at each level that it reaches, and at "leaf" wherever it ends."""
        truths, guesses = self._latest(ROLLING, layout)
        if not len(truths):
            return {}
        accuracy = {"leaf": float(layout.right(truths, guesses).mean())}
        for level, (true, guessed) in enumerate(
            zip(layout.lineage[truths].T, layout.lineage[guesses].T, strict=True), 1
        ):
            if (reached := true >= 0).any():
                accuracy[str(level)] = float((true == guessed)[reached].mean())
        return accuracy

    def by_class(self, layout: Layout) -> tuple[list[int], list[int]]:
        """For each class, how many of the labels are its own, and how many of those were right."""
        truths, guesses = self._latest(KEPT, layout)
        n_classes = len(layout.parents)
        right = np.bincount(truths[layout.right(truths, guesses)], minlength=n_classes)
        return np.bincount(truths, minlength=n_classes).tolist(), right.tolist()

    def confusions(self, layout: Layout) -> list[tuple[tuple[int, int], int]]:
        """((labelled class, predicted class), records), the most frequent first."""
        truths, guesses = self._latest(KEPT, layout)
        wrong = ~layout.right(truths, guesses) & (guesses >= 0)
        pairs = zip(truths[wrong].tolist(), guesses[wrong].tolist(), strict=True)
        return Counter(pairs).most_common()

    def _latest(self, limit: int, layout: Layout) -> tuple[Ints, Ints]:
        places = np.arange(max(0, self.count - limit), self.count) % KEPT
        return layout.survivors[self.truths[places]], layout.survivors[self.guesses[places]]
