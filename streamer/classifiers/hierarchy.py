"""The hierarchical classifier of Bakhtiari 2014, chapter 2: each class's mean is its parent."""

import numpy as np

from streamer.arrays import Doubles, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.levels import Levels
from streamer.classifiers.multinomial import DENSE_CELLS, Multinomial
from streamer.options import ModelOptions

TIES = 10 ** np.arange(0, 5.5, 0.5)  # the values of sigma to choose from
ROOT_COUNT = 1.0  # eta
RARE_WORD_POWER = 0.5  # p of the generalized Dirichlet, as in chapter 2
LIOUVILLE_SCALE = 2.0  # xi of the Beta-Liouville
CHAIN_WORDS = 4096  # most words with a split of their own in the generalized Dirichlet
TRIAL_WORDS = 512  # of each step's labelled words, on which the values of sigma are compared


def dirichlet(levels: Levels, counts: Doubles, totals: Doubles, tie: float, size: int) -> Doubles:
    """Theta for any of the `size` words: `counts` is (classes, words), `totals` (classes, 1)."""
    return levels.smooth(counts, totals, np.full_like(totals, tie), ROOT_COUNT, size * ROOT_COUNT)


def generalized_dirichlet(
    levels: Levels, counts: Doubles, totals: Doubles, tie: float, size: int, power: float
) -> Doubles:
    """Theta for the vocabulary's first words, each split from all later ones under its own tie."""
    ties = tie * (size * dirichlet(levels, counts, totals, tie, size)[levels.parents]) ** (
        power - 1
    )
    later_counts = np.maximum(totals - np.cumsum(counts, axis=1), 0)
    later_words = size - 1.0 - np.arange(counts.shape[1])
    own = levels.smooth(counts, totals, ties, ROOT_COUNT, size * ROOT_COUNT)
    later = levels.smooth(later_counts, totals, ties, later_words * ROOT_COUNT, size * ROOT_COUNT)
    theta = own / (own + later)
    theta[:, 1:] *= np.cumprod(later / (own + later), axis=1)[:, :-1]
    return theta


class Hierarchy(Multinomial):
    """Only counts are stored, so the tree may change shape and sigma its value at any time.

    The two richer priors treat some leading words specially: the Beta-Liouville the first, the
    generalized Dirichlet a chain of them. The other words share what is left as in a Dirichlet.
    """

    saved = (*Multinomial.saved, "fits")

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        super().__init__(options, tree)
        self.fits: Doubles = np.zeros(len(TIES))  # each sigma's log-likelihood of unlearned records
        self._levels = Levels(tree.parents())
        self._leading: tuple[tuple[int, int], Doubles, Doubles] | None = None

    @property
    def tie(self) -> float:
        return float(TIES[self.fits.argmax()])

    def word_probabilities(self, words: Ints, n_words: int) -> Doubles:
        theta = dirichlet(*self._evidence(words), self.tie, n_words)
        if self.options.prior != "dirichlet" and n_words > 1:
            leading, rest = self._leading_words(n_words)
            special = words < leading.shape[1]
            theta *= rest
            theta[:, special] = leading[:, words[special]]
        return theta

    def learn(self, batch: Batch, labels: Ints) -> None:
        self._compare_ties(batch, labels)
        super().learn(batch, labels)
        self._leading = None

    def forget_words(self, slots: Ints) -> None:
        super().forget_words(slots)
        self._leading = None

    def _evidence(self, words: Ints) -> tuple[Levels, Doubles, Doubles]:
        self._levels = self._levels.current(self.tree)
        totals = self.table.class_totals(len(self.tree))[:, None]
        return self._levels, self.table.counts(words, len(self.tree)), totals

    def _leading_words(self, size: int) -> tuple[Doubles, Doubles]:
        """Theta of the special words, and the factor that makes room for them in each class."""
        key = (size, self.tree.version)
        if self._leading is None or self._leading[0] != key:
            if self.options.prior == "beta-liouville":
                evidence = self._evidence(np.zeros(1, np.int32))
                leading = dirichlet(*evidence, LIOUVILLE_SCALE * self.tie, size)
            else:
                length = min(size - 1, CHAIN_WORDS, DENSE_CELLS // 8 // len(self.tree))
                evidence = self._evidence(np.arange(length, dtype=np.int32))
                leading = generalized_dirichlet(*evidence, self.tie, size, RARE_WORD_POWER)
            left, plain_left = (
                np.maximum(1 - theta.sum(axis=1, keepdims=True), 1e-15)
                for theta in (leading, dirichlet(*evidence, self.tie, size))
            )
            self._leading = key, leading, left / plain_left
        return self._leading[1:]

    def _compare_ties(self, batch: Batch, labels: Ints) -> None:
        """Score a sample of the words under their own classes, once for each sigma."""
        most = max(1, min(TRIAL_WORDS, DENSE_CELLS // len(TIES) // len(self.tree)))
        stride = len(batch.words) // most + 1
        words, classes = batch.words[::stride], np.repeat(labels, np.diff(batch.indptr))[::stride]
        levels, counts, totals = self._evidence(words.copy())
        ties = np.tile(TIES[:, None], (len(totals), 1, 1))
        root_total = batch.n_words * ROOT_COUNT
        theta = levels.smooth(counts[:, None], totals[:, None], ties, ROOT_COUNT, root_total)
        own = theta[classes, :, np.arange(len(words))]
        self.fits *= 0.5 ** (len(batch) / self.options.half_life)
        self.fits += stride * batch.counts[::stride] @ np.log(own)
