"""What scorers send to the learner: records in bulk, with where they came from."""

import zlib
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec import Struct

from streamer.arrays import Flags


class Parcel(Struct, kw_only=True):
    """Item i of each list is one record. Those of one partition are in order."""

    sources: list[str] = []
    payloads: list[bytes | None] = []  # None if it is too long: the learner reads it at its source
    keys: list[bytes | None] = []
    sampled: list[bool] = []  # it has no label, so the learner may leave it out
    topic_id: str = ""  # of the input
    reached: dict[str, int] = {}  # by partition: all before this offset has now been dealt with
    unlabelled: int = 0  # how many records the sampled ones stand for
    share: float = 1.0  # that was sampled
    time: float = 0.0
    waiting_on: int | None = None  # the scorer has gone as far as it may with these weights
    author: str | None = None  # the learner that took these labels through its API


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Parcel).decode


def in_sample(sources: Sequence[str], share: float) -> Flags:
    """Depends on a record's place alone. The sample of a smaller share lies within a larger's."""
    draws = np.fromiter(map(zlib.crc32, map(str.encode, sources)), np.uint32, len(sources))
    draws *= np.uint32(0x9E3779B1)  # a CRC of consecutive numbers has a pattern
    return draws < share * 2.0**32
