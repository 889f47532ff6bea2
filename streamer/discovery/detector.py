"""What the model asks of a detector. This base class is the one that finds nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.options import ModelOptions
from streamer.records.vocabulary import Vocabulary
from streamer.state import State, Stateful

NONE = -1  # in an array of class ids: no class

# An event's `type` and fields. The model adds `event_id` and `time`.
Finding = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Routing:
    """A detector's opinion of each record of a batch."""

    branch: Ints  # the discovered class that fits best, or NONE
    share: Floats  # the probability that the record is that branch's rather than a taught class's
    novelty: Floats  # 0 for a typical record, 1 for one that fits no class
    working: Any = None  # what `observe` would otherwise compute again


@dataclass(frozen=True, slots=True)
class Arrivals:
    """A batch after prediction, with everything that is known about its records."""

    batch: Batch
    ids: Sequence[str]
    excerpts: Sequence[str]  # the start of each text; "" for counts, or where text is not kept
    labels: Ints  # the class that each record's label names, or NONE
    guesses: Ints  # the classifier's best class, or NONE while nothing has been taught
    certainty: Floats  # the classifier's probability for that class
    routing: Routing


class Detector(Stateful):
    """Sits on top of any classifier, which never learns from the detector's guesses."""

    def __init__(self, options: ModelOptions, tree: Tree, vocabulary: Vocabulary) -> None:
        self.options = options
        self.tree = tree
        self.vocabulary = vocabulary

    @property
    def watchful(self) -> bool:
        """Something may be emerging, so the model should take short steps."""
        return False

    def route(self, batch: Batch, guesses: Ints, certainty: Floats) -> Routing:
        """Changes nothing."""
        nothing = np.zeros(len(batch), np.float32)
        return Routing(np.full(len(batch), NONE, np.int32), nothing, nothing)

    def observe(self, arrivals: Arrivals) -> list[Finding]:
        """Learn from a batch. May add, name, merge, retire or wake branches in the tree."""
        return []

    def observe_late(self, batch: Batch, ids: Sequence[str], labels: Ints) -> list[Finding]:
        """Learn the labels of records that were observed earlier."""
        return []

    def forget_words(self, slots: Ints) -> None:
        """These vocabulary slots are about to be given to other words."""

    def branches(self) -> State:
        """What routes records to the branches: small, and independent of vocabulary slots."""
        return {}

    def adopt(self, branches: State) -> None:
        """Take on the `branches()` of a later self, whose tree has just been adopted."""

    def routing_state(self) -> State:
        """A state from which a detector can route but not learn: it leaves out the sample."""
        return self.state()

    def describe(self, class_id: int) -> dict[str, Any]:
        """A branch's `top_words`, `examples` and `nearest` class as they are now, or nothing."""
        return {}
