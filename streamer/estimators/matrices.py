"""Between users' matrices of counts, their dicts, and the form that the topic kernel reads."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from streamer.kernels.topics import check_counts, repeats_words
from streamer.topics.table import Bags, rows_of

MAX_COLUMNS = 2**24
MAX_ENTRIES = 2**31 - 1
ROWS_AT_ONCE = 2048


def bags_of(matrix: Any) -> Bags:
    """Any sparse or dense matrix. Compressed rows of float32 are not copied.

    Every row is checked here, so that a refused matrix teaches nothing.
    """
    given = matrix if issparse(matrix) else np.asarray(matrix)
    if given.ndim != 2 or given.dtype.kind not in "biuf":
        raise ValueError(f"expected a matrix of counts, not {given.ndim}-dimensional {given.dtype}")
    if (n_columns := given.shape[1]) > MAX_COLUMNS:
        raise ValueError(f"the matrix has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}")
    with np.errstate(over="ignore"):
        rows = csr_array(given if issparse(given) else given.astype(np.float32, copy=False))
        counts = np.ascontiguousarray(rows.data, np.float32)
    if rows.nnz > MAX_ENTRIES:
        raise ValueError(f"the matrix has over {MAX_ENTRIES:,} entries: pass it in parts")
    indptr, words = (np.ascontiguousarray(part, np.int32) for part in (rows.indptr, rows.indices))
    check_counts(counts)
    if repeats_words(indptr, words, n_columns):
        summed = csr_array((counts, words, indptr), rows.shape, copy=True)
        summed.sum_duplicates()
        return bags_of(summed)
    return Bags(indptr, words, counts, n_columns)


def as_features(bags: Bags) -> Iterator[list[Any]]:
    """The rows as dicts of counts by column, a batch at a time. There is at least one batch."""
    for start in range(0, max(len(bags.indptr) - 1, 1), ROWS_AT_ONCE):
        part = rows_of(bags, start, start + ROWS_AT_ONCE)
        entries = list(zip(part.words.tolist(), part.counts.tolist(), strict=True))
        yield [dict(entries[first:last]) for first, last in pairwise(part.indptr.tolist())]


def from_features(features: Sequence[Any], n_columns: int) -> Bags:
    try:
        words = [int(str(key)) for counts in features for key in counts.keys()]  # noqa: SIM118
        values = [count for counts in features for count in counts.values()]
        if not all(0 <= word < n_columns for word in words):
            raise ValueError
    except (AttributeError, ValueError):
        raise ValueError(
            f"this model learned from a matrix, so features must be columns 0 to {n_columns - 1}"
        ) from None
    indptr = np.cumsum([0, *map(len, features)], dtype=np.int32)
    return Bags(indptr, np.array(words, np.int32), np.array(values, np.float32), n_columns)
