from streamer.arrays import Flags, Floats, Ints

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
    taught: Flags,
    mix: Floats,
    labels: Ints,
    common_cells: int,
    out: Floats,
) -> Ints: ...
