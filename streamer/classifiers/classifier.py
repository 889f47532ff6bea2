"""What the model asks of a classifier."""

from abc import ABC, abstractmethod

from streamer.arrays import Floats, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.options import ModelOptions
from streamer.state import Stateful

# In a tree of more classes than this, only a record's best few get a probability.
MANY_CLASSES = 1024
SHORTLIST = 32


class Classifier(Stateful, ABC):
    """Column c of every result belongs to the class whose id is c.

    The tree and the vocabulary may grow between any two calls. Merges need no work here: the
    merged class keeps its column, and the model adds its probability to the survivor's.
    """

    tempered = False  # whether scores are near log-odds, rather than overbold like a likelihood

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        self.options = options
        self.tree = tree

    @abstractmethod
    def score(self, batch: Batch) -> Floats:
        """New (records, len(tree)) log-scores; untaught classes are ignored. No effects."""

    @abstractmethod
    def learn(self, batch: Batch, labels: Ints) -> None:
        """Learn each record under its class, which may be an inner node."""

    @abstractmethod
    def forget_words(self, slots: Ints) -> None:
        """These vocabulary slots are about to be given to other words."""
