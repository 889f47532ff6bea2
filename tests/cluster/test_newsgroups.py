"""Three scorers and a learner beside one process, on the same streams of real posts."""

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


def compare(topics, folder, posts, scenario, seed=0, in_flight=IN_FLIGHT):
    data, texts = posts
    stream = scenarios.build(scenario, data, seed)
    with Cluster(topics, folder, checkpoint_seconds=30) as cluster:
        played = [replay_on(cluster, data, texts, stream, in_flight)]
    played.append(replay(data, stream, ModelOptions()))
    together, alone = (score(scenario, seed, stream, one, None).scores for one in played)
    for name in sorted(together.keys() & alone.keys()):
        print(f"{scenario} {name}: cluster {together[name]:.4g}, one process {alone[name]:.4g}")
    return together, alone


def test_accuracy_from_a_cold_start_on_a_backlog(topics, tmp_path, posts):
    together, alone = compare(topics, tmp_path, posts, "accuracy", in_flight=len(posts[1]))
    assert together["accuracy"] > alone["accuracy"] - 0.01


def test_discovery(topics, tmp_path, posts):
    together, alone = compare(topics, tmp_path, posts, "discover")
    assert alone["f1"] > 0.5
    assert together["f1"] >= alone["f1"] - 0.05
    assert together["known_accuracy"] > alone["known_accuracy"] - 0.01
