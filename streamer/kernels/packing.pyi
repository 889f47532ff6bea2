import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Floats, Ints, Longs

def pack(indptr: Ints, words: Ints, counts: Floats, cells: NDArray[np.uint32]) -> Longs: ...
def unpack(
    cells: NDArray[np.uint32], spans: Longs, numbers: Longs, reused: Longs
) -> tuple[Ints, Ints, Floats]: ...
