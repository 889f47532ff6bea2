from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Hashes, Ints, Longs

class Verdict(IntEnum):
    READ = 0
    BEYOND_ASCII = 1
    DECLINED = 2
    TOO_MANY_WORDS = 3

def scan(
    contents: Sequence[Any],
    roles: bytes,
    paired_words: int,
    most_words: int,
    largest_count: float,
    largest_total: float,
) -> tuple[NDArray[np.uint8], Longs, tuple[Ints, Hashes, Floats, Longs, bytes]]: ...
def spell(letters: bytes, starts: Longs, longest: int) -> list[str]: ...
