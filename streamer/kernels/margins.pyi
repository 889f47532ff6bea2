from streamer.arrays import Floats, Ints, Rows

def revisit(
    likeness: Floats, votes: Floats, labels: Ints, limits: Floats, records: Rows, classes: Rows
) -> None: ...
