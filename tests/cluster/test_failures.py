"""The roles as real processes, killed and replaced."""

import itertools
import shutil
import signal
import time
from datetime import datetime

import pytest

from streamer.checkpoint.store import load_model
from streamer.demo.phrases import NEW_KIND
from streamer.demo.tickets import tickets
from tests.support.cluster import Cluster
from tests.support.daemon import sample
from tests.support.prometheus import eventually

pytestmark = pytest.mark.timeout(600)

PROMISED_SECONDS = 5
NEW_CLASS = "class_discovered"


def learned(learner, cluster):
    """The learner's figures, once it has had every record that was sent."""

    def caught_up():
        figures = learner.api("view")["figures"]
        return figures["records"] >= len(cluster.sent) and figures

    return eventually(caught_up, "the learner to catch up")


def labels_of(learner):
    return {row["label"]: row["class_id"] for row in learner.api("classes")}


def first_said(cluster, label, stream):
    """When the last partition first got this label, with `stream` going to each in turn."""
    times, seen = {}, 0
    deadline = time.monotonic() + 120
    while len(times) < cluster.partitions:
        assert time.monotonic() < deadline, f"only partitions {set(times)} got {label}"
        cluster.feed(itertools.islice(stream, 4 * cluster.partitions))
        cluster.answers()
        predictions = cluster.predictions()
        for one in predictions[seen:]:
            if label(one["label"] or ""):
                times.setdefault(one["source"].split(":")[1], one["time"])
        seen = len(predictions)
    return max(times.values())


def test_three_scorers_and_a_learner_come_through_kills(topics, tmp_path):
    stream = tickets(new_kind_from=4000)
    # Plain cases of the new kind, many enough that each scorer has one in every round.
    others = tickets(seed=1, warm_up=0, new_kind_from=0)
    probes = (
        {"id": f"probe-{one['id']}", "text": one["text"]}
        for one in others
        if one["kind"] == NEW_KIND
    )

    def feed(count):
        cluster.feed(itertools.islice(stream, count))

    with Cluster(topics, tmp_path, cluster_warm_up_records=1000) as cluster:
        learner, scorers = cluster.launch(scorers=3)
        feed(1500)
        cluster.answers()
        feed(500)
        scorers.pop().kill()
        feed(500)
        cluster.answers()
        scorers.append(cluster.start("scorer"))
        feed(500)
        cluster.await_shares(scorers)
        feed(500)
        learner.kill()
        feed(500)
        cluster.answers()  # with no learner at all
        learner = cluster.start("learner").ready()
        learned(learner, cluster)

        while not learned(learner, cluster)["branches_added"]:
            assert len(cluster.sent) < 10_000, "the new class was not found"
            feed(100)
        (alert,) = eventually(lambda: cluster.events_of(NEW_CLASS), "the alert")
        born = datetime.fromisoformat(alert["time"]).timestamp()
        routed = first_said(cluster, alert["label"].__eq__, probes) - born
        asked = time.time()
        learner.api("curate", {"action": "rename", "class_id": alert["class_id"], "name": "keys"})
        renamed = first_said(cluster, lambda label: label.endswith("/keys"), probes) - asked
        print(f"the branch reached every scorer in {routed:.2f} s, its name in {renamed:.2f} s")
        assert max(routed, renamed) < PROMISED_SECONDS

        learner.kill()  # before a checkpoint can hold the name
        shutil.rmtree(cluster.flags["state"])
        feed(1000)
        learner = cluster.start("learner").ready()
        figures = learned(learner, cluster)
        assert labels_of(learner)[f"{alert['parent']}/keys"] == alert["class_id"]
        answers = cluster.answers()
        for node in (*scorers, learner):
            node.terminate()
        assert cluster.events_of(NEW_CLASS) == [alert]

    labels = sum("label" in record for record in cluster.sent)
    figures = load_model(cluster.flags["state"]).figures()
    assert (figures.records, figures.labels) == (len(cluster.sent), labels)
    assert len(answers) == len(cluster.sent)
    assert len({answer["model_version"] for answer in answers.values()}) > 10


def test_a_superseded_learner_is_fenced_and_a_lost_disk_forgets_nothing(topics, tmp_path):
    records = sample(600, warm_up=300, label_share=0)
    with Cluster(topics, tmp_path, partitions=2, cluster_warm_up_records=0) as cluster:
        first, (scorer,) = cluster.launch(scorers=1)
        cluster.feed(records)
        learned(first, cluster)
        class_id = labels_of(first)[records[0]["kind"]]
        first.api("curate", {"action": "rename", "class_id": class_id, "name": "by/first"})
        assert first.api("labels", {"id": records[-1]["id"], "label": "by/api"})["learned"]

        first.process.send_signal(signal.SIGSTOP)  # as on a node that has been cut off
        second = cluster.start("learner", state=tmp_path / "elsewhere").ready()
        first.process.send_signal(signal.SIGCONT)
        assert "another learner has taken over" in first.last_words()

        eventually(lambda: second.api("view")["figures"]["late_labels"], "the API's label")
        figures = learned(second, cluster)
        assert (figures["records"], figures["labels"]) == (600, 301)
        assert labels_of(second)["by/first"] == class_id
        second.api("curate", {"action": "undo"})
        assert labels_of(second)[records[0]["kind"]] == class_id

        # The first one's disk is behind, and must not bring its old tree back.
        third = cluster.start("learner").ready()
        assert "another learner has taken over" in second.last_words()
        assert "by/first" not in labels_of(third)
        assert learned(third, cluster)["records"] == 600
        assert scorer.get("/readyz") == "ready\n"


def test_both_roles_come_through_pauses_and_a_broker_restart(topics, tmp_path, kafka_client):
    records = sample(600)
    flags = {"kafka_timeout_seconds": 2, "kafka_client": kafka_client}
    with Cluster(topics, tmp_path, partitions=2, cluster_warm_up_records=0, **flags) as cluster:
        learner, (scorer,) = cluster.launch(scorers=1)
        cluster.feed(records[:300])
        with topics.broker.frozen():
            for node in (learner, scorer):
                eventually(lambda node=node: "waiting" in node.get("/readyz"), "trouble to show")
            time.sleep(6)  # past a transaction's deadline
        cluster.feed(records[300:400])
        cluster.answers()
        scorer.process.send_signal(signal.SIGSTOP)
        cluster.feed(records[400:500])
        group = cluster.names.input.group
        with topics.admin() as admin:
            members = lambda: admin.describe_groups([group])[group]["members"]  # noqa: E731
            eventually(lambda: not members(), "the group to drop the scorer")
        scorer.process.send_signal(signal.SIGCONT)
        topics.broker.restart()
        cluster.feed(records[500:])
        cluster.answers()
        assert learned(learner.ready(), cluster)["labels"] == 600
        scorer.ready().terminate()
        learner.terminate()
