"""Alerts on a generated stream in which nothing is new, against the number allowed.

    python -m benchmarks.false_alerts [--records N] [--rate R] [--labelled SHARE]

The classes differ a hundredfold in size and have subtopics of their own. Words follow Zipf's law,
and records hold from three words to several hundred. A labelled warm-up comes first.
"""

from array import array
from collections import Counter
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import click
import numpy as np

from streamer.discovery import scout
from streamer.discovery.search import Candidate, search
from streamer.model.model import Model
from streamer.options import ModelOptions
from streamer.records.records import Records
from streamer.records.terms import read_terms

FAMILIES, CLASSES, SUBTOPICS = 10, 100, 5  # the last is per class
WORDS, THEME_WORDS = 200_000, 200  # in all, and of one family, class or subtopic
THEME_SHARES = (0.1, 0.2, 0.15)  # of a record's words, from those three; the rest are general
WARM_UP, BATCH, REPORTS = 10_000, 2000, 10


class Stream:
    def __init__(self, seed: int, labelled: float) -> None:
        self.random, self.labelled = np.random.default_rng(seed), labelled
        sizes = 1 / np.arange(1, CLASSES + 1)
        parts = self.random.dirichlet(np.ones(SUBTOPICS), CLASSES)
        self.shares = (parts * sizes[:, None]).ravel() / sizes.sum()
        n_themes = FAMILIES + CLASSES + len(self.shares)
        self.themes = 100 + self._zipf(WORDS - 100, n_themes * THEME_WORDS).reshape(n_themes, -1)

    def records(self, start: int, size: int) -> Records:
        random = self.random
        subtopics = random.choice(len(self.shares), size, p=self.shares)
        classes = subtopics // SUBTOPICS
        themes = np.stack([classes % FAMILIES, FAMILIES + classes, FAMILIES + CLASSES + subtopics])
        lengths = random.lognormal(3.2, 0.9, size).clip(3, 2000).astype(np.intp)
        rows = np.repeat(np.arange(size), lengths)
        levels = np.searchsorted(np.cumsum(THEME_SHARES), random.random(len(rows)))
        words, themed = self._zipf(WORDS, len(rows)), levels < len(themes)
        ranks = self._zipf(THEME_WORDS, int(themed.sum()))
        words[themed] = self.themes[themes[levels[themed], rows[themed]], ranks]

        entries, counts = np.unique(rows * WORDS + words, return_counts=True)
        indices = array("Q", (entries % WORDS).tobytes())
        values = array("d", counts.astype(np.float64).tobytes())
        bounds = np.searchsorted(entries, np.arange(size + 1) * WORDS).tolist()
        terms, _ = read_terms([(indices[a:b], values[a:b]) for a, b in pairwise(bounds)], True)
        told = (np.arange(start, start + size) < WARM_UP) | (random.random(size) < self.labelled)
        labels: list[str | None] = [None] * size
        for row in np.flatnonzero(told):
            labels[row] = f"family-{classes[row] % FAMILIES}/class-{classes[row]}"
        ids = list(map(str, range(start, start + size)))
        return Records(ids, ids, labels, [""] * size, list(range(size)), terms)

    def _zipf(self, n: int, size: int) -> np.ndarray:
        """Ranks below n, each about as likely as its inverse."""
        return ((n + 1) ** self.random.random(size)).astype(np.int64) - 1


@click.command(help=__doc__)
@click.option("--records", type=click.IntRange(1), default=5_000_000, show_default=True)
@click.option(
    "--rate",
    type=click.FloatRange(0, 1000, min_open=True),
    default=ModelOptions().false_alerts_per_million,
    show_default=True,
    help="false_alerts_per_million.",
)
@click.option(
    "--labelled",
    type=click.FloatRange(0, 1),
    default=0.0,
    show_default=True,
    help="The share of records with a label after the warm-up.",
)
@click.option("--seed", default=0, show_default=True)
def main(records: int, rate: float, labelled: float, seed: int) -> None:
    model, stream = Model(ModelOptions(false_alerts_per_million=rate)), Stream(seed, labelled)
    evidence: list[float] = []  # the highest of each search
    events: Counter[str] = Counter()

    def watched_search(*arguments: Any) -> list[Candidate]:
        candidates = search(*arguments)
        evidence.append(max((candidate.evidence for candidate in candidates), default=0.0))
        return candidates

    print(f"An alert needs {model.detector.scout.needed:.1f} nats of evidence.")
    print(f"{'records':>10} {'searches':>9} {'highest evidence':>17} {'alerts':>7} {'allowed':>8}")
    with patch.object(scout, "search", watched_search):
        for start in range(0, records, BATCH):
            stop = min(start + BATCH, records)
            outcome = model.process(stream.records(start, stop - start))
            events.update(event["type"] for event in outcome.events)
            if stop * REPORTS // records > start * REPORTS // records:
                print(
                    f"{stop:10,} {len(evidence):9,} {max(evidence, default=0):17.1f} "
                    f"{events['class_discovered']:7} {rate * stop / 1e6:8.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
