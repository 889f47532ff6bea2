"""Real posts through the real broker and daemon, watched by a real Prometheus."""

from collections import Counter

import pytest

from tests import needs
from tests.support.pipeline import Pipeline
from tests.support.prometheus import prometheus

HELD_BACK = "sci/sci.space"
LABELLED = 7000


@pytest.fixture(scope="module")
def posts():
    """Labelled posts of the other groups; then the rest unlabelled, with the held-back group."""
    records = needs.records("newsgroups")
    assert HELD_BACK in {record["label"] for record in records}
    early = [record for record in records[:LABELLED] if record["label"] != HELD_BACK]
    late = [
        {"id": record["id"], "text": record["text"], "truth": record["label"]}
        for record in records[LABELLED:]
    ]
    return early, late


@pytest.mark.parametrize(
    ("model", "kafka_client"),
    [("lda", "kafka-python"), ("lgda", "confluent-kafka"), ("lbla", "kafka-python")],
)
def test_a_held_back_newsgroup_is_found_and_scraped(topics, tmp_path, posts, model, kafka_client):
    early, late = posts
    settings = {"model": model, "kafka_client": kafka_client}
    with (
        Pipeline(topics, tmp_path, stream=iter(early + late), **settings) as pipeline,
        prometheus(tmp_path, [pipeline.job.flags["metrics"]]) as scraper,
    ):
        pipeline.feed(len(early))
        pipeline.start().await_answers()
        pipeline.feed(len(late) - 1000)
        predictions = pipeline.await_answers()

        truth = {record["id"]: record["truth"] for record in late}
        routed = [(one["class_id"], truth[one["id"]]) for one in predictions if one["id"] in truth]
        found = Counter(at for at, label in routed if label == HELD_BACK).most_common(1)[0][0]
        members = Counter(label for at, label in routed if at == found)
        assert members[HELD_BACK] > members.total() / 2
        events = topics.read(pipeline.events, lambda events: _birth(events, found))
        birth = _birth(events, found)
        assert {"space", "nasa", "orbit", "launch", "shuttle"} & set(birth["top_words"])

        ((_, accuracy),) = scraper.wait_for('streamer_accuracy{level="leaf"}')
        assert 0.7 < accuracy < 1
        ((branch, _),) = scraper.wait_for(f'streamer_branch_info{{class_id="{found}"}}')
        assert branch["label"].startswith(branch["parent"])
        scraper.wait_for("streamer_branches_added_total >= 1")

        assert pipeline.terminate() == 0
        pipeline.feed(1000)
        assert len(pipeline.start().finish()) == len(early) + len(late)
        assert [e for e in topics.read_all(pipeline.events) if _birth([e], found)] == [birth]


def _birth(events, class_id):
    births = (event for event in events if event["type"] == "class_discovered")
    return next((event for event in births if event["class_id"] == class_id), None)
