"""Groups the first stretch of a stream that has no labels."""

import numpy as np

from streamer.arrays import Rows
from streamer.discovery.space import Members, Points, Space
from streamer.kernels import sparse

FIRST_STRETCH = 1000  # records
STARTS = 48
ROUNDS = 8
FEWEST_MEMBERS = 8
SAME = 0.25  # the cosine from which two groups are one


def first_groups(points: Points, space: Space, random: np.random.Generator) -> list[Rows]:
    """Spherical k-means from too many groups, merging those that prove alike."""
    rows = np.flatnonzero(np.diff(points.indptr))
    if len(rows) < STARTS:
        return []
    # Sparse records barely overlap, so the first guess goes by the principal directions.
    sketch = sparse.project(*points, space.basis)[rows, 1:]
    sketch /= np.linalg.norm(sketch, axis=1, keepdims=True) + 1e-9
    groups = (sketch @ sketch[random.choice(len(rows), STARTS, replace=False)].T).argmax(axis=1)
    shares = np.ones(len(rows), np.float32)
    for round_ in range(ROUNDS + STARTS):
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        centres = space.centres(points, Members(rows, groups, shares), len(sizes))
        similarity = centres.similarity[rows, : len(sizes)]
        # How close each group's members are to each centre, against how close its own are.
        means = np.eye(len(sizes))[groups].T @ similarity / sizes[:, None]
        scale = np.sqrt(means.diagonal().clip(1e-3))
        cosines = (means + means.T) / 2 / np.outer(scale, scale) - 9 * np.eye(len(sizes))
        similarity[:, sizes < min(FEWEST_MEMBERS, sizes.max())] = -1
        groups = similarity.argmax(axis=1)
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[first, second] > SAME:
            groups[groups == second] = first
        elif round_ >= ROUNDS:
            break
    teams = [rows[groups == group] for group in np.unique(groups)]
    return sorted((team for team in teams if len(team) >= FEWEST_MEMBERS), key=len, reverse=True)
