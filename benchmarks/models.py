"""The tables of docs/models.md, in Markdown.

    python -m benchmarks.models [TABLE ...]

Discovery is off, and every other setting has its default. Only `speed` and `classes` hold timings.
"""

import time
import tracemalloc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from random import Random
from statistics import fmean
from typing import Any, get_args
from unittest.mock import patch

import click
import numpy as np

from streamer.classifiers.blend import PARTS, Blend
from streamer.classifiers.catalogue import CLASSIFIERS
from streamer.evaluation import dataset, scenarios, scoring
from streamer.evaluation.replay import replay
from streamer.model.model import Model
from streamer.options import ModelOptions, PriorName, TopicModelName
from streamer.records import terms
from streamer.records.fields import FieldNames
from streamer.transport.lines import BATCH_RECORDS
from tests import needs
from tests.classifiers.samples import generated, unlabelled
from tests.support.model import decoded, labels_of

SETS = ("reuters6", "newsgroups", "clinc150", "eth80", "scenes15")
TEXT_SETS, THESIS_SETS = SETS[:3], ("reuters6", "eth80", "scenes15")
PROTOCOLS = ("accuracy", "split", "one in ten")
TOPICAL = [name for name, path in CLASSIFIERS.items() if path.startswith("topical.")]

Rows = Iterator[Iterable[Any]]  # the first is the header


def options(**settings: Any) -> ModelOptions:
    return ModelOptions(detector="off", **settings)


@cache
def load(name: str, paired_words: int = terms.PAIRED_WORDS) -> dataset.Dataset:
    noise = needs.NOISE.get(name)
    with patch.object(terms, "PAIRED_WORDS", paired_words):
        return dataset.read(str(needs.data_file(name)), FieldNames(), options(), noise)


def stream_of(data: dataset.Dataset, protocol: str) -> scenarios.Stream:
    if protocol != "one in ten":
        return scenarios.build(protocol, data, 0)
    stream, random = scenarios.build("accuracy", data, 0), Random(0)
    return replace(stream, labelled=[random.random() < 0.1 for _ in stream.numbers])


def measure(data: dataset.Dataset, protocol: str, **settings: Any) -> dict[str, float]:
    stream = stream_of(data, protocol)
    played = replay(data, stream, options(**settings))
    return scoring.score("accuracy", None, stream, played, data.noise).scores


@cache
def blend_scores(name: str, protocol: str, without: str = "") -> dict[str, float]:
    with patch("streamer.model.model.make_classifier", partial(Blend, without=without)):
        return measure(load(name), protocol)


def blend_row(protocol: str, without: str = "") -> list[float]:
    return with_mean([blend_scores(name, protocol, without)["accuracy"] for name in SETS])


def with_mean(values: list[float]) -> list[float]:
    return [*values, fmean(values)]


def default() -> Rows:
    yield "Protocol", "Model", *SETS, "Mean"
    for protocol in PROTOCOLS:
        yield protocol, "blend", *blend_row(protocol)
    flat = [measure(load(name), "one in ten", classifier="flat")["accuracy"] for name in SETS]
    yield "one in ten", "flat", *with_mean(flat)


def parts() -> Rows:
    yield "Protocol", "Without", *SETS, "Mean"
    for protocol in ("accuracy", "one in ten"):
        whole = blend_row(protocol)
        for part in PARTS:
            changes = (100 * (np.array(blend_row(protocol, part)) - whole)).round(1)
            yield protocol, part, *(f"{change:+}" if change else "0" for change in changes)


def calibration() -> Rows:
    yield "Protocol", *SETS
    for protocol in PROTOCOLS:
        yield protocol, *(blend_scores(name, protocol)["calibration_error"] for name in SETS)


def models() -> Rows:
    yield "Classifier", "Prior or topic model", *THESIS_SETS
    variants = [("blend", "model", ""), ("flat", "model", "")]
    variants += [("hierarchy", "prior", prior) for prior in get_args(PriorName)]
    variants += [(name, "model", model) for name in TOPICAL for model in get_args(TopicModelName)]
    for classifier, setting, value in variants:
        settings = {"classifier": classifier, **({setting: value} if value else {})}
        found = (measure(load(name), "split", **settings)["accuracy"] for name in THESIS_SETS)
        yield classifier, value, *found


