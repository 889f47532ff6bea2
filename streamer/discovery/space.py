"""The space in which records are compared.

Words are folded onto a fixed number of axes by their hashes, so nothing here depends on vocabulary
slots. What all records share, and the few directions in which they vary most, are played down:
those tell a long text from a short one, or a bright picture from a dark one, more than they tell
classes apart. Similarity is the cosine that remains.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamer.arrays import LANES, Floats, Ints, Rows, aligned_zeros, padded
from streamer.kernels import groups, sparse
from streamer.records.vocabulary import Vocabulary
from streamer.state import Stateful

AXES = 2**15
RARITY_DISCOUNT = 0.8  # leaves a word that every record has with almost no weight
RARITY_CEILING = 9.0  # a word that is rarer still would drown the rest of its record
FLATTENING = 0.5  # 1 would leave the strongest directions no stronger than the next
LEAST_KEPT = 0.05  # of a direction's energy, or a few plain classes would be flattened away
STUDIED_RECORDS = 4096
TINY = 1e-12


class Points(NamedTuple):
    """CSR rows over the axes."""

    indptr: Ints
    axes: Ints
    values: Floats

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    def take(self, rows: Rows) -> "Points":
        indptr, entries = sparse.take_rows(self.indptr, rows)
        return Points(indptr, self.axes[entries], self.values[entries])


class Members(NamedTuple):
    """Row `rows[i]` belongs to group `groups[i]`, with weight `shares[i]`."""

    rows: Rows
    groups: Rows
    shares: Floats


class Centres(NamedTuple):
    directions: Callable[[], Floats]  # (axes, groups): multiplies a point into its similarities
    similarity: Floats  # (rows, groups); a member's is to the rest of its group
    cohesion: Floats  # of each group: the similarity of a typical member to its true centre


def fold(vocabulary: Vocabulary, indptr: Ints, words: Ints, weights: Floats) -> Points:
    """Rows of unit length, before any direction is played down."""
    table = vocabulary.keys, vocabulary.rarities
    folded = groups.fold(indptr, words, weights, *table, RARITY_DISCOUNT, RARITY_CEILING, AXES)
    return Points(indptr, *folded)


def enlist(teams: list[tuple[Rows, Floats]]) -> Members:
    """From each group's rows and shares."""
    rows, shares = zip(*teams, strict=True)
    columns = np.repeat(np.arange(len(teams)), list(map(len, rows)))
    return Members(np.concatenate(rows), columns, np.concatenate(shares, dtype=np.float32))


class Space(Stateful):
    saved = ("basis", "damping")

    def __init__(self) -> None:
        self.basis = aligned_zeros(AXES, LANES)  # the mean direction, then the principal ones
        self.damping = np.zeros(LANES, np.float32)  # the share of each one's energy that is removed

    def study(self, points: Points, random: np.random.Generator) -> None:
        """Find the directions to play down, by subspace iteration from the present ones."""
        if points.size > STUDIED_RECORDS:
            points = points.take(np.linspace(0, points.size - 1, STUDIED_RECORDS, dtype=np.intp))
        along = self.along(points)
        along += random.normal(0, 0.01, along.shape).astype(np.float32)
        for step in range(3):
            if step:
                along = self.along(points)
            along[:, 0] = 1
            pulled = groups.spread(*points, along, AXES)
            turn, strengths = _orthonormal(pulled)
            np.matmul(pulled, turn, out=self.basis)
        kept = (strengths.min() / strengths) ** FLATTENING
        self.damping = np.append(1, 1 - np.maximum(kept, LEAST_KEPT)).astype(np.float32)

    def normalise(self, points: Points) -> Points:
        """Rescale folded rows, in place, so that each one's similarity to itself is 1."""
        along = self.along(points)
        groups.normalise(points.indptr, points.values, along, self.damping)
        return points

    def gram(self, points: Points) -> Floats:
        """The similarity of each of a few rows to each."""
        used, axes = np.unique(points.axes, return_inverse=True)
        compact = Points(points.indptr, axes.astype(np.int32), points.values)
        each, ones = np.arange(points.size), np.ones(points.size, np.float32)
        columns = groups.sum_groups(*compact, each, each, ones, len(used), padded(points.size))
        along = self.along(points)
        products = sparse.project(*compact, columns)[:, : points.size]
        return products - along * self.damping @ along.T

    def along(self, points: Points) -> Floats:
        return sparse.project(*points, self.basis)

    def centres(
        self, points: Points, members: Members, n_groups: int, along: Floats | None = None
    ) -> Centres:
        """`along` saves working out `self.along(points)` again."""
        rows, columns, shares = members
        width = padded(n_groups)
        along = self.along(points) if along is None else along
        sums = groups.sum_groups(*points, *members, AXES, width)
        removed = np.zeros((width, LANES), np.float32)
        np.add.at(removed, columns, shares[:, None] * along[rows] * self.damping)
        similarity = sparse.project(*points, sums)
        similarity -= along @ removed.T
        products = similarity[rows, columns]
        squares = np.bincount(columns, shares * products, width)
        scales = (np.maximum(squares, TINY) ** -0.5).astype(np.float32)
        similarity *= scales

        # A member would otherwise vouch for itself.
        rest = squares[columns] - shares * (2 * products - shares)
        similarity[rows, columns] = np.clip(
            (products - shares) / np.sqrt(np.maximum(rest, 0.01 * shares**2 + TINY)), -1, 1
        )
        total, own = (np.bincount(columns, part, width) for part in (shares, shares**2))
        between = (squares - own) / np.maximum(total**2 - own, 1e-6)
        cohesion = np.sqrt(between.clip(0, 1), dtype=np.float32)

        def directions() -> Floats:
            table = np.matmul(self.basis, -removed.T, out=aligned_zeros(AXES, width))
            table += sums
            table *= scales
            return table

        return Centres(directions, similarity, cohesion)


def _orthonormal(columns: Floats) -> tuple[Floats, Floats]:
    """A matrix that makes `columns` orthonormal and leaves the first one's direction alone.

    Also the singular values of the other columns, once the first is taken out of them.
    """
    gram = (columns.T @ columns).astype(np.float64)
    first = max(gram[0, 0], TINY)
    overlap = gram[0, 1:] / first
    squares, rotation = np.linalg.eigh(gram[1:, 1:] - first * np.outer(overlap, overlap))
    # Below this, a direction is rounding error: the data has fewer than that many.
    strengths = np.sqrt(np.maximum(squares, 1e-6 * gram.diagonal()[1:].max() + TINY))
    turn = np.zeros_like(gram)
    turn[0, 0] = first**-0.5
    turn[1:, 1:] = rotation / strengths
    turn[0, 1:] = -overlap @ turn[1:, 1:]
    return turn.astype(np.float32), strengths.astype(np.float32)
