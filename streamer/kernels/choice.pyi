from streamer.arrays import Floats, Ints

def spread_down(chances: Floats, upward: Ints, parents: Ints) -> Floats: ...
def best(ranks: Floats, chances: Floats) -> tuple[Ints, Floats]: ...
def decide(
    chances: Floats,
    upward: Ints,
    parents: Ints,
    guesses: Ints,
    branches: Ints,
    shares: Floats,
    depth: int,
) -> tuple[Ints, Floats, Floats]: ...