def pairs() -> Rows:
    yield "Word pairs", *TEXT_SETS
    usual = terms.PAIRED_WORDS
    limits = {"never": 0, f"in the first {usual} words": usual, "in the first 1,000": 1000}
    for title, limit in limits.items():
        yield title, *(measure(load(name, limit), "accuracy")["accuracy"] for name in TEXT_SETS)


def fading() -> Rows:
    """Half-way through newsgroups, five of its classes trade labels."""
    yield "half_life", "Nothing changes", "First 2,000 after the change", "Last 2,000"
    data = load("newsgroups")
    traders = sorted(set(data.labels))[::4]
    trades, middle = dict(zip(traders, traders[1:] + traders[:1], strict=True)), len(data) // 2
    later = [trades.get(label, label) for label in data.labels[middle:]]
    changed = replace(data, labels=data.labels[:middle] + later)
    for half_life in (options().half_life, 10_000, 3000, 1000):
        played = replay(changed, stream_of(data, "accuracy"), options(half_life=half_life))
        right = np.equal(played.truths, played.said)
        steady = measure(data, "accuracy", half_life=half_life)["accuracy"]
        yield half_life, steady, right[middle : middle + 2000].mean(), right[-2000:].mean()


def rate(model: Model, batches: list[Any]) -> int:
    """Records per CPU-second."""
    start = time.process_time()
    for batch in batches:
        model.process(batch)
    return round(sum(map(len, batches)) / (time.process_time() - start))


def speed() -> Rows:
    """The whole model without decoding: labelled training records, then unlabelled test ones."""
    yield "Labelled / unlabelled records per CPU-second", *THESIS_SETS
    for classifier in CLASSIFIERS:
        cells = []
        for data in map(load, THESIS_SETS):
            stream, model = stream_of(data, "split"), Model(options(classifier=classifier))
            cut, numbers, flags = stream.scored_from, stream.numbers, stream.labelled
            training = rate(model, [data.batch(numbers[:cut], flags[:cut], 0)])
            testing = rate(model, [data.batch(numbers[cut:], flags[cut:], cut)])
            cells.append(f"{training:,} / {testing:,}")
        yield classifier, *cells


def classes() -> Rows:
    """The blend on synthetic records, after 24,576 labelled ones."""
    yield "Classes", "Accuracy", "Mean confidence", "Model, MB", "Labelled/s", "Unlabelled/s"
    for n_classes in (10, 50, 500, 5000):
        *early, late, test = (generated(n_classes, BATCH_RECORDS, seed) for seed in range(13))
        batches = list(map(decoded, early))
        tracemalloc.start()
        model = Model(options())
        rate(model, batches)
        megabytes = tracemalloc.get_traced_memory()[0] // 10**6
        tracemalloc.stop()
        learning = rate(model, [decoded(late)])
        said = model.predict(decoded(test))
        accuracy = np.equal(labels_of(said), [row["label"] for row in test]).mean()
        predicting = rate(model, [decoded(unlabelled(test))])
        yield n_classes, accuracy, float(said.confidence.mean()), megabytes, learning, predicting


TABLES = {
    table.__name__: table
    for table in (default, calibration, parts, pairs, fading, models, speed, classes)
}


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}".removeprefix("0")
    return f"{value:,}" if isinstance(value, int) else value


@click.command(help=__doc__)
@click.argument("names", metavar="TABLE", nargs=-1, type=click.Choice(list(TABLES)))
def main(names: tuple[str, ...]) -> None:
    for name in names or TABLES:
        print(f"\n{name}\n")
        for number, row in enumerate(TABLES[name]()):
            cells = list(map(cell, row))
            print("|", " | ".join(cells), "|", flush=True)
            if number == 0:
                print("|" + " --- |" * len(cells))


if __name__ == "__main__":
    main()
