from streamer.arrays import Doubles, Floats, Ints

def contenders(
    linear: Floats,
    columns: Ints,
    labels: Ints,
    parents: Ints,
    totals: Doubles,
    n_rivals: int,
    depth: int,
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
