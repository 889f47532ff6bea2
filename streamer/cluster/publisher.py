"""Writes the model topic. An edition's pieces, its manifest and the tombstones of the edition
before it are one transaction, so a reader finds it whole or not at all, and nothing is left over.
"""

import itertools
import secrets
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, suppress

from streamer.background import in_background
from streamer.cluster import editions
from streamer.cluster.editions import PARTITION_OF, PULSE, Edition, Kind, Notices, Origin, Pulse
from streamer.cluster.transactions import Outgoing, Send, Transactor
from streamer.daemon.worker import Worker
from streamer.transport.interface import Stopped
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.link import CLOSE_SECONDS, Link

PULSE_SECONDS = 1.5
PIECES_AT_ONCE = 8
GRACE_SECONDS = 10  # how long transactions may go on after a stop
# A dead learner's open transaction holds up readers for this long, unless another takes over.
QUICK_SECONDS, BULK_SECONDS = 60, 600

Content = Callable[[], Iterable[bytes | memoryview]]


class Publisher:
    """One thread calls `announce` and `publish`, in the order in which the model changed."""

    def __init__(self, endpoint: Endpoint, stop: threading.Event) -> None:
        self.author = secrets.token_hex(8)
        self.current: dict[Kind, Edition] = {}
        self._endpoint, self._stop = endpoint, stop
        self._troubles: dict[str, str | None] = {"quick": None, "bulk": None}
        self._give_up, self._leaving = threading.Event(), threading.Event()
        self._quick = self._transactor("quick", QUICK_SECONDS)
        self._bulk = self._transactor("bulk", BULK_SECONDS)
        self._worker = Worker("publisher")
        self._pulse: Future[None] | None = None
        self._version = 0
        in_background(self._give_up_after_stop)

    @property
    def trouble(self) -> str | None:
        return self._troubles["quick"] or self._troubles["bulk"]

    def take_over(self, link: Link) -> Pulse | None:
        """Fence any earlier learner, and find what it published. Gives its last pulse."""
        self._quick.take_over()
        self._bulk.take_over()
        with closing(Notices(link)) as notices:
            link.persist(notices.catch_up)
        self.current = {k: found for k in PARTITION_OF if (found := notices.get(k, Edition))}
        self._version = max((edition.version for edition in self.current.values()), default=0)
        return notices.get(PULSE, Pulse)

    def beat(self, sample_share: Callable[[], float]) -> None:
        """From now on. It is also how an idle learner finds that it has been superseded."""

        def pulses() -> None:
            running = True
            while running:
                running = not self._leaving.is_set()
                self.announce(None, [self._quick.notice(PULSE, Pulse(sample_share(), running))])
                self._leaving.wait(PULSE_SECONDS)

        self._pulse = in_background(pulses)

    def announce(self, tree: Content | None, others: Sequence[Outgoing] = ()) -> None:
        """Commit a tree and messages for any topics as one."""
        if tree is None:
            self._quick.commit(lambda send: send(others))
        else:
            self._commit(self._quick, "tree", self._next_version(), tree, None, others)

    def publish(self, kind: Kind, content: Content, origin: Origin) -> Future[None]:
        """In the background, as it is large."""
        version = self._next_version()
        return self._worker.submit(self._commit, self._bulk, kind, version, content, origin)

    def check(self) -> None:
        """Raises if a write in the background has failed."""
        with suppress(Stopped):
            self._worker.check()
            if self._pulse and self._pulse.done():
                self._pulse.result()

    def close(self) -> None:
        self._leaving.set()
        if self._pulse:
            wait([self._pulse], CLOSE_SECONDS)
        self._give_up.set()
        self._worker.close()
        self._quick.close()
        self._bulk.close()

    def _transactor(self, name: str, seconds: int) -> Transactor:
        link = Link(self._endpoint, self._give_up, lambda why: self._troubles.update({name: why}))
        return Transactor(link, name, self.author, seconds)

    def _give_up_after_stop(self) -> None:
        self._stop.wait()
        self._give_up.wait(GRACE_SECONDS)
        self._give_up.set()

    def _next_version(self) -> int:
        self._version += 1
        return self._version

    def _commit(
        self,
        transactor: Transactor,
        kind: Kind,
        version: int,
        content: Content,
        origin: Origin | None,
        others: Sequence[Outgoing] = (),
    ) -> None:
        def piece(of_version: int, index: int, value: bytes | None) -> Outgoing:
            key = editions.piece_key(kind, of_version, index)
            return Outgoing(self._endpoint.topic, PARTITION_OF[kind], key, value)

        def write(send: Send) -> Edition:
            began, offsets, checksums = time.monotonic(), [], []
            pieces = enumerate(editions.cut(content()))
            while some := list(itertools.islice(pieces, PIECES_AT_ONCE)):
                checksums += [zlib.crc32(value) for _, value in some]
                offsets += send([piece(version, index, value) for index, value in some])
            edition = Edition(
                kind=kind,
                version=version,
                start=offsets[0],
                end=offsets[-1] + 1,
                checksums=checksums,
                time=time.time(),
                seconds=time.monotonic() - began,
                origin=origin,
            )
            last = [*others, transactor.notice(kind, edition)]
            if old := self.current.get(kind):
                last += [piece(old.version, index, None) for index in range(len(old.checksums))]
            send(last)
            return edition

        self.current[kind] = transactor.commit(write)
