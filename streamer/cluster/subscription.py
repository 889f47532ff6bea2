"""A scorer's copy of the model, kept up to date on threads of its own."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from typing import NamedTuple

from streamer.background import in_background
from streamer.checkpoint import format
from streamer.cluster import editions, topics
from streamer.cluster.editions import PULSE, Edition, Notices, Origin, Pulse, Shelf
from streamer.model.model import Model
from streamer.state import State
from streamer.transport.kafka.endpoint import Endpoint
from streamer.transport.kafka.link import Link

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.5


class Weights(NamedTuple):
    version: int
    origin: Origin
    model: Model


class Tree(NamedTuple):
    version: int
    structure: State


class Subscription:
    """`weights` and `tree` are replaced whole, and only by what was read in full."""

    weights: Weights | None = None
    tree: Tree | None = None
    pulse: Pulse | None = None
    trouble: str | None = None

    def __init__(self, endpoint: Endpoint) -> None:
        self.heard = time.monotonic()  # when the learner last wrote anything
        self._endpoint = endpoint
        self._closed, self._news = threading.Event(), threading.Event()
        self._offered: Edition | None = None  # the latest weights
        self._threads: list[Future[None]] = []

    def start(self) -> None:
        self._threads = [in_background(self._listen), in_background(self._load_weights)]

    def check(self) -> None:
        """Raises if it can no longer follow the topic."""
        for thread in self._threads:
            if thread.done():
                thread.result()

    def close(self) -> None:
        self._closed.set()

    def _link(self, report: Callable[[str | None], None] = lambda trouble: None) -> Link:
        return Link(self._endpoint, self._closed, report)

    def _listen(self) -> None:
        link = self._link(lambda trouble: setattr(self, "trouble", trouble))
        with closing(link), closing(Notices(link)) as notices, closing(Shelf(link)) as shelf:
            topics.require(link, topics.MODEL)
            link.persist(notices.catch_up)
            link.close()
            tried = None
            while not self._closed.is_set():
                self.heard, self.pulse = time.monotonic(), notices.get(PULSE, Pulse)
                # The tree comes first, so that no scorer starts with an old one.
                if (edition := notices.get("tree", Edition)) and edition != tried:
                    tried = edition
                    if structure := _read(link, shelf, edition):
                        self.tree = Tree(edition.version, structure)
                self._offered = notices.get("weights", Edition)
                self._news.set()
                while not (link.persist(notices.listen) or self._closed.is_set()):
                    pass

    def _load_weights(self) -> None:
        tried = None
        with closing(self._link()) as link, closing(Shelf(link)) as shelf:
            while not self._closed.is_set():
                self._news.wait(IDLE_SECONDS)
                self._news.clear()
                if (edition := self._offered) and edition.origin and edition != tried:
                    tried = edition
                    if parts := _read(link, shelf, edition):
                        model = editions.model_from(edition.origin.options, parts)
                        self.weights = Weights(edition.version, edition.origin, model)


def _read(link: Link, shelf: Shelf, edition: Edition) -> State | None:
    try:
        return format.read(link.persist(lambda: shelf.fetch(edition)))
    except format.Damaged as error:
        log.warning("%s: %s; waiting for the next", link.name, error)
        return None
