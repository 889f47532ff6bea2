"""What reaches the learner when only a sample is forwarded."""

import base64

import pytest

from tests.support.broker import PASSWORD, USER
from tests.support.cluster import Cluster
from tests.support.daemon import sample
from tests.support.prometheus import eventually

SHARE = 0.1


@pytest.fixture
def cluster(topics, tmp_path):
    """Over TLS with a login, which each of a learner's many connections must be given."""
    flags = {
        "cluster_max_sample_share": SHARE,
        "cluster_warm_up_records": 0,
        "kafka_security_protocol": "SASL_SSL",
        "kafka_ssl_ca_file": topics.broker.folder / "ca.crt",
        "kafka_sasl_username": USER,
    }
    secret = {"STREAMER_KAFKA_SASL_PASSWORD": PASSWORD}
    with Cluster(topics, tmp_path, 2, "SASLTLS", secret, **flags) as cluster:
        yield cluster


def figures_once(learner, name, least):
    def reached():
        figures = learner.api("view")["figures"]
        return figures[name] >= least and figures

    return eventually(reached, f"the learner to have {least} {name}")


def test_late_labels_find_records_that_were_not_sampled(cluster):
    learner, _ = cluster.launch(scorers=2)
    records = sample(1200, warm_up=200, label_share=0)
    answers = cluster.ask(records, partition=0)
    late = [(record["kind"], answer) for record, answer in zip(records, answers, strict=True)][200:]

    # By source and id, or by source alone, through the scorer that never saw the record.
    cluster.feed([{"id": a["id"], "source": a["source"], "label": k} for k, a in late[:50]], 1)
    cluster.feed([{"source": a["source"], "label": k} for k, a in late[50:100]], 1)
    # By id alone, keyed like the record.
    cluster.feed([{"id": a["id"], "label": k} for k, a in late[100:150]], 0)
    figures = figures_once(learner, "labels", 350)
    assert (figures["labels"], figures["unmatched_labels"]) == (350, 0)
    sampled = figures["records"] - 350
    assert sampled == pytest.approx(850 * SHARE, abs=30)

    through_api = [{"source": a["source"], "label": k} for k, a in late[150:170]]
    assert all(answer["learned"] for answer in learner.api("labels", through_api))
    cluster.feed([{"source": a["source"], "label": k} for k, a in late[:170]], 1)  # all repeats
    lost = [
        {"id": "nobody", "label": "a/b"},
        {"source": f"{cluster.input}:0:99999", "label": "a/b"},
        {"source": f"{cluster.input}:7:0", "label": "a/b"},
        {"source": f"{cluster.output}:0:0", "label": "a/b"},
        {"id": "somebody-else", "source": late[200][1]["source"], "label": "a/b"},
    ]
    cluster.feed(lost, 1)
    figures = figures_once(learner, "unmatched_labels", len(lost))
    assert (figures["labels"], figures["unmatched_labels"]) == (370, len(lost))
    rejects = eventually(lambda: len(found := cluster.rejects()) >= len(lost) and found, "rejects")
    assert all(reject["source"].startswith(f"{cluster.input}:1:") for reject in rejects)


def test_junk_is_rejected_and_a_record_too_long_for_a_parcel_is_learned(cluster):
    learner, _ = cluster.launch(scorers=1)
    cluster.feed([b"\xffjunk"], 0)
    long = {"id": "long", "text": "word " * 190_000, "label": "long/one"}
    assert cluster.ask([long], 0)[0]["source"] == f"{cluster.input}:0:1"
    assert figures_once(learner, "labels", 1)["records"] == 1
    (reject,) = eventually(cluster.rejects, "the reject")
    assert base64.b64decode(reject["base64"]) == b"\xffjunk"
    # Nobody asks for them, but weights that know a new class are soon published.
    serial = iter(range(10**6))
    said = lambda: cluster.ask([{"id": str(next(serial)), "text": "word"}])[0]["label"]  # noqa: E731
    eventually(lambda: said() == "long/one", "the class to reach the scorer", 50)
