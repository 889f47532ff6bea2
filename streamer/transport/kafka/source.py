"""A Kafka topic as an input: every partition, from the checkpoint's offsets."""

import logging
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import chain, compress
from threading import Event
from typing import Any

from streamer.background import in_background
from streamer.errors import StreamerError
from streamer.transport.interface import Messages, Position, Source, Stopped
from streamer.transport.kafka.client import Away, Fetched, Offsets, OutOfRange, Reader
from streamer.transport.kafka.control import Topic
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.group import Group
from streamer.transport.kafka.link import RETRY_SECONDS, Link, hang_up
from streamer.transport.kafka.options import KafkaOptions

log = logging.getLogger(__name__)

BATCH_MESSAGES = 2048
BATCH_BYTES = 16 << 20
QUIET_SECONDS = 0.1
# After a small batch, records get this long to gather. A batch costs about as much as fifty
# records, so reading them as they come would keep a whole core busy with a trickle.
GATHER_SECONDS = 0.008
_FETCH_MESSAGES = 256  # a batch's size in bytes is checked after each so many
_GO_ON = "--kafka-lost-offsets continue"


class KafkaSource(Source):
    most: int | None = None  # a tighter limit on a batch than BATCH_MESSAGES

    def __init__(self, url: str, options: KafkaOptions, stop: Event) -> None:
        self._endpoint = endpoint = Endpoint.parse(url, options)
        self.name = endpoint.name
        self._closed = Event()
        self._troubles: dict[str, str | None] = {"read": None, "watch": None}
        self._link = Link(endpoint, stop, lambda trouble: self._report("read", trouble))
        self._watch_link = Link(endpoint, self._closed, lambda why: self._report("watch", why))
        self._reader: Reader | None = None
        self._group: Group | None = None
        self._watcher: Future[None] | None = None
        self._marks: dict[str, str] = {}
        self._offsets: Offsets = {}  # these two are replaced whole, as other threads read them
        self._ends: Offsets = {}
        self._next_read = 0.0

    def start(self, position: Position | None) -> Position:
        identity = (position and position.marks.get("identity")) or secrets.token_hex(8)
        self._group = group = Group(self._watch_link, identity)
        self._link.persist(lambda: group.check(self._link))
        self._link.persist(lambda: self._resume(position, identity))
        self._open(starting=True)
        return self._position()

    def read(self) -> Messages | None:
        if not self._watcher:  # only now does a checkpoint hold the identity that it joins under
            self._watcher = in_background(self._watch)
        if self._watcher.done():
            self._watcher.result()
        try:
            if self._link.stop.is_set():
                return None
            if not self._reader or self._ends.keys() - self._offsets.keys():
                self._open()
            time.sleep(max(0, self._next_read - time.monotonic()))
            with self._link.naming():
                messages = self._messages(self._fetch())
            if 0 < len(messages.payloads) < _FETCH_MESSAGES:
                self._next_read = time.monotonic() + GATHER_SECONDS
            return messages
        except (Away, OutOfRange):
            # Whatever this read had gathered is fetched again, by a new reader.
            self._drop_reader()
            self._link.stop.wait(RETRY_SECONDS)
            return self._messages([])
        except Stopped:
            return None

    def commit(self, position: Position) -> None:
        if self._group:
            self._group.commit(_by_partition(position))

    def lag(self) -> dict[str, int]:
        offsets, ends = self._offsets, self._ends
        return self._by_name({p: max(0, ends.get(p, 0) - at) for p, at in offsets.items()})

    def close(self) -> None:
        self._closed.set()
        if self._group:
            self._group.leave()
        self._drop_reader()
        self._link.close()

    def _report(self, origin: str, trouble: str | None) -> None:
        self._troubles[origin] = trouble
        self.trouble = self._troubles["read"] or self._troubles["watch"]

    def _position(self) -> Position:
        return Position(self._by_name(self._offsets), self._marks)

    def _by_name(self, figures: dict[int, int]) -> dict[str, int]:
        return {f"{self._endpoint.topic}:{part}": figure for part, figure in figures.items()}

    def _resume(self, position: Position | None, identity: str) -> None:
        """The group's own offsets play no part: they tell nothing of what this model has seen."""
        options, topic = self._endpoint.options, self._link.topic()
        self._marks = {"identity": identity, "topic_id": topic.id}
        if position is None:
            if options.start == "latest":
                self._offsets = self._link.ask(lambda a: a.offsets(topic.partitions, end=True))
        elif position.marks.get("topic_id") in (topic.id, ""):
            self._offsets = _by_partition(position)
        elif options.lost_offsets == "continue":
            log.warning("%s was created anew; reading it from its beginning", self._link.name)
        else:
            raise self._recreated()

    def _recreated(self) -> StreamerError:
        return StreamerError(
            f"{self._link.name} is not the topic that this state was reading, but a new one of "
            f"the same name; to read it from its beginning, start with {_GO_ON}"
        )

    def _same_topic(self, link: Link) -> Topic:
        topic = link.topic()
        if self._marks["topic_id"] not in (topic.id, ""):
            raise self._recreated()
        return topic

    def _open(self, starting: bool = False) -> None:
        link = self._link

        def attempt() -> None:
            partitions = self._same_topic(link).partitions
            begins = link.ask(lambda admin: admin.offsets(partitions, end=False))
            ends = link.ask(lambda admin: admin.offsets(partitions, end=True))
            self._offsets = offsets = {
                part: self._held(part, begins[part], ends[part], starting) for part in partitions
            }
            self._ends = ends
            self._reader = link.call(lambda: link.library.Reader(self._endpoint, offsets))

        self._drop_reader()
        link.persist(attempt)
        link.close()

    def _held(self, partition: int, begin: int, end: int, starting: bool) -> int:
        """Where to read a partition: at our offset, provided that the broker still has it."""
        wanted = self._offsets.get(partition, begin)
        if begin <= wanted <= end:
            return wanted
        if wanted < begin:
            loss = f"offsets {wanted} to {begin - 1} were deleted before they were read"
        else:
            loss = f"it was read up to offset {wanted}, but now ends at {end}"
        # Offsets may fall only at a start: within a run, the daemon relies on their rising.
        if self._endpoint.options.lost_offsets == "stop" or not (wanted < begin or starting):
            raise StreamerError(
                f"{self._link.name}, partition {partition}: {loss}; "
                f"to go on from what is left, start with {_GO_ON}"
            )
        log.warning("%s, partition %d: %s", self._link.name, partition, loss)
        return min(max(wanted, begin), end)

    def _drop_reader(self) -> None:
        reader, self._reader = self._reader, None
        hang_up(reader)

    def _fetch(self) -> list[Fetched]:
        assert self._reader
        most = self.most or BATCH_MESSAGES
        parts, size = [self._reader.fetch(min(most, _FETCH_MESSAGES), QUIET_SECONDS)], 0
        if not parts[0].values and any(self.lag().values()):
            # Transaction markers take up offsets too. Left unpassed, they would count as lag,
            # and as lost records once they expire.
            passed = self._reader.positions()
            self._offsets = {p: max(at, passed.get(p, 0)) for p, at in self._offsets.items()}
        while len(parts[-1].values) == _FETCH_MESSAGES:
            size += sum(map(len, filter(None, parts[-1].values)))
            room = most - len(parts) * _FETCH_MESSAGES
            if size > BATCH_BYTES or room <= 0:
                break
            parts.append(self._reader.fetch(min(room, _FETCH_MESSAGES), 0))
        return parts

    def _messages(self, parts: list[Fetched]) -> Messages:
        columns: list[Any] = [[*chain(*column)] for column in zip(Fetched(), *parts, strict=True)]
        last = dict(zip(columns[2], columns[3], strict=True))
        self._offsets = self._offsets | {part: offset + 1 for part, offset in last.items()}
        if None in columns[0]:  # a tombstone marks a deletion upstream, and is no record
            kept = [value is not None for value in columns[0]]
            columns = [list(compress(column, kept)) for column in columns]
        values, keys, partitions, offsets = columns
        prefix = {part: f"{self._endpoint.topic}:{part}:" for part in last}
        sources = [f"{prefix[part]}{at}" for part, at in zip(partitions, offsets, strict=True)]
        return Messages(values, sources, self._position(), keys)

    def _watch(self) -> None:
        """A reader cannot tell a quiet topic from a dead broker, so keep asking on the side."""
        link, group = self._watch_link, self._group
        assert group
        group.join()

        def look() -> None:
            group.check(link)
            partitions = self._same_topic(link).partitions
            self._ends = link.ask(lambda admin: admin.offsets(partitions, end=True))

        self._keep_looking(link, look)

    def _keep_looking(self, link: Link, look: Callable[[], None]) -> None:
        try:
            while not self._closed.wait(self._endpoint.options.timeout_seconds / 5):
                link.persist(look)
        finally:
            link.close()


def _by_partition(position: Position) -> Offsets:
    return {int(name.rpartition(":")[2]): offset for name, offset in position.offsets.items()}
