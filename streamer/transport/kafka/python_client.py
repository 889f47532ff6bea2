"""The client interface on kafka-python."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import kafka
from kafka import TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.partitioner import StickyPartitioner
from kafka.protocol.consumer import OffsetSpec

from streamer.transport.interface import Keys
from streamer.transport.kafka import client
from streamer.transport.kafka.client import Away, Fetched, Offsets, OutOfRange, Refused, Topic
from streamer.transport.kafka.endpoint import Endpoint

# The library logs every retry as an error, and records and logins at debug level.
logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)

_FOREVER_MS = 10**12
_PASSING = (
    errors.RetriableError,
    errors.KafkaTimeoutError,
    errors.Cancelled,
    errors.UnknownBrokerIdError,
    errors.CommitFailedError,
    errors.RebalanceInProgressError,
)


def _is_denial(error: BaseException) -> bool:
    logins = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)
    return isinstance(error, logins) or client.is_tls_denial(str(error))


class _Manager(KafkaConnectionManager):
    """Remembers why a connection failed. The library would only report a timeout."""

    failure: BaseException | None = None

    def get_connection(self, node_id: Any, *arguments: Any, **named: Any) -> Any:
        if self.failure and _is_denial(self.failure) and not self.bootstrapped:
            raise self.failure
        is_new = node_id not in self._conns
        connection = super().get_connection(node_id, *arguments, **named)
        if is_new:
            connection.init_future.add_errback(lambda error: setattr(self, "failure", error))
            connection.init_future.add_callback(lambda _: setattr(self, "failure", None))
        return connection


class Session:
    """Opens one of the library's clients, and translates its errors."""

    def __init__(self, endpoint: Endpoint, kind: type, **settings: Any) -> None:
        self.endpoint = endpoint
        options = endpoint.options
        shared = {
            "bootstrap_servers": endpoint.servers.split(","),
            "client_id": "streamer",
            "kafka_client": self._network,
            "bootstrap_timeout_ms": endpoint.timeout_ms,
            "request_timeout_ms": endpoint.timeout_ms,
            "reconnect_backoff_max_ms": client.RECONNECT_MS,
            "security_protocol": options.security_protocol,
            "ssl_context": endpoint.tls_context() if endpoint.uses_tls else None,
            "sasl_mechanism": options.sasl_mechanism if endpoint.uses_sasl else None,
            "sasl_plain_username": options.sasl_username,
            "sasl_plain_password": options.sasl_password,
        }
        with self.translating():
            try:
                self.raw = kind(**shared | settings)
            except errors.KafkaError:
                self._net.close()  # a failed constructor leaves its thread running
                raise

    def _network(self, **settings: Any) -> KafkaNetClient:
        selector = NetworkSelector(**settings)
        self._manager = _Manager(selector, **settings)
        # The library takes this setting but does not pass it on.
        creates = settings.get("allow_auto_create_topics", False)
        self._manager.cluster.config["allow_auto_create_topics"] = creates
        self._net = KafkaNetClient(selector, self._manager)
        return self._net

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except (errors.OffsetOutOfRangeError, errors.LogTruncationError):
            raise OutOfRange from None
        except errors.KafkaError as error:
            passing = isinstance(error, _PASSING)
            cause = (passing and self._manager.failure) or error
            verdict = Away if passing and not _is_denial(cause) else Refused
            raise verdict(str(cause)) from None

    def place(self, partition: int) -> TopicPartition:
        return TopicPartition(self.endpoint.topic, partition)


class Admin(Session, client.Admin):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, kafka.KafkaAdminClient)

    def topic(self) -> Topic | None:
        with self.translating():
            (found,) = self.raw.describe_topics([self.endpoint.topic])
            error = errors.for_code(found["error_code"])
            if error is errors.UnknownTopicOrPartitionError:
                return None
            if error is not errors.NoError:
                raise error()
        partitions = frozenset(one["partition_index"] for one in found["partitions"])
        return Topic(str(found.get("topic_id") or ""), partitions)

    def offsets(self, partitions: Iterable[int], *, end: bool) -> Offsets:
        which = OffsetSpec.LATEST if end else OffsetSpec.EARLIEST
        wanted = dict.fromkeys(map(self.place, partitions), which)
        with self.translating():
            found = self.raw.list_partition_offsets(wanted, "read_committed")
        return {place.partition: answer.offset for place, answer in found.items()}

    def message_limit(self) -> int | None:
        topic, name = self.endpoint.topic, "max.message.bytes"
        with self.translating():
            resource = ConfigResource("topic", topic, [name])
            found = self.raw.describe_configs([resource], config_filter="all")["topic"][topic]
        return int(found[name]["value"]) if name in found else None

    def members(self) -> set[str]:
        group = self.endpoint.group
        with self.translating():
            found = self.raw.describe_groups([group])[group]
        if found["error"] and "GroupIdNotFound" not in found["error"]:
            raise (Refused if "Authorization" in found["error"] else Away)(found["error"])
        return {member["client_id"] for member in found["members"]}

    def close(self) -> None:
        self.raw.close()


