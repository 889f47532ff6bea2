"""The source and the sink on their own, on the real broker."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing
from operator import itemgetter
from threading import Event

import msgspec
import pytest

from streamer.errors import StreamerError
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.options import KafkaOptions
from streamer.transport.kafka.sink import KafkaSink
from streamer.transport.kafka.source import BATCH_BYTES, KafkaSource
from tests.support.prometheus import eventually

CODECS = ("none", "gzip", "lz4", "snappy", "zstd")


@pytest.fixture
def connect(broker, kafka_client):
    with ExitStack() as stack:

        def connect(kind, topic, **settings):
            options = KafkaOptions(**{"client": kafka_client, "timeout_seconds": 3} | settings)
            return stack.enter_context(closing(kind(broker.url(topic), options, Event())))

        yield connect


def read(source, count):
    batches = []

    def enough():
        batches.append(source.read())
        return sum(len(batch.payloads) for batch in batches) >= count

    eventually(enough, f"{count} records")
    return batches


def payloads(batches):
    return [payload for batch in batches for payload in batch.payloads]


def test_every_codec_is_read(topics, connect):
    topic = topics.new("codecs")
    sent = [codec.encode() * 200 for codec in CODECS]
    for codec, value in zip(CODECS, sent, strict=True):
        topics.produce(topic, [value], settings={"compression.type": codec})
    source = connect(KafkaSource, topic)
    source.start(None)
    assert payloads(read(source, len(sent))) == sent


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec_is_written(topics, connect, codec):
    topic = topics.new("codec")
    sink = connect(KafkaSink, topic, compression=codec)
    sink.start(None, rewind=False)
    values = [{"text": "again and " * 100, "n": n} for n in range(50)]
    sink.write(msgspec.json.Encoder().encode_lines(values))
    sink.flush()
    assert topics.read_all(topic) == values
    segment = next((topics.broker.folder / "data" / f"{topic}-0").glob("*.log")).read_bytes()
    attributes = segment[22]  # of the first record batch
    assert attributes & 7 == ("none", "gzip", "snappy", "lz4", "zstd").index(codec)


def test_keys_are_placed_as_java_places_them(topics, connect):
    ours, theirs = topics.new("ours", 5), topics.new("theirs", 5)
    keys = [b"customer-%d" % n for n in range(40)]
    topics.produce(theirs, [b"{}"] * 40, keys, {"partitioner": "murmur2"})
    sink = connect(KafkaSink, ours)
    sink.start(None, rewind=False)
    sink.write(b"{}\n" * 40, keys)
    sink.flush()

    def places(topic):
        source = connect(KafkaSource, topic)
        source.start(None)
        pairs = (zip(batch.keys, batch.sources, strict=True) for batch in read(source, 40))
        return {key: origin.split(":")[1] for batch in pairs for key, origin in batch}

    assert places(ours) == places(theirs)


def test_a_position_from_one_client_serves_the_other(topics, connect, kafka_client):
    topic = topics.new("resume", 2)
    topics.produce(topic, [b"a", b"b"], partition=0)
    first = connect(KafkaSource, topic)
    first.start(None)
    position = read(first, 2)[-1].position
    first.close()
    assert position.offsets == {f"{topic}:0": 2, f"{topic}:1": 0}

    topics.produce(topic, [b"c"], partition=0)
    other = "confluent-kafka" if kafka_client == "kafka-python" else "kafka-python"
    second = connect(KafkaSource, topic, client=other)
    assert second.start(position) == position
    last = read(second, 1)[-1]
    assert (last.payloads, last.sources) == ([b"c"], [f"{topic}:0:2"])


def test_start_latest_skips_history_only_in_a_new_state(topics, connect):
    topic = topics.new("latest")
    topics.produce(topic, [b"old"])
    position = connect(KafkaSource, topic, start="latest").start(None)
    topics.produce(topic, [b"new"])
    source = connect(KafkaSource, topic, start="latest")
    source.start(position)
    assert payloads(read(source, 1)) == [b"new"]


def test_a_partition_that_lost_its_tail_is_refused_until_it_is_told_to_go_on(topics, connect):
    topic = topics.new("shortened")
    topics.produce(topic, [b"old"])
    beyond = msgspec.structs.replace(
        connect(KafkaSource, topic).start(None), offsets={f"{topic}:0": 5}
    )
    with pytest.raises(StreamerError, match="read up to offset 5, but now ends at 1"):
        connect(KafkaSource, topic).start(beyond)
    source = connect(KafkaSource, topic, lost_offsets="continue")
    source.start(beyond)
    topics.produce(topic, [b"new"])
    assert payloads(read(source, 1)) == [b"new"]


def test_a_batch_keeps_to_the_number_asked_for(topics, connect):
    topic = topics.new("counted")
    topics.produce(topic, [b"{}"] * 1000)
    source = connect(KafkaSource, topic)
    source.start(None)
    source.most = 300
    assert max(len(batch.payloads) for batch in read(source, 1000)) <= 300


def test_a_batch_of_large_records_is_cut_short(topics, connect):
    topic = topics.new("large")
    topics.produce(topic, [b" " * 100_000] * 600, settings={"compression.type": "zstd"})
    source = connect(KafkaSource, topic)
    source.start(None)
    assert max(len(batch.payloads) for batch in read(source, 600)) * 100_000 < 2 * BATCH_BYTES


def test_batches_fit_a_topic_with_a_small_message_limit(topics, connect):
    topic = topics.new("small", configs={"max.message.bytes": "4000"})
    sink = connect(KafkaSink, topic, compression="none")
    sink.start(None, rewind=False)
    values = [{"n": n} for n in range(2000)] + ["x" * (sink.max_value_bytes - 2)]
    sink.write(msgspec.json.Encoder().encode_lines(values))
    sink.flush()
    assert topics.read_all(topic) == values


def test_each_key_keeps_its_order_across_many_batches(topics, connect):
    topic = topics.new("ordered", 3, {"max.message.bytes": "4000"})
    sink = connect(KafkaSink, topic)
    sink.start(None, rewind=False)
    values = [{"key": n % 7, "n": n} for n in range(6000)]
    for part in (values[:1], values[1:4000], values[4000:]):
        sink.write(msgspec.json.Encoder().encode_lines(part), [b"%d" % v["key"] for v in part])
    sink.flush()
    by_key = itemgetter("key")
    assert sorted(topics.read_all(topic), key=by_key) == sorted(values, key=by_key)


@pytest.mark.parametrize("kafka_client", ["kafka-python"])
def test_a_refusal_shows_even_in_the_last_part_of_a_split_batch(topics, connect):
    topic = topics.new("narrowed")
    sink = connect(KafkaSink, topic, compression="none")
    sink.start(None, rewind=False)
    topics.configure(topic, {"max.message.bytes": "4000"})
    sink.write(b"{}\n" * 20 + json.dumps("x" * 5000).encode() + b"\n")
    with pytest.raises(StreamerError, match="TooLarge"):
        sink.flush()


def test_no_flush_succeeds_after_a_refused_message(topics, connect):
    topic = topics.new("refusing", configs={"max.message.bytes": "4000"})
    sink = connect(KafkaSink, topic, compression="none")
    sink.start(None, rewind=False)
    sink.write(b"{}\n" + json.dumps("x" * 5000).encode() + b"\n{}\n")
    for _ in range(2):
        with pytest.raises(StreamerError, match=rf"(?i){topic}.*too ?large"):
            sink.flush()


@pytest.mark.parametrize(
    "url",
    ["kafka://host:9092", "kafka:///topic", "kafka://me:hunter2@host/topic", "kafka://host/a b"],
)
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(StreamerError, match="a Kafka address is") as refusal:
        Endpoint.parse(url, KafkaOptions())
    assert "hunter2" not in str(refusal.value)


def test_an_address_may_list_brokers():
    endpoint = Endpoint.parse("kafka://a:1,[::1]:2,c/my.topic", KafkaOptions())
    assert (endpoint.servers, endpoint.topic) == ("a:1,[::1]:2,c", "my.topic")


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"security_protocol": "SASL_SSL", "sasl_username": "me"}, "SASL_PASSWORD"),
        ({"sasl_username": "me", "sasl_password": "hunter2"}, "--kafka-security-protocol"),
        ({"ssl_ca_file": "ca.crt"}, "--kafka-security-protocol"),
        ({"security_protocol": "SSL", "ssl_ca_file": "absent.crt"}, "--kafka-ssl-ca-file"),
        ({"security_protocol": "SSL", "ssl_key_file": "my.key"}, "--kafka-ssl-cert-file"),
    ],
)
def test_security_settings_that_cannot_work_are_refused_by_name(settings, named):
    options = KafkaOptions(**settings)
    with pytest.raises(StreamerError, match=named):
        Endpoint.parse("kafka://host/topic", options)
    assert "hunter2" not in repr(options)


def test_the_options_load_no_client():
    code = "import sys, streamer.transport.kafka.options; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"kafka", "confluent_kafka", "numpy"} & set(loaded)
