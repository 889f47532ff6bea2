"""Reads one partition at a time, from any offset."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from streamer.transport.kafka.client import Away, Connection
from streamer.transport.kafka.link import Link, hang_up
from streamer.transport.kafka.python_client import Consumer

POLL_SECONDS = 0.1


class _Client(Consumer, Connection):
    pass


class Seeker:
    """Connects when first used, and again after a failure. `settings` are kafka-python's."""

    def __init__(self, link: Link, **settings: Any) -> None:
        self.link, self._settings = link, settings
        self._client: _Client | None = None
        self._partition = self.offset = 0  # where the next poll begins

    def seek(self, partition: int, offset: int) -> None:
        self._partition, self.offset = partition, offset
        if self._client:
            self._place(self._client)

    def poll(self, most: int | None = None) -> list[Any]:
        """Messages with a `key`, `value` and `offset`; none if the partition is quiet."""
        with self._connected() as client:
            place = client.place(self._partition)
            messages = client.poll(POLL_SECONDS, most).get(place, [])
            with client.translating():  # the position also passes the markers of transactions
                position = client.raw.position(place, 0)
        self.offset = self.offset if position is None else position
        return messages

    def until(self, end: int, most: int | None = None) -> Iterator[Any]:
        """Every message before `end`, and perhaps a few more."""
        moved = time.monotonic()
        while self.offset < end:
            before = self.offset
            yield from self.poll(most)
            if self.offset != before:
                moved = time.monotonic()
            elif (
                self.link.stop.is_set()
                or time.monotonic() - moved > self.link.endpoint.options.timeout_seconds
            ):
                self.close()
                raise Away("the broker sends no messages")

    def close(self) -> None:
        client, self._client = self._client, None
        hang_up(client)

    @contextmanager
    def _connected(self) -> Iterator[_Client]:
        link = self.link
        try:
            if not self._client:
                self._client = link.call(lambda: _Client(link.endpoint, **self._settings))
                self._place(self._client)
            yield self._client
        except Exception:
            self.close()
            raise

    def _place(self, client: _Client) -> None:
        place = client.place(self._partition)
        if client.raw.assignment() != {place}:
            client.raw.assign([place])
        client.raw.seek(place, self.offset)
