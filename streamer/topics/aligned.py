"""Tables laid out for the topic kernel."""

import numpy as np

from streamer.arrays import LANES, Floats


def aligned_rows(n_rows: int, n_columns: int) -> Floats:
    """Zeros, padded so that each row fills whole cache lines: a load across two costs double."""
    width = -(-n_columns // LANES) * LANES
    block = np.zeros(n_rows * width + LANES, np.float32)
    start = -block.ctypes.data // block.itemsize % LANES
    return block[start : start + n_rows * width].reshape(n_rows, width)
