"""A scorer's input: the partitions that its consumer group gives it, from the group's offsets."""

import logging
import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Event

from kafka import TopicPartition

from streamer.background import in_background
from streamer.transport.interface import Messages, Position, Stopped
from streamer.transport.kafka.client import Away, Offsets
from streamer.transport.kafka.control import Member, Topic
from streamer.transport.kafka.link import RETRY_SECONDS, Link, hang_up
from streamer.transport.kafka.options import KafkaOptions
from streamer.transport.kafka.source import QUIET_SECONDS, KafkaSource

log = logging.getLogger(__name__)

ATTEND_SECONDS = 1.0  # heartbeats go by themselves; this only shows that the scorer is not stuck


class Worker(Member):
    """A member that is told when its partitions change. Another client reads them."""

    assignments = 0

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        super().on_partitions_assigned(assigned)
        self.assignments += 1

    @property
    def rebalancing(self) -> bool:
        return self.raw._coordinator.need_rejoin()

    def partitions(self) -> frozenset[int]:
        return frozenset(place.partition for place in self.raw.assignment())

    def committed(self, partitions: Iterable[int]) -> Offsets:
        places = list(map(self.place, partitions))
        with self.translating():
            found = self.raw._coordinator.fetch_committed_offsets(places, self.endpoint.timeout_ms)
        return {place.partition: at.offset for place, at in found.items() if at.offset >= 0}


class SharedSource(KafkaSource):
    """Only the thread that reads it may commit. `settle` is called before partitions move.

    While `most` is 0 it reads nothing, but stays in the group.
    """

    def __init__(
        self, url: str, options: KafkaOptions, stop: Event, settle: Callable[[], None]
    ) -> None:
        super().__init__(url, options, stop)
        self.began: dict[str, int] = {}  # where it took up each of its partitions
        self.portion = 0.0  # of the topic's partitions
        self._settle = settle
        self._worker: Worker | None = None
        self._mine: frozenset[int] = frozenset()
        self._assignment = 0  # the one that is being read
        self._attend_at = 0.0
        self._committed: Offsets = {}

    def start(self, position: Position | None) -> Position:
        link = self._link
        self._marks = {"topic_id": link.persist(link.topic).id}
        self._worker = link.persist(
            lambda: link.call(lambda: Worker(self._endpoint, "streamer-scorer"))
        )
        self._watcher = in_background(self._watch)
        return self._position()

    def read(self) -> Messages | None:
        link = self._link
        if link.stop.is_set():
            return None
        try:
            with link.naming():
                self._follow_group()
        except Away:
            link.stop.wait(RETRY_SECONDS)
            return self._messages([])
        except Stopped:
            return None
        if self._mine and self.most != 0:
            return super().read()
        if not self.rebalancing:  # a join needs one poll straight after another
            link.stop.wait(QUIET_SECONDS / 5)
        return self._messages([])

    @property
    def rebalancing(self) -> bool:
        return bool(self._worker and self._worker.rebalancing)

    def offsets(self) -> dict[str, int]:
        return self._position().offsets

    def commit(self, position: Position) -> None:
        """If the group does not take it, the partitions' next owner repeats some work."""
        offsets = {
            part: position.offsets[name]
            for name, part in self._by_name({part: part for part in self._mine}).items()
            # The position may be from before the last rebalance.
            if position.offsets.get(name, -1) >= self.began.get(name, math.inf)
        }
        if self._worker and offsets and offsets != self._committed:
            with suppress(Away), self._link.naming():
                self._worker.commit(offsets)
                self._committed = offsets

    def close(self) -> None:
        hang_up(self._worker)
        super().close()

    def _follow_group(self) -> None:
        worker = self._worker
        assert worker
        if worker.rebalancing:
            if self._mine:
                self._settle()
                self._give_up()
            worker.attend(2 * QUIET_SECONDS)
        elif time.monotonic() >= self._attend_at:
            worker.attend(0)
            self._attend_at = time.monotonic() + ATTEND_SECONDS
        if worker.assignments != self._assignment and not worker.rebalancing:
            self._give_up()
            self._take_up(worker)

    def _give_up(self) -> None:
        self._drop_reader()
        self.began = {}
        self._mine, self._offsets, self._ends, self._committed = frozenset(), {}, {}, {}

    def _take_up(self, worker: Worker) -> None:
        link, assignment, mine = self._link, worker.assignments, worker.partitions()
        every = link.topic().partitions
        offsets = worker.committed(every)
        if not offsets and self._endpoint.options.start == "latest":
            # For the whole topic at once, so that a partition added later is read from its start.
            offsets = link.ask(lambda admin: admin.offsets(every, end=True))
            worker.commit(offsets)
        self._offsets = {part: at for part, at in offsets.items() if part in mine}
        self._mine, self._assignment, self.portion = mine, assignment, len(mine) / len(every)
        if mine:
            self._open(starting=True)
        self.began = self.offsets()
        log.info("reading %d of the %d partitions of %s", len(mine), len(every), link.name)

    def _same_topic(self, link: Link) -> Topic:
        return Topic(super()._same_topic(link).id, self._mine)

    def _watch(self) -> None:
        link = self._watch_link

        def look() -> None:
            mine = self._same_topic(link).partitions
            ends = link.ask(lambda admin: admin.offsets(mine, end=True)) if mine else {}
            if mine == self._mine:
                self._ends = ends

        self._keep_looking(link, look)
