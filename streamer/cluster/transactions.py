"""The learner's writes. Kafka lets only the latest holder of a transactional id commit."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from streamer.cluster.editions import NOTICES, Notices
from streamer.errors import StreamerError
from streamer.transport.kafka.client import Away, Refused
from streamer.transport.kafka.link import RETRY_SECONDS, Link, hang_up
from streamer.transport.kafka.python_client import Producer

T = TypeVar("T")

BATCH_BYTES = 64 << 10
_FENCED = re.compile(r"ProducerFenced|InvalidProducerEpoch")
# The library gives up on a transactional producer for much less, such as one timeout. A new one
# cures all but these.
_LASTING = re.compile(
    r"Authoriz|Authentic|Sasl|certificate|TooLarge|Unsupported|Incompatible|Policy"
    r"|Invalid(Record|Topic|TransactionTimeout)"
)


class Superseded(StreamerError):
    def __init__(self, link: Link) -> None:
        super().__init__(f"{link.name}: another learner has taken over, so this one has stopped")


class Outgoing(NamedTuple):
    topic: str
    partition: int | None
    key: bytes | None
    value: bytes | None


Send = Callable[[Sequence[Outgoing]], list[int]]  # gives the messages' offsets


class Claim(Struct, frozen=True):
    """Ends every transaction, so that its writer can find out whether it was committed."""

    author: str
    serial: int


class Transactor:
    """Commits each transaction exactly once, through outages, until it is superseded.

    kafka-python's transaction calls can wait for ever, so each goes through `Link.call`, which
    has a deadline. After one is missed, a new producer takes over from the old.
    """

    def __init__(self, link: Link, name: str, author: str, timeout_seconds: int) -> None:
        self._link, self._name, self._timeout_seconds = link, name, timeout_seconds
        self._key = f"writer/{name}"
        self._claim = Claim(author, 0)  # the last that was committed
        self._producer: Producer | None = None
        self._lock = threading.Lock()

    def take_over(self) -> None:
        """When this returns, no earlier learner can commit."""
        self.commit(lambda send: None)

    def commit(self, write: Callable[[Send], T]) -> T:
        """`write` may be called again, after an attempt that came to nothing."""
        results: list[T] = []
        with self._lock:
            claim = Claim(self._claim.author, self._claim.serial + 1)

            def attempt() -> None:
                try:
                    if self._producer or self._connect() != claim:
                        self._transact(lambda: results.append(write(self._send)), claim)
                except Exception as error:
                    self._disconnect()
                    if not isinstance(error, Refused) or _LASTING.search(str(error)):
                        raise
                    if _FENCED.search(str(error)):
                        self._await_successor()
                    raise Away(str(error)) from None

            self._link.persist(attempt)
            self._claim = claim
        return results[-1]

    def notice(self, key: str, value: Struct) -> Outgoing:
        topic = self._link.endpoint.topic
        return Outgoing(topic, NOTICES, key.encode(), msgspec.json.encode(value))

    def close(self) -> None:
        self._disconnect()
        self._link.close()

    def _connect(self) -> Claim | None:
        """Gives the last claim that this learner committed."""
        link = self._link
        self._last_claim()  # taking the id again would fence a successor
        self._producer = link.call(
            lambda: Producer(
                link.endpoint,
                BATCH_BYTES,
                transactional_id=f"{link.endpoint.topic}.{self._name}",
                transaction_timeout_ms=self._timeout_seconds * 1000,
                max_block_ms=link.endpoint.timeout_ms,
                compression_type="lz4",
                linger_ms=0,
            )
        )
        self._call(self._producer.raw.init_transactions)
        return self._last_claim()

    def _await_successor(self) -> None:
        """A transaction that has timed out is fenced too. A successor soon shows its claim."""
        deadline = time.monotonic() + 2 * self._link.endpoint.options.timeout_seconds
        while time.monotonic() < deadline and not self._link.stop.wait(RETRY_SECONDS):
            self._last_claim()

    def _last_claim(self) -> Claim | None:
        if not self._claim.serial:
            return None
        with closing(Notices(self._link)) as notices:
            notices.catch_up()
            claim = notices.get(self._key, Claim)
        if claim and claim.author != self._claim.author:
            raise Superseded(self._link)
        return claim

    def _transact(self, write: Callable[[], None], claim: Claim) -> None:
        assert self._producer
        raw = self._producer.raw
        with self._producer.translating():
            raw.begin_transaction()
        write()
        self._send([self.notice(self._key, claim)])
        self._call(raw.commit_transaction)

    def _send(self, messages: Sequence[Outgoing]) -> list[int]:
        assert self._producer
        raw, seconds = self._producer.raw, 2 * self._link.endpoint.options.timeout_seconds

        def deliver() -> list[int]:
            sent = [raw.send(m.topic, m.value, m.key, partition=m.partition) for m in messages]
            return [future.get(seconds).offset for future in sent]

        return self._call(deliver)

    def _call(self, work: Callable[[], T]) -> T:
        producer = self._producer
        assert producer

        def translated() -> T:
            with producer.translating():
                return work()

        return self._link.call(translated)

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        hang_up(producer)
