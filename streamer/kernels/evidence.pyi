from streamer.arrays import Doubles, Floats, Ints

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
    shares: Floats,
    scales: Floats,
    tie: float,
    root_count: float,
    smoothing: float,
) -> None: ...
def contenders(
    linear: Floats, labels: Ints, parents: Ints, totals: Doubles, n_rivals: int, depth: int
) -> Ints: ...
def separate(
    spans: Ints,
    classes: Ints,
    values: Floats,
    indptr: Ints,
    words: Ints,
    weights: Floats,
    labels: Ints,
    rivals: Ints,
    caution: float,
) -> None: ...
