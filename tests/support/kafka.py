"""Fixtures for tests on a real broker, and plain ways to fill and read its topics."""

import contextlib
import itertools
import json
import time

import pytest

from tests import needs
from tests.support.broker import JARS, Broker
from tests.support.prometheus import eventually

CLIENTS = ("kafka-python", "confluent-kafka")
# For what happens before the choice of client comes into play.
before_any_record = pytest.mark.parametrize("kafka_client", CLIENTS[:1])


class Topics:
    """Acts as the programs upstream and downstream of the daemon do."""

    _serial = itertools.count()

    def __init__(self, broker):
        self.broker = broker

    def admin(self):
        from kafka import KafkaAdminClient

        return contextlib.closing(KafkaAdminClient(bootstrap_servers=self.broker.address))

    def name(self, stem):
        return f"{stem}-{next(self._serial)}"

    def new(self, stem, partitions=1, configs=None):
        """Create a topic whose name no other test has, and return that name."""
        return self.create(self.name(stem), partitions, configs)

    def create(self, topic, partitions=1, configs=None):
        with self.admin() as admin:
            shape = {"num_partitions": partitions, "configs": configs or {}}
            admin.create_topics({topic: shape}, wait_for_metadata=True)
        return topic

    def configure(self, topic, configs):
        """Returns once the broker goes by them."""
        from kafka.admin import ConfigResource

        def in_force():
            found = admin.describe_configs([ConfigResource("topic", topic)])["topic"][topic]
            return configs.items() <= {name: one["value"] for name, one in found.items()}.items()

        with self.admin() as admin:
            admin.alter_configs([ConfigResource("topic", topic, configs)])
            eventually(in_force, "the topic's new settings")

    def producer(self, settings=None):
        from confluent_kafka import Producer

        return Producer(self.client_settings() | {"enable.idempotence": True} | (settings or {}))

    def produce(self, topic, values, keys=None, settings=None, **placement):
        """Dicts are sent as JSON, bytes as they are, and None as a tombstone."""
        producer, failures = self.producer(settings), []

        def delivered(error, _):
            if error:
                failures.append(error)

        for value, key in zip(values, keys or itertools.repeat(None), strict=False):
            payload = json.dumps(value).encode() if isinstance(value, dict) else value
            while len(producer) > 50_000:
                producer.poll(0.1)
            producer.produce(topic, payload, key, on_delivery=delivered, **placement)
        assert producer.flush(120) == 0 and not failures, failures[:1]

    def messages(self, topic, seconds=120):
        """Yield the topic's messages from the start, and None whenever it is quiet."""
        from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

        settings = {"group.id": "tests", "enable.auto.commit": False, "fetch.wait.max.ms": 50}
        with contextlib.closing(Consumer(self.client_settings() | settings)) as consumer:
            partitions = consumer.list_topics(topic, seconds).topics[topic].partitions
            consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in partitions])
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                batch = [m for m in consumer.consume(5000, 0.05) if not m.error()]
                yield from batch
                yield None

    def read(self, topic, until, seconds=120):
        """The topic's JSON values, once there are `until` of them or `until(values)` holds."""
        enough = until if callable(until) else lambda values: len(values) >= until
        values = []
        for message in self.messages(topic, seconds):
            if message is not None:
                values.append(json.loads(message.value()))
            elif enough(values):
                return values
        raise AssertionError(f"{topic} has only {len(values)} messages after {seconds} s")

    def size(self, topic):
        """How many offsets the topic has handed out."""
        from confluent_kafka import Consumer, TopicPartition

        settings = self.client_settings() | {"group.id": "tests"}
        with contextlib.closing(Consumer(settings)) as consumer:
            partitions = consumer.list_topics(topic, 60).topics[topic].partitions
            places = [TopicPartition(topic, partition) for partition in partitions]
            return sum(consumer.get_watermark_offsets(place, 60)[1] for place in places)

    def read_all(self, topic):
        return self.read(topic, self.size(topic))

    def client_settings(self):
        return {"bootstrap.servers": self.broker.address, "log_level": 0}


@pytest.fixture(scope="session")
def _session_broker(tmp_path_factory):
    needs.program("java")
    needs.program("openssl")
    if not JARS.exists():
        needs.program("mvn")
    with Broker(tmp_path_factory.mktemp("kafka"), secure=True, creates_topics=False) as broker:
        yield broker


@pytest.fixture
def broker(_session_broker):
    """One broker serves the whole run. A test may leave it stopped."""
    _session_broker.start()
    return _session_broker


@pytest.fixture
def topics(broker):
    return Topics(broker)


@pytest.fixture(params=CLIENTS)
def kafka_client(request):
    """Runs a test once for each client library."""
    return request.param
