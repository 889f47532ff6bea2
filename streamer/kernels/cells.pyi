from streamer.arrays import Doubles, Floats, Ints

def insert(
    spans: Ints, classes: Ints, values: Floats, end: int, indptr: Ints, words: Ints, wanted: Ints
) -> tuple[int, int, bool]: ...
def add(
    spans: Ints,
    classes: Ints,
    values: Floats,
    totals: Doubles,
    indptr: Ints,
    words: Ints,
    counts: Floats,
    labels: Ints,
) -> None: ...
def fade(spans: Ints, classes: Ints, values: Floats, factor: float) -> int: ...
def pack(
    spans: Ints, classes: Ints, values: Floats, new_classes: Ints, new_values: Floats, roomy: bool
) -> int: ...
def gather(spans: Ints, classes: Ints, values: Floats, words: Ints, n_classes: int) -> Doubles: ...
