"""Groups the first stretch of a stream that has no labels.

Each record is linked to its nearest neighbours, and the groups are the communities of that graph.
A community may be a bundle of classes too small to stand alone, so unrelated parts are split off.
"""

import numpy as np

from streamer.arrays import Floats, Rows
from streamer.discovery.space import Members, Points, Space

FIRST_STRETCH = 1000  # records
NEIGHBOURS = 30
WEAKEST_LINK = 0.01  # below this, a similarity is rounding error
RELATED = 0.12  # the cosine from which two parts of a community are one group
SWEEPS = 4
FEWEST_MEMBERS = 6
AT_ONCE = 64  # records whose neighbours are sought together


def first_groups(points: Points, space: Space, random: np.random.Generator) -> list[Rows]:
    """The rows of each group, the largest first."""
    rows = np.flatnonzero(np.diff(points.indptr))[-FIRST_STRETCH:]
    if len(rows) <= NEIGHBOURS:
        return []
    similarity = _similarity(points.take(rows), space)
    bars = np.partition(similarity, -NEIGHBOURS)[:, -NEIGHBOURS].clip(WEAKEST_LINK)
    links = np.where(similarity >= bars[:, None], similarity, 0)
    links = links + links.T
    teams = []
    for community in _teams(_communities(links, random)):
        inside = np.ix_(community, community)
        parts = _rejoined(_communities(links[inside], random), similarity[inside])
        teams += [rows[community[part]] for part in _teams(parts) if len(part) >= FEWEST_MEMBERS]
    return sorted(teams, key=len, reverse=True)


def _teams(groups: Rows) -> list[Rows]:
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]


def _similarity(points: Points, space: Space) -> Floats:
    """Of each row to each other one. `Space.gram` would need too much memory for so many."""
    similarity = np.empty((points.size, points.size), np.float32)
    for start in range(0, points.size, AT_ONCE):
        rows = np.arange(start, min(start + AT_ONCE, points.size))
        alone = Members(rows, rows - start, np.ones(len(rows), np.float32))
        similarity[rows] = space.centres(points, alone, len(rows)).similarity[:, : len(rows)].T
    np.fill_diagonal(similarity, 0)
    return similarity


def _rejoined(parts: Rows, similarity: Floats) -> Rows:
    """Join parts, the most alike first, until those that remain are unrelated."""
    while True:
        _, parts, sizes = np.unique(parts, return_inverse=True, return_counts=True)
        membership = np.eye(len(sizes), dtype=np.float32)[parts]
        pairs = np.outer(sizes, sizes) - np.diag(sizes)
        means = membership.T @ similarity @ membership / pairs.clip(1)
        scale = np.sqrt(means.diagonal().clip(1e-3))
        cosines = np.triu(means / np.outer(scale, scale), 1)
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[first, second] < RELATED:
            return parts
        parts[parts == second] = first


def _communities(links: Floats, random: np.random.Generator) -> Rows:
    """The Louvain method: move nodes to raise modularity, then make each community a node."""
    size = len(links)
    degrees = links.sum(axis=1, dtype=np.float64)
    groups, totals = np.arange(size), degrees.copy()
    by_chance = degrees / (degrees.sum() or 1)
    to_others = links - np.diag(links.diagonal())
    for _ in range(SWEEPS):
        for node in random.permutation(np.flatnonzero(degrees)):
            totals[groups[node]] -= degrees[node]
            gains = np.bincount(groups, to_others[node], size) - by_chance[node] * totals
            if gains.max() > max(gains[groups[node]], 0):
                groups[node] = gains.argmax()
            totals[groups[node]] += degrees[node]
    distinct, groups = np.unique(groups, return_inverse=True)
    if len(distinct) == size:
        return groups
    membership = np.eye(len(distinct), dtype=np.float32)[groups]
    return _communities(membership.T @ links @ membership, random)[groups]
