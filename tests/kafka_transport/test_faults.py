"""Each broker fault, met by the real daemon on the real broker."""

import base64
import json
import os
import time
from itertools import islice

import pytest
from kafka import TopicPartition

from streamer.transport.kafka.sink import MAX_UNCONFIRMED_MESSAGES
from tests.support.broker import Broker
from tests.support.kafka import Topics, before_any_record
from tests.support.pipeline import Pipeline
from tests.support.prometheus import eventually

FREEZE_SECONDS = float(os.environ.get("FREEZE_SECONDS", 1))


@pytest.fixture(scope="module")
def other_broker(_session_broker, tmp_path_factory):
    """This one creates topics when a writer asks after them."""
    with Broker(tmp_path_factory.mktemp("other")) as broker:
        yield broker


def assert_no_spinning(pipeline, seconds=1):
    """It may first work through the records that it had fetched."""

    def rests():
        before = pipeline.cpu_seconds()
        time.sleep(seconds)
        return pipeline.cpu_seconds() - before < seconds / 10

    eventually(rests, "it to leave the processor alone", seconds=30)


def running(pipeline, records=200):
    pipeline.feed(records)
    pipeline.start().await_answers()
    return pipeline


def delete(topics, topic):
    with topics.admin() as admin:
        admin.delete_topics([topic])


def group_offsets(pipeline):
    group = f"streamer.{pipeline.input}"
    with pipeline.topics.admin() as admin:
        return sum(one.offset for one in admin.list_group_offsets(group)[group].values())


@before_any_record
def test_a_broker_that_is_down_at_the_start_is_waited_for(pipeline, broker):
    pipeline.feed(200)
    broker.stop()
    pipeline.start().await_unready("waiting for kafka://")
    assert_no_spinning(pipeline)
    assert pipeline.terminate() == 0
    pipeline.start().await_unready("waiting for kafka://")
    broker.start()
    assert len(pipeline.finish()) == 200


def test_a_broker_restarted_mid_stream_costs_and_repeats_nothing(pipeline, broker):
    running(pipeline)
    for end in (broker.stop, broker.kill):
        pipeline.feed(5000)
        end()
        pipeline.await_unready("waiting for kafka://")
        assert_no_spinning(pipeline)
        broker.start()
    pipeline.feed(200)
    assert len(pipeline.finish()) == len(pipeline.sent)


def test_a_frozen_broker_is_waited_for(pipeline, broker):
    running(pipeline).feed(10_000)
    with broker.frozen():
        pipeline.await_unready("waiting for kafka://")
        assert_no_spinning(pipeline)
        assert_no_spinning(pipeline, FREEZE_SECONDS)
    pipeline.feed(200)
    eventually(lambda: group_offsets(pipeline) == len(pipeline.sent), "it to be back in its group")
    assert len(pipeline.finish()) == len(pipeline.sent)


def test_sigterm_with_results_unacknowledged_exits_and_loses_nothing(pipeline, broker):
    pipeline.feed(30_000)
    pipeline.start()
    eventually(lambda: pipeline.metric("streamer_records_total"), "the first records")
    with broker.frozen():
        assert pipeline.terminate() == 1
    assert "the next start sends them again" in pipeline.last_words()
    pipeline.start().finish()


def test_an_output_that_takes_nothing_stops_the_reading(pipeline, topics, other_broker):
    downstream = Topics(other_broker)
    downstream.create(pipeline.output)
    pipeline.start(output=other_broker.url(pipeline.output), checkpoint_seconds=3600).await_ready()
    records = 2 * MAX_UNCONFIRMED_MESSAGES
    with other_broker.frozen():
        topics.produce(pipeline.input, [b'{"text": "card"}'] * records)
        pipeline.await_unready(f"waiting for {other_broker.url(pipeline.output)}")
        assert_no_spinning(pipeline)
        assert pipeline.metric("streamer_records_total") < 0.6 * records
        eventually(lambda: pipeline.metric("streamer_consumer_lag_records") > records / 4, "lag")
    assert len({one["source"] for one in downstream.read(pipeline.output, records)}) == records


@before_any_record
def test_a_missing_input_topic_is_waited_for(pipeline, topics):
    delete(topics, pipeline.input)
    pipeline.start().await_unready("the topic does not exist")
    topics.create(pipeline.input)
    pipeline.feed(200)
    pipeline.finish()


def test_added_partitions_are_read_from_their_beginning(pipeline, topics):
    running(pipeline)
    with topics.admin() as admin:
        admin.create_partitions({pipeline.input: 5})
        admin.wait_for_topics([pipeline.input])
    pipeline.feed(100, partition=4)
    pipeline.feed(100)
    assert len(pipeline.finish()) == 400


def test_expired_offsets_stop_it_until_it_is_told_to_go_on(pipeline, topics):
    pipeline.feed(100, partition=0)
    pipeline.start().finish()
    topics.produce(pipeline.input, [{"text": "expires unread"}] * 50, partition=0)
    pipeline.feed(100, partition=0)
    with topics.admin() as admin:
        admin.delete_records({TopicPartition(pipeline.input, 0): 150})
    assert "offsets 100 to 149 were deleted" in pipeline.start().last_words()
    pipeline.start(kafka_lost_offsets="continue").finish()
    assert "offsets 100 to 149 were deleted" in pipeline.log()


