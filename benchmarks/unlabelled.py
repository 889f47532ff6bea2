"""Grouping a stream that has no labels: streamer against river's TextClust.

    python -m benchmarks.unlabelled [DATA ...] [--records N]

Each system reads the same shuffled sample of texts and assigns every record before learning it.
The second half is scored against the labels, by adjusted Rand index and number of groups.
"""

import json
import random
import tempfile
from pathlib import Path
from typing import Any

import click
from river import cluster, feature_extraction
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from streamer.evaluation import dataset
from streamer.evaluation.replay import replay
from streamer.evaluation.scenarios import Stream
from streamer.evaluation.scoring import adjusted_rand
from streamer.options import ModelOptions
from streamer.records.fields import FieldNames
from tests import needs

PEERS: dict[str, dict[str, Any]] = {
    "TextClust, defaults": {},
    "TextClust, automatic radius": {"auto_r": True},
}


def streamer_groups(rows: list[dict[str, str]]) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        data = dataset.read(str(path), FieldNames(), ModelOptions(), None)
    stream = Stream(list(range(len(rows))), [False] * len(rows), len(rows) // 2)
    return replay(data, stream, ModelOptions()).groups[stream.scored_from :]


def textclust_groups(rows: list[dict[str, str]], settings: dict[str, Any]) -> list[int]:
    words = feature_extraction.BagOfWords(stop_words=set(ENGLISH_STOP_WORDS))
    model, groups = cluster.TextClust(**settings), []
    for position, row in enumerate(rows):
        counts = words.transform_one(row["text"])
        if position >= len(rows) // 2:
            groups.append(model.predict_one(counts))
        model.learn_one(counts)
    return groups


@click.command(help=__doc__)
@click.argument("names", metavar="DATA", nargs=-1)
@click.option("--records", type=click.IntRange(100), default=3000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(names: tuple[str, ...], records: int, seed: int) -> None:
    print(f"{'data':11} {'system':28} {'adjusted Rand':>13} {'groups':>7} {'classes':>8}")
    for name in names or ("reuters6", "newsgroups", "clinc150"):
        rows = [row for row in needs.records(name) if row["label"] != needs.NOISE.get(name)]
        rows = random.Random(seed).sample(rows, min(records, len(rows)))
        truths = [row["label"] for row in rows[len(rows) // 2 :]]
        for system in ("streamer", *PEERS):
            peer = PEERS.get(system)
            groups = streamer_groups(rows) if peer is None else textclust_groups(rows, peer)
            index, found = adjusted_rand(truths, groups), len(set(groups) - {-1})
            print(f"{name:11} {system:28} {index:13.3f} {found:7} {len(set(truths)):8}", flush=True)


if __name__ == "__main__":
    main()
