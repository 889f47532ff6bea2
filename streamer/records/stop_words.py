"""Tells a language's commonest words from the rest, without knowing the language."""

import numpy as np

from streamer.arrays import Flags, Floats


def ubiquitous(frequency: Floats, records: float) -> Flags:
    """Words in many records, and in far more than the stream's ordinary words.

    The second test spares dense vectors, in which every word is common.
    """
    common = frequency > 0.08 * records
    if frequency.sum(where=common) > 0.85 * frequency.sum():
        return np.zeros_like(common)
    return common
