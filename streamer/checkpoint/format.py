"""State as checksummed bytes. Reading builds plain data and arrays only, and runs no code.

A frame is a preamble, a MessagePack outline, a CRC-32, each array's bytes, and another CRC-32.
docs/delivery.md gives the layout.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from streamer.errors import StreamerError
from streamer.state import State

MAGIC = b"STREAMER"
VERSION = 1
PREAMBLE = struct.Struct("<8sIQ")  # magic, version, length of the outline
SIGNATURE = PREAMBLE.pack(MAGIC, VERSION, 0)[:12]  # how each frame that we write begins
CHECKSUM = struct.Struct("<I")
ARRAY, SCALAR, BIG_INTEGER = 1, 2, 3  # MessagePack extension types
NUMERIC_KINDS = "biuf"
TEXT_TYPES = {str, bytes, type(None)}


class Damaged(StreamerError):
    """The bytes are not the ones that were written."""


class NotFinite(StreamerError):
    def __init__(self, path: str) -> None:
        super().__init__(f"the state holds a non-finite number in {path}, so it was not saved")


@dataclass(frozen=True, slots=True)
class Frame:
    """A state that is ready to write. The slow work, checking and summing, is left to `pieces`."""

    outline: bytes
    arrays: list[tuple[str, NDArray[Any]]]

    @classmethod
    def of(cls, state: State, *, copy: bool = False) -> "Frame":
        """With `copy`, it shares nothing with `state`, so another thread may write it."""
        arrays: list[tuple[str, NDArray[Any]]] = []
        outline = msgpack.encode(_outline(state, "state", arrays))
        return cls(outline, [(path, a.copy() if copy else a) for path, a in arrays])

    def pieces(self) -> Iterator[bytes | memoryview]:
        head = PREAMBLE.pack(MAGIC, VERSION, len(self.outline)) + self.outline
        checksum = zlib.crc32(head)
        yield head + CHECKSUM.pack(checksum)
        for path, array in self.arrays:
            if array.dtype.kind == "f" and not _finite(array):
                raise NotFinite(path)
            content = _bytes_of(np.ascontiguousarray(array, array.dtype.newbyteorder("<")))
            checksum = zlib.crc32(content, checksum)
            yield content
        yield CHECKSUM.pack(checksum)


def encode(state: State) -> bytes:
    return b"".join(Frame.of(state).pieces())


def decode(content: bytes) -> State:
    return read(io.BytesIO(content))


def read(file: IO[bytes]) -> State:
    """The frame at the file's position. Its arrays are writable and own their memory."""
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(start)
    checksum = 0

    def expect(size: int) -> int:
        if size > end - file.tell():
            raise Damaged("it is cut short")
        return size

    def verify() -> None:
        if file.read(expect(CHECKSUM.size)) != CHECKSUM.pack(checksum):
            raise Damaged("its checksum does not match")

    def extension(code: int, content: memoryview) -> Any:
        nonlocal checksum
        if code == BIG_INTEGER:
            return int(bytes(content))
        name, shape = msgpack.decode(content, type=tuple[str, list[int]])
        dtype = np.dtype(name)
        if dtype.kind not in NUMERIC_KINDS:
            raise Damaged(f"it holds an array of type {name}")
        expect(math.prod(shape) * dtype.itemsize)
        array = np.empty(shape, dtype)
        file.readinto(_bytes_of(array))  # type: ignore[attr-defined]
        checksum = zlib.crc32(_bytes_of(array), checksum)
        return array[()] if code == SCALAR else array

    preamble = file.read(expect(PREAMBLE.size))
    magic, version, length = PREAMBLE.unpack(preamble)
    if magic != MAGIC:
        raise Damaged("it does not begin as streamer's state does")
    outline = file.read(expect(length))
    checksum = zlib.crc32(preamble + outline)
    verify()
    if version > VERSION:
        raise StreamerError(f"the state is in format {version}, from a later release of streamer")
    try:
        state = msgpack.decode(outline, type=State, ext_hook=extension)
    except (TypeError, ValueError) as error:
        raise Damaged(f"its outline is unreadable: {error}") from error
    verify()
    return state


def _outline(value: Any, path: str, arrays: list[tuple[str, NDArray[Any]]]) -> Any:
    """`value` with its arrays moved to `arrays`, in the order in which a reader meets them."""
    if isinstance(value, dict):
        return {key: _outline(part, f"{path}.{key}", arrays) for key, part in value.items()}
    if isinstance(value, list | tuple):
        if set(map(type, value)) <= TEXT_TYPES:  # long lists of words and ids need no visit
            return value
        return [_outline(part, path, arrays) for part in value]
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind not in NUMERIC_KINDS:
            raise TypeError(f"{path} has type {value.dtype}, which cannot be stored")
        arrays.append((path, np.asarray(value)))
        description = msgpack.encode((value.dtype.newbyteorder("<").str, value.shape))
        return msgpack.Ext(ARRAY if isinstance(value, np.ndarray) else SCALAR, description)
    if isinstance(value, float) and not math.isfinite(value):
        raise NotFinite(path)
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return msgpack.Ext(BIG_INTEGER, b"%d" % value)
    return value


def _finite(array: NDArray[Any]) -> bool:
    # NaN spreads to both ends, and this needs no temporary array.
    return math.isfinite(array.min(initial=0)) and math.isfinite(array.max(initial=0))


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