class Consumer(Session):
    def __init__(self, endpoint: Endpoint, **settings: Any) -> None:
        shared = {
            "enable_auto_commit": False,
            "auto_offset_reset": "none",
            "isolation_level": "read_committed",
            "allow_auto_create_topics": False,
            "fetch_max_wait_ms": client.FETCH_WAIT_MS,
            "fetch_max_bytes": client.FETCH_BYTES,
            "session_timeout_ms": endpoint.session_ms,
            "heartbeat_interval_ms": endpoint.session_ms // 5,
            "metrics_enabled": False,
        }
        super().__init__(endpoint, kafka.KafkaConsumer, **shared | settings)

    def close(self) -> None:
        self.raw.close(autocommit=False)


class Reader(Consumer, client.Reader):
    def __init__(self, endpoint: Endpoint, offsets: Offsets) -> None:
        super().__init__(endpoint)
        self.raw.assign(list(map(self.place, offsets)))
        for partition, offset in offsets.items():
            self.raw.seek(self.place(partition), offset)

    def fetch(self, most: int, seconds: float) -> Fetched:
        with self.translating():
            try:
                polled = self.raw.poll(seconds * 1000, most)
            except (errors.CorruptRecordError, errors.UnsupportedCodecError) as error:
                raise Refused(str(error)) from None  # the library would spin if asked again
        rows = [(m.value, m.key, m.partition, m.offset) for m in chain(*polled.values())]
        return Fetched(*zip(*rows, strict=True))

    def positions(self) -> Offsets:
        with self.translating():
            found = {at.partition: self.raw.position(at, 0) for at in self.raw.assignment()}
        return {partition: at for partition, at in found.items() if at is not None}


class Member(Consumer, client.Member, kafka.ConsumerRebalanceListener):
    def __init__(self, endpoint: Endpoint, client_id: str) -> None:
        super().__init__(
            endpoint, group_id=endpoint.group, client_id=client_id, auto_offset_reset="latest"
        )
        self.raw.subscribe([endpoint.topic], listener=self)

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.raw.pause(*assigned)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        pass

    def attend(self, seconds: float) -> bool:
        with self.translating():
            self.raw.poll(seconds * 1000)
        return self.raw.group_metadata().state == "<stable>"

    def commit(self, offsets: Offsets) -> None:
        places = {self.place(part): kafka.OffsetAndMetadata(at) for part, at in offsets.items()}
        with self.translating():
            self.raw.commit(places, self.endpoint.timeout_ms)


class Producer(Session, client.Producer):
    def __init__(self, endpoint: Endpoint, batch_bytes: int, **settings: Any) -> None:
        compression = endpoint.options.compression
        shared = {
            "enable_idempotence": True,
            "delivery_timeout_ms": _FOREVER_MS,
            "max_block_ms": 500,
            "linger_ms": client.LINGER_MS,
            "batch_size": batch_bytes,
            "max_request_size": client.MAX_MESSAGE_BYTES,
            "compression_type": None if compression == "none" else compression,
            "partitioner": StickyPartitioner(),
            "metadata_max_age_ms": 30_000,
            "metrics_enabled": False,
        }
        super().__init__(endpoint, kafka.KafkaProducer, **shared | settings)
        # The library's flush() hides failures, so each message's own future is the proof.
        self._unconfirmed: deque[Any] = deque()

    def request_topic(self) -> None:
        with suppress(Away), self.translating():
            self.raw.partitions_for(self.endpoint.topic)

    def send(self, values: Sequence[bytes], keys: Keys) -> int:
        self.drain(0)
        send, topic, note = self.raw.send, self.endpoint.topic, self._unconfirmed.append
        before = len(self._unconfirmed)
        with suppress(Away), self.translating():
            for value, key in zip(values, keys, strict=True):
                note(send(topic, value, key))
        return len(self._unconfirmed) - before

    def drain(self, seconds: float) -> bool:
        futures = self._unconfirmed
        if futures and seconds:
            with suppress(errors.KafkaTimeoutError):
                self.raw.flush(seconds)
        while futures and futures[0].is_done:
            if futures[0].exception:
                raise Refused(str(futures[0].exception))
            futures.popleft()
        if futures and self._manager.failure and _is_denial(self._manager.failure):
            raise Refused(str(self._manager.failure))
        return not futures

    def close(self) -> None:
        try:
            self.raw.close(0)
        except errors.KafkaTimeoutError:  # it gives up closing while messages are queued
            self.raw._unregister_cleanup()
            self.raw._closed = True
            self.raw._sender.force_close()
