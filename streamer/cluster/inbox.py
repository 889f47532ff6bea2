"""The learner's input: the records in scorers' parcels, each only once."""

import logging
from collections import deque
from threading import Event

import msgspec
from msgspec import Struct

from streamer.cluster import parcels
from streamer.cluster.parcels import Parcel
from streamer.cluster.recall import Recall
from streamer.cluster.throttle import Throttle
from streamer.cluster.topics import url
from streamer.transport.interface import Messages, Position, Source
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.source import BATCH_BYTES, BATCH_MESSAGES, KafkaSource

log = logging.getLogger(__name__)

PROGRESS = "progress"  # among a position's marks
Row = tuple[bytes, str, bytes | None]  # payload, source and key


class Progress(Struct):
    """How far the scorers' input has been learned.

    A scorer forwards a partition in order, from an offset before which all had been acknowledged.
    So whatever lies below the highest offset yet seen is a replay.
    """

    topic_id: str = ""
    reached: dict[str, int] = {}

    @classmethod
    def at(cls, position: Position | None) -> "Progress":
        return msgspec.json.decode(
            position.marks.get(PROGRESS, "{}") if position else "{}", type=cls
        )

    def advance(self, topic_id: str, reached: dict[str, int]) -> None:
        if topic_id != self.topic_id:  # a topic that is created anew counts from 0 again
            self.topic_id, self.reached = topic_id, {}
        for name, offset in reached.items():
            self.reached[name] = max(offset, self.reached.get(name, 0))

    def is_new(self, source: str) -> bool:
        name, _, digits = source.rpartition(":")
        if (offset := int(digits)) < self.reached.get(name, 0):
            return False
        self.reached[name] = offset + 1
        return True


class Inbox(Source):
    waiting_on: int | None = None  # the latest weights with which a scorer has had to stop
    learned_alone: Position | None = None  # in the input, by the process that the learner succeeds

    def __init__(
        self, endpoint: Endpoint, stop: Event, author: str, recall: Recall, throttle: Throttle
    ) -> None:
        self._topic = KafkaSource(url(endpoint), endpoint.options, stop)
        self.name = self._topic.name
        self._author, self._recall, self._throttle = author, recall, throttle
        self._unopened: deque[tuple[bytes, str]] = deque()
        self._before = self._after = Position()  # those parcels
        self._progress = Progress()
        self._parcel_records = 1.0  # a running mean

    @property
    def trouble(self) -> str | None:  # type: ignore[override]
        return self._topic.trouble

    def start(self, position: Position | None) -> Position:
        self._after = self._topic.start(position)
        self._progress = Progress.at(position)
        if alone := self.learned_alone:
            self._progress.advance(alone.marks["topic_id"], alone.offsets)
        return self._position()

    def read(self) -> Messages | None:
        if not self._unopened:
            if (messages := self._topic.read()) is None:
                return None
            self._before, self._after = self._after, messages.position
            self._unopened.extend(zip(messages.payloads, messages.sources, strict=True))
        rows: list[Row] = []
        size = 0
        while self._unopened and len(rows) < BATCH_MESSAGES and size < BATCH_BYTES:
            value, source = self._unopened.popleft()
            rows += self._open(value, source)
            size += len(value)
        unread = bool(self._unopened) or any(self._topic.lag().values())
        self._throttle.adjust(behind=unread and size > 0)
        payloads, sources, keys = ([row[i] for row in rows] for i in range(3))
        return Messages(payloads, sources, self._position(), keys)  # type: ignore[arg-type]

    def commit(self, position: Position) -> None:
        self._topic.commit(position)

    def lag(self) -> dict[str, int]:
        """An estimate, as the topic's offsets count parcels."""
        return {
            name: round((unread + len(self._unopened)) * self._parcel_records)
            for name, unread in self._topic.lag().items()
        }

    def close(self) -> None:
        self._topic.close()

    def _position(self) -> Position:
        """Part-way through what was fetched, it stays before it: the progress skips the rest."""
        place = self._before if self._unopened else self._after
        progress = msgspec.json.encode(self._progress).decode()
        return Position(place.offsets, place.marks | {PROGRESS: progress})

    def _open(self, value: bytes, source: str) -> list[Row]:
        try:
            parcel = parcels.decode(value)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return [(value, source, None)]  # no scorer wrote it: let the decoder say what it is
        if parcel.waiting_on is not None:
            self.waiting_on = max(parcel.waiting_on, self.waiting_on or 0)
            return []
        if parcel.author == self._author:
            return []
        self._parcel_records += (len(parcel.sources) - self._parcel_records) / 64
        wanted = [True] * len(parcel.sources) if parcel.author else self._select(parcel)
        columns = zip(parcel.payloads, parcel.sources, parcel.keys, wanted, strict=True)
        rows = [(payload, origin, key) for payload, origin, key, take in columns if take]
        if None in parcel.payloads:
            return self._filled(rows)
        return rows  # type: ignore[return-value]

    def _select(self, parcel: Parcel) -> list[bool]:
        progress, share = self._progress, self._throttle.share
        progress.advance(parcel.topic_id, {})
        wanted = list(map(progress.is_new, parcel.sources))
        progress.advance(parcel.topic_id, parcel.reached)
        self._throttle.note(parcel.unlabelled, parcel.share, parcel.time)
        if share >= parcel.share:
            return wanted
        kept = parcels.in_sample(parcel.sources, share).tolist()  # a backlog is thinned here
        choices = zip(wanted, kept, parcel.sampled, strict=True)
        return [new and (keep or not sampled) for new, keep, sampled in choices]

    def _filled(self, rows: list[tuple[bytes | None, str, bytes | None]]) -> list[Row]:
        found = self._recall.fetch(source for payload, source, _ in rows if payload is None)
        filled: list[Row] = []
        for payload, source, key in rows:
            if payload is not None:
                filled.append((payload, source, key))
            elif original := found.get(source):
                filled.append((original.payload, source, original.key))
            else:
                log.warning("%s is too long to forward, and the input no longer has it", source)
        return filled
