"""Where in the tree a new branch belongs."""

import numpy as np

from streamer.arrays import Rows
from streamer.classes.tree import ROOT, Tree
from streamer.discovery.detector import NONE
from streamer.discovery.sample import Sample


def place(rows: Rows, sample: Sample, tree: Tree) -> tuple[int, int]:
    """The parent for a group of rows, and the known class nearest to it or NONE."""
    guesses = sample.guesses[rows]
    guesses = tree.survivors()[guesses[guesses != NONE]]
    if not len(guesses):
        return ROOT, NONE
    return int(np.bincount(tree.parents()[guesses]).argmax()), int(np.bincount(guesses).argmax())
