from enum import IntEnum

from streamer.arrays import Doubles, Flags, Floats, Ints
from streamer.topics.priors import Priors
from streamer.topics.table import TopicTable

STEP_RECORDS: int
KINDS: dict[str, int]

class Result(IntEnum):
    NOTHING = 0
    PROPORTIONS = 1
    TOPIC_COUNTS = 2
    BOUND = 3

class Reading:
    def __init__(
        self,
        table: TopicTable,
        priors: Priors,
        indptr: Ints,
        words: Ints,
        counts: Floats,
        result: Result,
        mask: Flags | None = None,
        which: Ints | None = None,
        tilt: Floats | None = None,
        spread: int = 0,
    ) -> None: ...
    def infer(self) -> Floats: ...

class Learning(Reading):
    def learn(
        self, table: TopicTable, n_threads: int, flush: bool, unsupervised: bool
    ) -> Floats: ...

def check_counts(counts: Floats) -> None: ...
def repeats_words(indptr: Ints, words: Ints, n_words: int) -> bool: ...
def as_dirichlet(kind: int, alpha: Floats) -> Doubles: ...
def leaf_edges(kind: int, n_topics: int) -> list[int]: ...
def statistics(kind: int, n_topics: int, parameters: Doubles) -> Doubles: ...
def observe(priors: Priors, topic_counts: Floats, which: Ints) -> None: ...
