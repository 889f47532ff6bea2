"""A Kafka topic as a destination."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from threading import Event

from streamer.errors import StreamerError
from streamer.transport.interface import Keys, Position, Sink, Stopped
from streamer.transport.kafka.client import Producer
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.link import Link, hang_up
from streamer.transport.kafka.options import KafkaOptions

# Past either, writing waits for the broker. That is what slows the input behind a slow output.
MAX_UNCONFIRMED_MESSAGES = 50_000
MAX_UNCONFIRMED_BYTES = 16 << 20
DEFAULT_MESSAGE_LIMIT = 1 << 20
BATCH_BYTES = 256 << 10
GRACE_SECONDS = 5.0  # how long a stop waits for acknowledgements
_STEP_SECONDS = 0.1


class KafkaSink(Sink):
    _producer: Producer

    def __init__(self, url: str, options: KafkaOptions, stop: Event) -> None:
        self._link = Link(Endpoint.parse(url, options), stop, self._report)
        self.name = self._link.endpoint.name
        self._messages = self._bytes = 0
        self._failure: StreamerError | None = None

    def start(self, position: Position | None, rewind: bool) -> None:
        self._link.persist(self._connect)
        self._link.close()

    def write(self, lines: bytes, keys: Keys | None = None) -> None:
        self.send(lines.split(b"\n")[:-1], keys)

    def send(self, values: list[bytes], keys: Keys | None = None) -> None:
        """As `write`, for values that may hold any bytes."""
        if self._messages > MAX_UNCONFIRMED_MESSAGES or self._bytes > MAX_UNCONFIRMED_BYTES:
            self.flush()
        keys = keys or [None] * len(values)
        self._messages += len(values)
        self._bytes += sum(map(len, filter(None, chain(values, keys))))
        with self._failing_for_good():
            for _ in self._tries("the topic takes no messages"):
                taken = self._producer.send(values, keys)
                if taken == len(values):
                    break
                values, keys = values[taken:], keys[taken:]

    def flush(self) -> Position:
        with self._failing_for_good():
            for _ in self._tries("results are not being acknowledged"):
                if self._producer.drain(_STEP_SECONDS):
                    break
        self._messages = self._bytes = 0
        return Position()

    def close(self) -> None:
        self._link.close()
        hang_up(vars(self).pop("_producer", None))

    def _report(self, trouble: str | None) -> None:
        self.trouble = trouble

    def _connect(self) -> None:
        link = self._link
        if not link.ask(lambda admin: admin.topic()):
            asker = self._open(BATCH_BYTES)
            try:
                link.call(asker.request_topic)
            finally:
                hang_up(asker)
            link.topic()
        limit = link.ask(lambda admin: admin.message_limit()) or DEFAULT_MESSAGE_LIMIT
        # The rest of the limit is left for a key and Kafka's own framing.
        self.max_value_bytes = min(limit, DEFAULT_MESSAGE_LIMIT) * 3 // 4
        self._producer = self._open(min(self.max_value_bytes, BATCH_BYTES))
        link.call(self._producer.request_topic)  # or the first alert would hold up predictions

    def _open(self, batch_bytes: int) -> Producer:
        link = self._link
        return link.call(lambda: link.library.Producer(link.endpoint, batch_bytes))

    @contextmanager
    def _failing_for_good(self) -> Iterator[None]:
        """Once a message may be missing, no later flush may vouch for the output."""
        if self._failure:
            raise self._failure
        try:
            with self._link.naming():
                yield
        except StreamerError as failure:
            self._failure = failure
            raise
        self._link.recovered()

    def _tries(self, trouble: str) -> Iterator[None]:
        """Paces a loop, reports when it takes long, and ends it soon after a stop."""
        began = unstopped = time.monotonic()
        while True:
            tried = time.monotonic()
            yield
            time.sleep(max(0, tried + _STEP_SECONDS - time.monotonic()))
            now = time.monotonic()
            if now - began > self._link.endpoint.options.timeout_seconds:
                self._link.troubled(trouble)
            if not self._link.stop.is_set():
                unstopped = now
            elif now - unstopped > GRACE_SECONDS:
                raise Stopped(
                    f"stopped before {self._link.name} acknowledged all results; "
                    "the next start sends them again"
                )
