"""The model topic's layout, and how to read it.

An edition is one copy of the tree, the weights or the whole state, in pieces. Its manifest is a
notice in partition 0, where each key's latest value is the only one that counts.
"""

import io
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from streamer.checkpoint.format import Damaged
from streamer.cluster.seeker import Seeker
from streamer.cluster.topics import MESSAGE_BYTES
from streamer.errors import SettingError, StreamerError
from streamer.model.model import Model
from streamer.options import ModelOptions
from streamer.state import State
from streamer.transport.kafka.client import FETCH_BYTES, OutOfRange
from streamer.transport.kafka.link import Link

T = TypeVar("T")

Kind = Literal["tree", "weights", "state"]

NOTICES = 0
# The tree has its own, so that it never waits behind something large.
PARTITION_OF: dict[Kind, int] = {"tree": 1, "weights": 2, "state": 2}
PULSE = "pulse"
NOT_WHOLE = ("ledger", "stamper", "detector")  # predicting needs none of these, or only some


class Origin(Struct, frozen=True, kw_only=True):
    """The learner, as it was when it took an edition."""

    lineage: str  # the same for every learner that has carried on this model
    options: ModelOptions
    fields: dict[str, Any]
    offset: int  # in the learner topic
    reached: dict[str, int]  # in the input, by partition
    lead: int | None  # during the warm-up, how many records scorers may go beyond `reached`

    def require_fields(self, fields: dict[str, Any]) -> None:
        for name, theirs in self.fields.items():
            if fields.get(name) != theirs:
                raise SettingError(
                    f"the learner has --fields-{name} {theirs}: give scorers the same"
                )


class Edition(Struct, frozen=True, kw_only=True):
    kind: Kind
    version: int  # one count serves all kinds: a higher one was taken later
    start: int  # the offset of its first piece,
    end: int  # and just past its last
    checksums: list[int]  # each piece's CRC-32
    time: float
    seconds: float  # that it took to write
    origin: Origin | None = None  # a tree has none


class Pulse(Struct, frozen=True):
    """The learner's sign of life."""

    sample_share: float
    running: bool = True


def piece_key(kind: Kind, version: int, index: int) -> bytes:
    return f"{kind}/{version}/{index}".encode()


def cut(content: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    piece = bytearray()
    for whole in content:
        part = memoryview(whole)
        while len(piece) + len(part) >= MESSAGE_BYTES:
            room = MESSAGE_BYTES - len(piece)
            yield b"".join((piece, part[:room]))
            piece, part = bytearray(), part[room:]
        piece += part
    if piece:
        yield bytes(piece)


def weights_of(model: Model) -> State:
    parts = {name: getattr(model, name).state() for name in model.saved if name not in NOT_WHOLE}
    return parts | {"detector": model.detector.routing_state()}


def model_from(options: ModelOptions, weights: State) -> Model:
    """It can predict, but must not learn."""
    model = Model(options)
    for name, part in weights.items():
        getattr(model, name).restore(part)
    return model


class Notices:
    """The latest notice of each key that has been read so far."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._seeker = Seeker(link, auto_offset_reset="earliest", fetch_max_wait_ms=500)
        self._latest: dict[bytes, bytes | None] = {}

    def catch_up(self) -> None:
        end = self._link.ask(lambda admin: admin.offsets([NOTICES], end=True))[NOTICES]
        self._latest |= {message.key: message.value for message in self._seeker.until(end)}

    def listen(self) -> bool:
        """Wait a moment for more, and say whether any came."""
        messages = self._seeker.poll()
        self._latest |= {message.key: message.value for message in messages}
        return bool(messages)

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self._latest.get(key.encode())
        try:
            return None if value is None else msgspec.json.decode(value, type=kind)
        except msgspec.DecodeError as error:
            raise StreamerError(
                f"{self._link.name}: cannot read its notice {key!r} ({error}); it is from "
                "another program, or from a later release of streamer"
            ) from None

    def close(self) -> None:
        self._seeker.close()


class Shelf:
    """Fetches the content of editions."""

    def __init__(self, link: Link) -> None:
        self._seeker = Seeker(link, max_partition_fetch_bytes=FETCH_BYTES)

    def fetch(self, edition: Edition) -> io.BytesIO:
        """All of it. Raises Damaged otherwise, as when a later edition has had it removed."""
        kind, version, checksums = edition.kind, edition.version, edition.checksums
        content, index = io.BytesIO(), 0
        self._seeker.seek(PARTITION_OF[kind], edition.start)
        try:
            for message in self._seeker.until(edition.end):
                if index < len(checksums) and message.key == piece_key(kind, version, index):
                    if zlib.crc32(message.value or b"") != checksums[index]:
                        break
                    content.write(message.value)
                    index += 1
        except OutOfRange:
            pass
        if index < len(checksums):
            raise Damaged(f"piece {index} of {kind} version {version} is missing or damaged")
        content.seek(0)
        return content

    def close(self) -> None:
        self._seeker.close()
