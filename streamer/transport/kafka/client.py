"""What a Kafka client library must do to move records.

A library's module has a Reader and a Producer, and does nothing but translate. Every call
returns in about the configured timeout. It raises Away if waiting may help, and else Refused.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from streamer.errors import StreamerError
from streamer.transport.interface import Keys
from streamer.transport.kafka.endpoint import Endpoint

Offsets = dict[int, int]  # by partition

LINGER_MS = 1  # results come in batches already
FETCH_WAIT_MS = 50  # also how long one partition's backlog can wait behind a fetch of the others
FETCH_BYTES = 8 << 20
MAX_MESSAGE_BYTES = 64 << 20  # above any broker's limit in practice, so that the broker decides
RECONNECT_MS = 1000
_DENIAL = re.compile(
    r"Authentication failed|certificate verify failed|alert (bad|unknown|certificate)"
)


class Away(Exception):
    """The broker or the topic cannot be used just now."""


class Refused(StreamerError):
    """Waiting will not help."""


class OutOfRange(Exception):
    """A partition does not hold the offset that was asked for."""


class Fetched(NamedTuple):
    """Messages as columns, in order within each partition."""

    values: Sequence[bytes | None] = ()
    keys: Sequence[bytes | None] = ()
    partitions: Sequence[int] = ()
    offsets: Sequence[int] = ()


class Connection(ABC):
    """Deals with the topic and the group of the Endpoint that it is built from."""

    @abstractmethod
    def close(self) -> None: ...


class Reader(Connection):
    """`Reader(endpoint, offsets)` reads committed records from there, outside any group."""

    @abstractmethod
    def fetch(self, most: int, seconds: float) -> Fetched:
        """Waits only for the first message. Raises OutOfRange rather than jump."""

    @abstractmethod
    def positions(self) -> Offsets:
        """Next offsets where known; past any transaction markers that followed the last fetch."""


class Producer(Connection):
    """`Producer(endpoint, batch_bytes)` is idempotent, and retries for as long as it takes."""

    @abstractmethod
    def request_topic(self) -> None:
        """Ask after the topic as a writer, which creates it where the broker allows that."""

    @abstractmethod
    def send(self, values: Sequence[bytes], keys: Keys) -> int:
        """Queue messages, and say how many were taken: fewer if the topic is away."""

    @abstractmethod
    def drain(self, seconds: float) -> bool:
        """Whether all that was queued is acknowledged. Raises Refused if some never will be."""


def is_denial(message: str) -> bool:
    """Whether a login or a certificate was turned down, in the broker's or OpenSSL's words."""
    return _DENIAL.search(message) is not None


def library(endpoint: Endpoint) -> ModuleType:
    if endpoint.options.client == "kafka-python":
        return import_module("streamer.transport.kafka.python_client")
    try:
        return import_module("streamer.transport.kafka.confluent_client")
    except ModuleNotFoundError:
        raise StreamerError(
            "--kafka-client confluent-kafka needs that package: pip install confluent-kafka"
        ) from None
