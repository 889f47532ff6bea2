"""Three scorers and a learner beside one process, on the same streams of real posts."""

import dataclasses
import math
from random import Random

import pytest

from streamer.evaluation import dataset, scenarios
from streamer.evaluation.replay import Replay, replay
from streamer.evaluation.scoring import score
from streamer.options import ModelOptions
from streamer.records.fields import FieldNames
from tests import needs
from tests.support.cluster import Cluster
from tests.support.prometheus import eventually

pytestmark = pytest.mark.timeout(900)

PARTITIONS = 6
IN_FLIGHT = 600  # so that the partitions advance together, as they do on a live topic


@pytest.fixture(scope="module")
def posts():
    data = dataset.read(str(needs.data_file("newsgroups")), FieldNames(), ModelOptions(), None)
    texts = [record["text"] for record in needs.records("newsgroups")]
    assert len(texts) == len(data)
    return data, texts


def replay_on(cluster, data, texts, stream, in_flight):
    """The stream as scorers answer it, when it is sent as fast as they take it."""
    records = [
        {"id": str(at), "text": texts[number]}
        | ({"label": data.labels[number]} if labelled else {})
        for at, (number, labelled) in enumerate(zip(stream.numbers, stream.labelled, strict=True))
    ]
    learner, _ = cluster.launch(scorers=3)
    for start in range(0, len(records), in_flight):
        cluster.feed(records[start : start + in_flight])
        answers = cluster.answers(seconds=800)
    eventually(lambda: learner.api("view")["figures"]["records"] == len(records), "the learner")
    learner.terminate()
    alerts = cluster.events_of("class_discovered")
    announced = {alert["class_id"]: alert["label"] for alert in alerts}
    said = [answers[record["id"]] for record in records]
    return Replay(
        truths=[data.labels[number] for number in stream.numbers],
        said=[announced.get(one["class_id"], one["label"] or "") for one in said],
        groups=[one["class_id"] for one in said],
        confidence=[one["confidence"] for one in said],
        alerts=alerts,
    )


def interleaved(stream, seed):
    """In another order in which the partitions might have been read."""
    random, order = Random(seed), []
    for start in range(0, len(stream.numbers), IN_FLIGHT):
        stop = min(start + IN_FLIGHT, len(stream.numbers))
        for partition in random.sample(range(PARTITIONS), PARTITIONS):
            order += range(start + partition, stop, PARTITIONS)
    order.sort(key=lambda at: at >= stream.scored_from)
    numbers, labelled = (
        [column[at] for at in order] for column in (stream.numbers, stream.labelled)
    )
    return dataclasses.replace(stream, numbers=numbers, labelled=labelled)


def compare(topics, folder, posts, scenario, in_flight, other_orders):
    """The cluster's scores, and for each of them one process's in several orders."""
    data, texts = posts
    stream = scenarios.build(scenario, data, 0)
    with Cluster(topics, folder, PARTITIONS, checkpoint_seconds=30) as cluster:
        played = replay_on(cluster, data, texts, stream, in_flight)
    together = score(scenario, 0, stream, played, None).scores
    orders = [stream, *(interleaved(stream, seed) for seed in range(other_orders))]
    runs = [score(scenario, 0, one, replay(data, one, ModelOptions()), None) for one in orders]
    alone = {name: [run.scores.get(name, math.nan) for run in runs] for name in together}
    for name, value in together.items():
        others = " ".join(f"{one:.4g}" for one in alone[name])
        print(f"{scenario} {name}: cluster {value:.4g}, one process {others}")
    return together, alone


def test_accuracy_from_a_cold_start_on_a_backlog(topics, tmp_path, posts):
    together, alone = compare(topics, tmp_path, posts, "accuracy", len(posts[1]), 0)
    assert together["accuracy"] > alone["accuracy"][0] - 0.01


def test_discovery(topics, tmp_path, posts):
    """With five hidden classes, one alert moves f1 by up to .1, and order alone can cause one."""
    for attempt in range(3):  # the cluster's order is left to chance, and may be the worst of six
        (folder := tmp_path / str(attempt)).mkdir()
        together, alone = compare(topics, folder, posts, "discover", IN_FLIGHT, 4)
        if together["found"] >= 3 and together["f1"] >= min(alone["f1"]) - 0.05:
            assert together["known_accuracy"] > min(alone["known_accuracy"]) - 0.01
            return
    pytest.fail(f"three clusters in a row did worse than one process; the last: {together}")
