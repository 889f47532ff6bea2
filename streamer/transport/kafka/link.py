"""Waiting for a broker: visibly, without spinning, and never in the way of a stop."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

from streamer.background import in_background
from streamer.errors import StreamerError
from streamer.transport.interface import Stopped
from streamer.transport.kafka.client import Away, Connection, Refused, library
from streamer.transport.kafka.control import Admin, Topic
from streamer.transport.kafka.endpoint import Endpoint

log = logging.getLogger(__name__)
Result = TypeVar("Result")

RETRY_SECONDS = 0.5
CLOSE_SECONDS = 2.0


def hang_up(connection: Connection | None) -> None:
    if connection:
        wait([in_background(connection.close)], CLOSE_SECONDS)


class Link:
    """The way to one topic. `report` is told each new trouble, and None when it is over."""

    def __init__(
        self, endpoint: Endpoint, stop: Event, report: Callable[[str | None], None]
    ) -> None:
        self.endpoint = endpoint
        self.library = library(endpoint)
        self.stop = stop
        self.name = f"kafka://{endpoint.servers}/{endpoint.topic}"
        self._report = report
        self._trouble: str | None = None
        self._admin: Admin | None = None

    def call(self, work: Callable[[], Result]) -> Result:
        """Make one blocking library call, unless a stop comes first."""
        future = in_background(work)
        deadline = time.monotonic() + 2 * self.endpoint.options.timeout_seconds
        while wait([future], 0.1).not_done:
            self._heed_stop()
            if time.monotonic() > deadline:
                raise Away("the broker does not answer")
        return future.result()

    def ask(self, question: Callable[[Admin], Result]) -> Result:
        admin = self._admin = self._admin or self.call(lambda: Admin(self.endpoint))
        try:
            return self.call(lambda: question(admin))
        except Away:
            self.close()  # a new connection forgets stale leaders and coordinators
            raise

    def topic(self) -> Topic:
        if topic := self.ask(lambda admin: admin.topic()):
            return topic
        raise Away("the topic does not exist")

    def persist(self, attempt: Callable[[], Result]) -> Result:
        """Repeat `attempt` while it raises Away."""
        while True:
            try:
                with self.naming():
                    result = attempt()
            except Away as away:
                self.troubled(str(away))
                self.stop.wait(RETRY_SECONDS)
                self._heed_stop()
            else:
                self.recovered()
                return result

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Say where a refusal came from."""
        try:
            yield
        except Refused as refusal:
            raise StreamerError(f"{self.name}: {refusal}") from None

    def troubled(self, cause: str) -> None:
        trouble = f"waiting for {self.name}: {cause}"
        if trouble != self._trouble:
            log.warning("waiting for %s: %s", self.name, cause)
            self._trouble = trouble
            self._report(trouble)

    def recovered(self) -> None:
        if self._trouble:
            log.info("%s is available again", self.name)
            self._trouble = None
            self._report(None)

    def close(self) -> None:
        admin, self._admin = self._admin, None
        hang_up(admin)

    def _heed_stop(self) -> None:
        if self.stop.is_set():
            raise Stopped(f"stopped while waiting for {self.name}")
