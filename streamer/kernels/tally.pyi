from streamer.arrays import Flags, Floats, Ints, Longs

def add_arrivals(
    class_ids: Ints, topics: Floats, arrivals: Ints, predicted: Longs, topic_sums: Floats
) -> None: ...
def add_scores(
    numbers: Longs, hits: Flags, weight: int, width: int, oldest: int, scored: Longs, right: Longs
) -> None: ...
