"""The client interface on confluent-kafka."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import confluent_kafka as kafka
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from streamer.transport.interface import Keys
from streamer.transport.kafka import client
from streamer.transport.kafka.client import Away, Fetched, Offsets, OutOfRange, Refused
from streamer.transport.kafka.endpoint import Endpoint

_PASSING = {
    KafkaError._ALL_BROKERS_DOWN,
    KafkaError._ASSIGNMENT_LOST,
    KafkaError._MAX_POLL_EXCEEDED,
    KafkaError._NOENT,
    KafkaError._RESOLVE,
    KafkaError._SSL,
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError._UNKNOWN_BROKER,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._WAIT_COORD,
    KafkaError.BROKER_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.ILLEGAL_GENERATION,
    KafkaError.KAFKA_STORAGE_ERROR,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NETWORK_EXCEPTION,
    KafkaError.NOT_COORDINATOR,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.REBALANCE_IN_PROGRESS,
    KafkaError.REPLICA_NOT_AVAILABLE,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.UNKNOWN_LEADER_EPOCH,
    KafkaError.UNKNOWN_MEMBER_ID,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
}


def _verdict(error: KafkaError) -> Exception:
    if error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
        return OutOfRange()
    return (Away if error.code() in _PASSING or error.retriable() else Refused)(error.str())


class Session:
    """Opens one of the library's clients, and translates its errors."""

    def __init__(self, endpoint: Endpoint, kind: type, settings: dict[str, Any]) -> None:
        self.endpoint = endpoint
        self._refusal: str | None = None
        options = endpoint.options
        shared = {
            "bootstrap.servers": endpoint.servers,
            "client.id": "streamer",
            "error_cb": self._note,
            "log_level": 0,
            "enable.metrics.push": False,
            "socket.nagle.disable": True,
            "socket.keepalive.enable": True,
            "socket.timeout.ms": max(endpoint.timeout_ms, 2000),
            "reconnect.backoff.max.ms": client.RECONNECT_MS,
            "topic.metadata.refresh.interval.ms": 30_000,
            "security.protocol": options.security_protocol,
            "ssl.ca.location": options.ssl_ca_file,
            "ssl.certificate.location": options.ssl_cert_file,
            "ssl.key.location": options.ssl_key_file or options.ssl_cert_file,
            "ssl.key.password": options.ssl_key_password,
            "sasl.mechanism": options.sasl_mechanism if endpoint.uses_sasl else None,
            "sasl.username": options.sasl_username,
            "sasl.password": options.sasl_password,
        }
        with self.translating():
            self.raw = kind({k: v for k, v in (shared | settings).items() if v is not None})

    def _note(self, error: KafkaError) -> None:
        """The library retries every failed connection, even one that can never succeed."""
        if error.fatal() or client.is_denial(error.str()):
            self._refusal = self._refusal or error.str()

    def check(self) -> None:
        if self._refusal:
            raise Refused(self._refusal)

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise _verdict(error.args[0]) from None

    def place(self, partition: int, offset: int = kafka.OFFSET_INVALID) -> TopicPartition:
        return TopicPartition(self.endpoint.topic, partition, offset)


class Consumer(Session):
    def __init__(self, endpoint: Endpoint, settings: dict[str, Any]) -> None:
        shared = {
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
            "check.crcs": True,
            "fetch.wait.max.ms": client.FETCH_WAIT_MS,
            "fetch.max.bytes": client.FETCH_BYTES,
            "fetch.queue.backoff.ms": 10,
            "queued.max.messages.kbytes": 2 * client.FETCH_BYTES >> 10,
            "session.timeout.ms": endpoint.session_ms,
            "heartbeat.interval.ms": endpoint.session_ms // 5,
        }
        super().__init__(endpoint, kafka.Consumer, shared | settings)

    def consume(self, most: int, seconds: float) -> list[Message]:
        with self.translating():
            messages = self.raw.consume(most, 0)
            if not messages and seconds and (first := self.raw.poll(seconds)) is not None:
                messages = [first, *self.raw.consume(most - 1, 0)]
        self.check()
        if not any(map(Message.error, messages)):
            return messages
        for verdict in map(_verdict, filter(None, map(Message.error, messages))):
            if not isinstance(verdict, Away):
                raise verdict
        return [message for message in messages if not message.error()]

    def close(self) -> None:
        self.raw.close()


class Reader(Consumer, client.Reader):
    def __init__(self, endpoint: Endpoint, offsets: Offsets) -> None:
        # The library insists on a group's name, but never joins it.
        super().__init__(endpoint, {"group.id": endpoint.group})
        self.raw.assign([self.place(*place) for place in offsets.items()])

    def fetch(self, most: int, seconds: float) -> Fetched:
        messages = self.consume(most, seconds)
        columns: Any = (Message.value, Message.key, Message.partition, Message.offset)
        return Fetched(*(list(map(column, messages)) for column in columns))

    def positions(self) -> Offsets:
        with self.translating():
            places = self.raw.position(self.raw.assignment())
        return {place.partition: place.offset for place in places if place.offset >= 0}


class Producer(Session, client.Producer):
    def __init__(self, endpoint: Endpoint, batch_bytes: int, **settings: Any) -> None:
        shared = {
            "enable.idempotence": True,
            "message.timeout.ms": 0,
            "linger.ms": client.LINGER_MS,
            "batch.size": batch_bytes,
            "message.max.bytes": client.MAX_MESSAGE_BYTES,
            "compression.type": endpoint.options.compression,
            "partitioner": "murmur2_random",  # as Java and kafka-python place keys
            "delivery.report.only.error": True,
            "on_delivery": self._undelivered,
        }
        super().__init__(endpoint, kafka.Producer, shared | settings)

    def _undelivered(self, error: KafkaError, _: Message) -> None:
        self._refusal = self._refusal or error.str()

    def request_topic(self) -> None:
        with suppress(Away), self.translating():
            self.raw.list_topics(self.endpoint.topic, self.endpoint.options.timeout_seconds)

    def send(self, values: Sequence[bytes], keys: Keys) -> int:
        self.drain(0)
        produce, topic, taken = self.raw.produce, self.endpoint.topic, 0
        with suppress(Away, BufferError), self.translating():
            for value, key in zip(values, keys, strict=True):
                produce(topic, value, key)
                taken += 1
        return taken

    def drain(self, seconds: float) -> bool:
        with self.translating():
            if seconds:
                self.raw.flush(seconds)
            else:
                self.raw.poll(0)
        self.check()
        return not len(self.raw)

    def close(self) -> None:
        self.raw.purge()
        self.raw.poll(0)
        self.raw = None
