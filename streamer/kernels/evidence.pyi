from streamer.arrays import Floats, Ints

CELL_WIDTH: int

def score(
    spans: Ints,
    classes: Ints,
    values: Floats,
    indptr: Ints,
    words: Ints,
    weights: Floats,
    parents: Ints,
    downwards: Ints,
    bases: Floats,
    out: Floats,
) -> None: ...
def refresh(
    spans: Ints,
    classes: Ints,
    values: Floats,
    words: Ints,
    parents: Ints,
    downwards: Ints,
    factors: Floats,
    tie: float,
    root_count: float,
    smoothing: float,
) -> None: ...
def fuse(
    spans: Ints,
    classes: Ints,
    values: Floats,
    words: Ints,
    parents: Ints,
    downwards: Ints,
    weights: Floats,
    fused: Floats,
) -> None: ...
