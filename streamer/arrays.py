"""Array types, and tables that grow with the vocabulary and the tree."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]

LANES = 16  # floats in the widest vector; kernels are fastest on multiples of it
CACHE_LINE_BYTES = 64


def padded(size: int) -> int:
    """Rounded up to a multiple of LANES."""
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no row of LANES floats straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


def grown(table: NDArray[Any], *shape: int) -> NDArray[Any]:
    """`table` if it is at least `shape`, else a zero-padded copy with room to spare."""
    if all(map(operator.ge, table.shape, shape)):
        return table
    roomy = [
        have if have >= need else padded(max(need, have + have // 4))
        for have, need in zip(table.shape, shape, strict=False)
    ]
    larger = aligned_zeros(*roomy, *table.shape[len(shape) :], dtype=table.dtype)
    larger[tuple(map(slice, table.shape))] = table
    return larger
