"""The client interface on kafka-python."""

import logging
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from threading import Condition
from typing import Any

import kafka
from kafka import TopicPartition, errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.partitioner import murmur2

from streamer.transport.interface import Keys
from streamer.transport.kafka import client
from streamer.transport.kafka.client import Away, Fetched, Offsets, OutOfRange, Refused
from streamer.transport.kafka.endpoint import Endpoint

# The library logs every retry as an error, and records and logins at debug level.
logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)

Message = tuple[bytes | None, bytes]  # key and value

_PAUSE_MS = 50
_FOREVER_MS = 10**12
_FIRST_CONTACT = "if the broker is up, check its address and --kafka-security-protocol"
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
    return isinstance(error, logins) or client.is_denial(str(error))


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


class _PacedNetwork(KafkaNetClient):
    """Without these pauses, a producer spins for as long as it cannot connect."""

    def connection_delay(self, node_id: Any) -> float:
        return super().connection_delay(node_id) * 1000 + _PAUSE_MS  # it is read as milliseconds

    def await_ready(self, *arguments: Any, **named: Any) -> bool:
        try:
            return super().await_ready(*arguments, **named)
        except errors.KafkaError:
            self.poll(_PAUSE_MS)
            raise


class Session:
    """Opens one of the library's clients, and translates its errors."""

    _network_type: type = KafkaNetClient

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
        self._net = self._network_type(selector, self._manager)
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
            if not passing or _is_denial(cause):
                raise Refused(str(cause)) from None
            hint = "" if self._manager.bootstrapped else f"; {_FIRST_CONTACT}"
            raise Away(f"{cause}{hint}") from None

    def place(self, partition: int) -> TopicPartition:
        return TopicPartition(self.endpoint.topic, partition)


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
        # Or a poll spins whenever a heartbeat is overdue. Heartbeats need no polling.
        self.raw._coordinator.time_to_next_poll = lambda: 0.1
        # A poll sleeps this long, records in hand, if they arrive just as it starts to wait.
        # The library's other parts have taken their own copies of the setting.
        self.raw.config["retry_backoff_ms"] = 10

    def poll(self, seconds: float, most: int | None = None) -> dict[TopicPartition, list]:
        coordinator = self.raw._coordinator
        if coordinator.rejoining:  # a join that ends between two polls can be forgotten for good
            coordinator.request_rejoin()
        with self.translating():
            try:
                return self.raw.poll(seconds * 1000, most)
            except (errors.CorruptRecordError, errors.UnsupportedCodecError) as error:
                raise Refused(str(error)) from None  # the library would spin if asked again

    def close(self) -> None:
        self.raw.close(autocommit=False)


class Reader(Consumer, client.Reader):
    def __init__(self, endpoint: Endpoint, offsets: Offsets) -> None:
        super().__init__(endpoint)
        self.raw.assign(list(map(self.place, offsets)))
        for partition, offset in offsets.items():
            self.raw.seek(self.place(partition), offset)

    def fetch(self, most: int, seconds: float) -> Fetched:
        polled = self.poll(seconds, most)
        rows = [(m.value, m.key, m.partition, m.offset) for m in chain(*polled.values())]
        return Fetched(*zip(*rows, strict=True))

    def positions(self) -> Offsets:
        with self.translating():
            found = {at.partition: self.raw.position(at, 0) for at in self.raw.assignment()}
        return {partition: at for partition, at in found.items() if at is not None}


class Producer(Session, client.Producer):
    """Fills the library's batches itself: its send() spends most of its time on a future and a
    look at the metadata for each message.
    """

    _network_type = _PacedNetwork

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
            "metadata_max_age_ms": 30_000,
            "metrics_enabled": False,
        }
        super().__init__(endpoint, kafka.KafkaProducer, **shared | settings)
        # The library's flush() hides failures, so the proof is a count of acknowledged messages.
        self._queued = self._acknowledged = 0
        self._refusal: str | None = None
        self._progress = Condition()
        self._queue = queue = self.raw._accumulator
        self._release, queue.deallocate = queue.deallocate, self._settle

    def request_topic(self) -> None:
        with suppress(Away), self.translating():
            self.raw.partitions_for(self.endpoint.topic)

    def send(self, values: Sequence[bytes], keys: Keys) -> int:
        self.drain(0)
        try:
            with self.translating():
                partitions = sorted(self.raw.partitions_for(self.endpoint.topic))
        except Away:
            return 0
        if not partitions:
            return 0
        led = self._manager.cluster.available_partitions_for_topic(self.endpoint.topic)
        anywhere, count = random.choice(list(led or partitions)), len(partitions)
        placed: defaultdict[int, list[Message]] = defaultdict(list)
        for message in zip(keys, values, strict=True):
            key = message[0]
            at = anywhere if key is None else partitions[(murmur2(key) & 0x7FFFFFFF) % count]
            placed[at].append(message)
        self._queued += len(values)
        for partition, messages in placed.items():
            self._enqueue(self.place(partition), messages)
        self.raw._sender.wakeup()
        return len(values)

    def drain(self, seconds: float) -> bool:
        with self._progress:
            done = self._progress.wait_for(lambda: self._acknowledged == self._queued, seconds)
        if self._refusal:
            raise Refused(self._refusal)
        if not done and self._manager.failure and _is_denial(self._manager.failure):
            raise Refused(str(self._manager.failure))
        return done

    def close(self) -> None:
        try:
            self.raw.close(0)
        except errors.KafkaTimeoutError:  # it gives up closing while messages are queued
            self.raw._unregister_cleanup()
            self.raw._closed = True
            self.raw._sender.force_close()

    def _enqueue(self, place: TopicPartition, messages: list[Message]) -> None:
        queue, now, at = self._queue, time.time_ns() // 1_000_000, 0
        if self.raw.config["transactional_id"]:
            self.raw._transaction_manager.maybe_add_partition_to_transaction(place)
        while at < len(messages):
            queue.append(place, now, *messages[at], [])  # opens a batch if none has room
            at += 1
            with queue._tp_lock(place):
                if batches := queue._batches[place]:  # or that one is already on its way
                    append = batches[-1].records.append
                    while at < len(messages) and append(now, *messages[at]):
                        at += 1

    def _settle(self, batch: Any) -> None:
        """The library is done with a batch: acknowledged, refused, or split to be sent again."""
        if batch.is_done:
            _, _, error_of = batch.produce_future.value
            with self._progress:
                if error_of:
                    self._refusal = self._refusal or str(error_of(0))
                else:
                    self._acknowledged += batch.record_count
                self._progress.notify_all()
        self._release(batch)
