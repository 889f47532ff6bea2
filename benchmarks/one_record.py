"""One record at a time: SOLHS against river's MultinomialNB, and the topic models against its LDA.

    python -m benchmarks.one_record [DATA] [RECORDS] [TOPIC_RECORDS]

All get the same word counts. A classifier learns all but the last tenth of the records, predicts
that tenth, and then tests and trains on it in turn. Last it learns the first part again, as a model
that is no longer young. The target is five times the peer's rate.

A topic model of 64 topics learns nine tenths of a shorter stream, since river's LDA is slow, and
transforms the rest. The target is a hundred times the peer's rate.
"""

import time
from collections.abc import Callable
from typing import Any

import click
from river import feature_extraction, naive_bayes, preprocessing

from streamer import LBLA, LDA, LGDA, SOLHS
from tests import needs

Examples = list[tuple[dict[str, int], str]]


def measure(model: Any, examples: Examples) -> dict[str, float]:
    """CPU microseconds per record for each kind of call, and accuracy."""
    cut = len(examples) * 9 // 10
    early, late = examples[:cut], examples[cut:]
    hits: list[bool] = []

    def test_then_train(x: dict[str, int], y: str) -> None:
        hits.append(model.predict_one(x) == y)
        model.learn_one(x, y)

    def timed(call: Callable[[dict[str, int], str], object], part: Examples) -> float:
        start = time.process_time()
        for x, y in part:
            call(x, y)
        if isinstance(model, SOLHS):
            model.flush()
        return (time.process_time() - start) / len(part) * 1e6

    return {
        "learn_one, from new": timed(model.learn_one, early),
        "predict_one": timed(lambda x, _: model.predict_one(x), late),
        "predict_proba_one": timed(lambda x, _: model.predict_proba_one(x), late),
        "test then train": timed(test_then_train, late),
        "accuracy": sum(hits) / len(hits),
        "learn_one, later": timed(model.learn_one, early),
    }


def measure_topics(model: Any, examples: Examples) -> dict[str, float]:
    """CPU microseconds per record for each kind of call."""
    cut, costs = len(examples) * 9 // 10, {}
    for call, part in (("learn_one", examples[:cut]), ("transform_one", examples[cut:])):
        method, start = getattr(model, call), time.process_time()
        for x, _ in part:
            method(x)
        costs[call] = (time.process_time() - start) / len(part) * 1e6
    return costs


@click.command(help=__doc__)
@click.argument("data", default="newsgroups")
@click.argument("records", type=click.IntRange(10), default=20_000)
@click.argument("topic_records", type=click.IntRange(10), default=300)
def main(data: str, records: int, topic_records: int) -> None:
    words = feature_extraction.BagOfWords()
    rows = needs.records(data)[:records]
    examples = [
        (row.get("counts") or words.transform_one(row["text"]), row["label"]) for row in rows
    ]
    ours, peer = measure(SOLHS(), examples), measure(naive_bayes.MultinomialNB(), examples)
    print(f"{data}, {len(examples):,} records")
    print(f"{'':20} {'SOLHS':>9} {'MultinomialNB':>14} {'ratio':>6}")
    print(f"{'accuracy':20} {ours.pop('accuracy'):9.3f} {peer['accuracy']:14.3f}")
    for call, cost in ours.items():
        print(f"{call:20} {cost:6.0f} µs {peer[call]:11.0f} µs {peer[call] / cost:6.1f}")

    examples = examples[:topic_records]
    peer = measure_topics(preprocessing.LDA(64, len(examples), seed=0), examples)
    print(f"\n{f'{len(examples):,} records':20} {'ours':>9} {'river LDA':>14} {'ratio':>6}")
    for kind in (LDA, LGDA, LBLA):
        for call, cost in measure_topics(kind(64), examples).items():
            name = f"{kind.__name__}.{call}"
            print(f"{name:20} {cost:6.0f} µs {peer[call]:11.0f} µs {peer[call] / cost:6.0f}")


if __name__ == "__main__":
    main()
