from streamer.arrays import Floats, Ints

def prediction_lines(
    ids: bytes,
    paths: bytes,
    sources: bytes,
    ending: bytes,
    class_ids: Ints,
    confidence: Floats,
    ancestors: Floats,
    novelty: Floats,
    topics: Floats,
) -> bytes: ...
