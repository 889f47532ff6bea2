"""`streamer kafka init`, `streamer check`, and starting with something amiss."""

import pytest

from streamer.checkpoint.store import load_model
from streamer.cluster.topics import Topics
from streamer.errors import SettingError
from streamer.settings import load
from tests.support.cluster import Cluster, execute
from tests.support.daemon import Job, sample
from tests.support.prometheus import eventually, free_address


@pytest.fixture
def flags(topics, tmp_path):
    urls = {name: topics.broker.url(topics.name(name)) for name in ("input", "output", "events")}
    return urls | {"state": tmp_path / "state", "role": "learner"}


def test_check_asks_for_init_and_is_then_content(flags, tmp_path):
    before = execute("check", **flags)
    assert before.returncode == 1 and before.stdout.count("run `streamer kafka init`") == 6
    made, again = (execute("kafka", "init", "--partitions=4", **flags) for _ in range(2))
    assert made.stdout.count("created") == again.stdout.count("found") == 6, made.stderr
    after = execute("check", **flags)
    assert after.returncode == 0 and "FIX" not in after.stdout, after.stdout
    assert f"{flags['input']} has 4 partition(s)" in after.stdout
    assert not list(tmp_path.iterdir())


def test_a_model_topic_that_would_expire_is_refused_by_all(flags, topics):
    flags["cluster_model_topic"] = topics.new("by-hand", 3)
    for command in (["kafka", "init"], ["check"], ["run"], ["run", "--role=scorer"]):
        chosen = {k: v for k, v in flags.items() if k != "role" or "--role=scorer" not in command}
        done = execute(*command, **chosen)
        assert done.returncode == 1
        assert "cleanup.policy is delete: set it to compact" in done.stdout + done.stderr


def test_check_names_an_absent_broker_once_and_local_faults_too(tmp_path):
    nobody = f"kafka://{free_address()}"
    (tmp_path / "file").touch()
    done = execute(
        "check",
        input=f"{nobody}/a",
        output=f"{nobody}/b",
        events=tmp_path / "no" / "events.jsonl",
        state=tmp_path / "file" / "state",
        console="0.0.0.0:8080",
        kafka_timeout_seconds=1,
    )
    subjects = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FIX")]
    assert subjects == ["settings:", "events:", "state:", "input:"] and done.returncode == 1
    assert "needs a token" in done.stdout and "check its address" in done.stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": "records.jsonl"}, "--input must be kafka://"),
        ({"rejects": "rejects.jsonl"}, "--rejects must be kafka://"),
        ({"output": "kafka://a/in"}, "--input and --output are both in"),
        ({"cluster_model_topic": "out"}, "are both out"),
        ({"events": "kafka://b/events"}, "same brokers"),
        ({"kafka_group": "my group"}, "--cluster-learner-topic"),
    ],
)
def test_settings_that_cannot_make_a_cluster_are_refused(change, message):
    usual = {"role": "scorer", "input": "kafka://a/in", "output": "kafka://a/out"}
    with pytest.raises(SettingError, match=message):
        Topics.of(load(usual | change, {}))


def test_a_single_process_becomes_a_learner_and_keeps_its_model(topics, tmp_path):
    records = sample(900)
    with Cluster(topics, tmp_path, partitions=2) as cluster:
        single = cluster.start("single").ready()
        cluster.ask(records[:600])
        single.terminate()
        learner, (scorer,) = cluster.launch(scorers=1)
        said = cluster.ask(records[600:])
        assert sum(a["label"] == r["kind"] for a, r in zip(said, records[600:], strict=True)) > 255
        eventually(lambda: learner.api("view")["figures"]["records"] >= 900, "the learner")

        # None of these may disturb the learner that is running.
        foreign = Job(tmp_path / "foreign", sample(10)).run().state
        assert "holds another model" in cluster.start("learner", state=foreign).last_words()
        misfit = cluster.start("learner", state=tmp_path / "empty", topics=8)
        assert "the setting topics is 8" in misfit.last_words()
        assert "--fields-text text" in cluster.start("scorer", fields_text="body").last_words()
        scorer.terminate()
        learner.terminate()
    assert load_model(cluster.flags["state"]).figures().records == 900


def test_a_scorer_waits_for_the_first_model_and_can_start_at_the_end(topics, tmp_path):
    old, new = sample(40)[:20], sample(40)[20:]
    with Cluster(topics, tmp_path, partitions=2, kafka_start="latest") as cluster:
        topics.produce(cluster.input, old)
        impatient, scorer = cluster.start("scorer"), cluster.start("scorer")
        for node in (impatient, scorer):
            eventually(lambda node=node: "first model" in node.get("/readyz"), "the reason")
        impatient.terminate()
        cluster.start("learner")
        cluster.await_shares([scorer])
        cluster.ask(new)
        assert len(cluster.predictions()) == len(new)


def test_scorers_that_come_and_go_in_good_order_repeat_nothing(topics, tmp_path, kafka_client):
    records = iter(sample(50_000, warm_up=100, label_share=0))
    flags = {
        "kafka_client": kafka_client,
        "cluster_warm_up_records": 0,
        "kafka_session_seconds": 30,
    }
    with Cluster(topics, tmp_path, partitions=4, detector="off", **flags) as cluster:
        _, (first,) = cluster.launch(scorers=1)
        second = cluster.start("scorer")

        def feed_until_it_has(count):
            cluster.feed(next(records) for _ in range(20))
            return len(second.partitions()) == count

        eventually(lambda: feed_until_it_has(2), "a second scorer to join")
        first.terminate()
        eventually(lambda: feed_until_it_has(4), "it to take over")
        assert len(cluster.answers()) == len(cluster.predictions())