def test_a_recreated_input_topic_stops_it_until_it_is_told_to_go_on(pipeline, topics):
    running(pipeline)
    delete(topics, pipeline.input)
    pipeline.await_unready("the topic does not exist")
    assert_no_spinning(pipeline)
    topics.create(pipeline.input, 3)
    assert "a new one of the same name" in pipeline.last_words()
    pipeline.feed(600)  # so that the old offsets exist again
    assert "a new one of the same name" in pipeline.start().last_words()
    assert len(pipeline.start(kafka_lost_offsets="continue").await_answers()) == 800


def test_a_missing_output_topic_is_waited_for(pipeline, topics):
    delete(topics, pipeline.output)
    pipeline.feed(200)
    pipeline.start().await_unready(f"{pipeline.output}: the topic does not exist")
    assert_no_spinning(pipeline)
    topics.create(pipeline.output)
    pipeline.finish()


def test_an_output_topic_deleted_mid_stream_drops_no_later_result(pipeline, topics):
    running(pipeline)
    eventually(lambda: group_offsets(pipeline) == 200, "a checkpoint")
    delete(topics, pipeline.output)
    pipeline.feed(200)
    ended = lambda: pipeline.process.poll() is not None  # noqa: E731
    eventually(lambda: ended() or pipeline.output in pipeline.get("/readyz"), "it to notice")
    topics.create(pipeline.output, 2)
    del pipeline.sent[:200]
    assert len(pipeline.await_answers()) >= 200


def test_a_broker_that_creates_topics_creates_outputs_but_no_input(
    other_broker, tmp_path, kafka_client
):
    with Pipeline(Topics(other_broker), tmp_path, kafka_client=kafka_client) as pipeline:
        delete(pipeline.topics, pipeline.output)
        pipeline.feed(200)
        pipeline.start().await_ready().await_answers()
        delete(pipeline.topics, pipeline.input)
        pipeline.await_unready("the topic does not exist")
        assert_no_spinning(pipeline)
        assert "the topic does not exist" in pipeline.get("/readyz")


def test_a_refused_result_stops_it_and_is_sent_by_the_next_start(pipeline, topics):
    pipeline.output = topics.new("narrow", configs={"max.message.bytes": "2000"})
    pipeline.job.flags["output"] = topics.broker.url(pipeline.output)
    running(pipeline)
    pipeline.sent.append(record := {"id": "long-key", "text": "charged twice"})
    topics.produce(pipeline.input, [record], [os.urandom(4000)])
    words = pipeline.last_words()
    assert pipeline.output in words and "toolarge" in words.lower().replace(" ", "")
    topics.configure(pipeline.output, {"max.message.bytes": "100000"})
    pipeline.start().finish()


def test_tombstones_and_aborted_records_are_passed_over(pipeline, topics):
    running(pipeline)
    topics.produce(pipeline.input, [None] * 5, [b"gone"] * 5)
    upstream = topics.producer({"transactional.id": pipeline.input})
    upstream.init_transactions()
    for name, end in [("kept", upstream.commit_transaction), ("no", upstream.abort_transaction)]:
        upstream.begin_transaction()
        upstream.produce(pipeline.input, json.dumps({"id": name, "text": "a card"}), partition=0)
        upstream.flush()
        end()
    pipeline.sent.append({"id": "kept"})
    eventually(lambda: group_offsets(pipeline) == 209, "the offsets to pass the markers")
    assert len(pipeline.finish()) == 201
    assert topics.size(pipeline.rejects) == 0


def test_keys_are_kept_and_rejects_can_be_replayed(pipeline, topics):
    bad = b"\xff" + os.urandom(900_000)  # too long for one message, once in base64
    topics.produce(pipeline.input, [bad], [b"bad"], partition=0)
    running(pipeline).finish()
    predictions = list(islice(filter(None, topics.messages(pipeline.output)), 200))
    assert all(json.loads(one.value())["id"].encode() == one.key() for one in predictions)
    parts = topics.read_all(pipeline.rejects)
    assert {part["source"] for part in parts} == {f"{pipeline.input}:0:0"}
    assert b"".join(base64.b64decode(part["base64"]) for part in parts) == bad


@before_any_record
def test_a_second_instance_stops_and_leaves_the_first_alone(pipeline, topics, tmp_path):
    running(pipeline)
    eventually(lambda: group_offsets(pipeline) == 200, "the first to join")
    shared = {k: v for k, v in pipeline.job.flags.items() if k not in ("state", "metrics")}
    with Pipeline(topics, tmp_path / "second", **shared) as second:
        second.start().await_unready("is in use")
        pipeline.feed(200)
        assert f"the consumer group streamer.{pipeline.input} is in use" in second.last_words()
    assert len(pipeline.finish()) == 400


@before_any_record
def test_a_fresh_state_on_an_old_group_reads_all_history(pipeline, tmp_path):
    running(pipeline)
    eventually(lambda: group_offsets(pipeline) == 200, "the group's offsets")
    pipeline.kill()  # so that the group still lists it
    pipeline.job.state = pipeline.job.flags["state"] = tmp_path / "fresh"
    assert len(pipeline.start().finish()) == 400
