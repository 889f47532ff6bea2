"""What the daemon needs from an input and from a destination.

Both are built with a `stop` event, and their constructors do not wait. A method that waits out a
fault sets `trouble` meanwhile. Once `stop` is set, it finishes or raises within seconds. A fault
that waiting cannot cure raises StreamerError.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

from msgspec import Struct

from streamer.errors import StreamerError

Keys = Sequence[bytes | None]


class Stopped(StreamerError):
    """A stop request ended a wait. From `start`, nothing has been read, so it is a clean exit."""


class Position(Struct, frozen=True):
    """How far a stream has been read or written. Checkpoints store it."""

    offsets: dict[str, int] = {}  # the next offset in each partition; these only rise
    marks: dict[str, str] = {}  # whatever tells this stream from a later one of the same name

    def covers(self, other: "Position") -> bool:
        return all(self.offsets.get(part, 0) >= at for part, at in other.offsets.items())


@dataclass(frozen=True, slots=True)
class Oversized:
    """A record too long to hold in memory, set aside in a temporary file."""

    source: str
    cause: str
    content: IO[bytes]
    opening: bytes  # its first few bytes


@dataclass(frozen=True, slots=True)
class Messages:
    """One batch of undecoded records."""

    payloads: list[bytes]
    sources: list[str]  # such as "tickets:0:4711"
    position: Position  # of the whole input, just after this batch
    keys: Keys | None = None
    oversized: list[Oversized] = field(default_factory=list)


class Source(ABC):
    """One thread at a time calls `start`, `read` and `close`. Any thread may use the rest."""

    name: str  # checkpoints file its position under this, so it holds no secret
    trouble: str | None = None  # why it cannot be read just now
    rereads = True  # a restart reads again whatever followed the checkpoint
    resumed = False  # set by `start`: all that followed the position is certain to come again,
    repeats = False  # and in the very same batches

    @abstractmethod
    def start(self, position: Position | None) -> Position:
        """Connect, go to a checkpoint's position (None: a new input), and say where that is."""

    @abstractmethod
    def read(self) -> Messages | None:
        """Whatever has arrived, without waiting for more; None at the end or once stopped.

        A quiet input returns an empty batch after a fraction of a second.
        """

    def commit(self, position: Position) -> None:  # noqa: B027
        """Note that a checkpoint holds `position`. Never waits: `read` or `close` passes it on."""

    def lag(self) -> dict[str, int]:
        """Unread records in each partition, as last seen. Never waits."""
        return {}

    def progress(self) -> float | None:
        """The share that has been read, if the input has a known end."""
        return None

    @abstractmethod
    def close(self) -> None:
        """Safe to call whether or not `start` succeeded."""


class Sink(ABC):
    """One thread at a time calls its methods. Any thread may read `trouble`."""

    name: str
    trouble: str | None = None  # why it cannot be written just now
    max_value_bytes: int | None = None  # longer rejects are split; None: lines may come in pieces

    @abstractmethod
    def start(self, position: Position | None, rewind: bool) -> None:
        """Connect. With `rewind`, what was written after `position` is about to come again."""

    @abstractmethod
    def write(self, lines: bytes, keys: Keys | None = None) -> None:
        """Send JSON Lines, one value for each key, promptly. Waits while too much is in flight."""

    @abstractmethod
    def flush(self) -> Position:
        """Return only when everything written is acknowledged; raise if any of it never will be."""

    @abstractmethod
    def close(self) -> None:
        """Safe to call whether or not `start` succeeded."""
