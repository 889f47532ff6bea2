import numpy as np
from numpy.typing import NDArray

from streamer.arrays import Doubles, Floats, Hashes, Ints, Rows

def fold(
    indptr: Ints,
    words: Ints,
    weights: Floats,
    hashes: Hashes,
    rarity: Floats,
    discount: float,
    ceiling: float,
    n_axes: int,
) -> tuple[Ints, Floats]: ...
def normalise(indptr: Ints, values: Floats, along: Floats, damping: Floats) -> None: ...
def spread(indptr: Ints, words: Ints, values: Floats, shares: Floats, n_words: int) -> Floats: ...
def sum_groups(
    indptr: Ints,
    words: Ints,
    values: Floats,
    rows: Rows,
    groups: Rows,
    shares: Floats,
    n_words: int,
    width: int,
) -> Floats: ...
def best_rows(scores: Floats, handicap: Floats, n_columns: int, n: int) -> Rows: ...
def best_columns(scores: Floats, n_columns: int) -> tuple[Ints, Floats]: ...
def match(
    similarity: Floats,
    fits: Floats,
    classes: Ints,
    awake: NDArray[np.uint8],
    floors: Floats,
    thresholds: Floats,
    cohesion: Floats,
    rivalry: float,
    softness: float,
) -> tuple[Ints, Floats, Ints, Floats]: ...
def best_cases(
    periods: Rows, gains: Doubles, tolls: Doubles, fewest: int
) -> list[tuple[float, int, int]]: ...
def count_axes(indptr: Ints, axes: Ints, values: Floats, rows: Rows, n_axes: int) -> Floats: ...
def close_up(indptr: Ints, rows: Rows, column: Ints) -> None: ...
