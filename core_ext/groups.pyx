"""The loops of a search for new classes."""

from libc.math cimport expf, sqrtf
from libc.stdint cimport uint64_t
from libc.string cimport memmove

from dispatch cimport VECTOR_FLOATS, lanes, vectorised

import numpy as np

from streamer.arrays import aligned_zeros
from streamer.kernels.sparse import check, check_pointers

cdef enum:
    LANES = 16
    PAIR = 1  # the bit of a hash that marks a pair of words


def fold(
    const int[::1] indptr, const int[::1] words, const float[::1] weights,
    const uint64_t[::1] hashes, const float[::1] rarity,  # of each word
    float discount, float ceiling, Py_ssize_t n_axes,
):
    """Give each entry the axis and sign of its word's hash, and scale the rows to unit length.

    Weights that hold `rarity` come to hold `min(rarity - discount, ceiling)`. Pairs weigh nothing.
    """
    check(indptr, words, weights.shape[0], min(hashes.shape[0], rarity.shape[0]))
    if not 0 < n_axes < 2**31:
        raise ValueError(f"{n_axes} is not a number of axes")
    results = np.empty(words.shape[0], np.int32), np.empty(words.shape[0], np.float32)
    cdef int[::1] axes = results[0]
    cdef float[::1] values = results[1]
    cdef Py_ssize_t row, i
    cdef uint64_t bits
    cdef float rare, value, squares, scale
    cdef float[4] signs = [1, 0, -1, 0]
    with nogil:
        for row in range(indptr.shape[0] - 1):
            squares = 0
            for i in range(indptr[row], indptr[row + 1]):
                bits, rare = hashes[words[i]], max(rarity[words[i]], <float>1)
                value = weights[i] * min(rare - discount, ceiling) / rare
                value *= signs[(bits & PAIR) | (bits >> 8 & 2)]
                axes[i], values[i] = (bits >> 32) * <uint64_t>n_axes >> 32, value
                squares += value * value
            scale = 1 / sqrtf(squares) if squares > 1e-20 else 0
            for i in range(indptr[row], indptr[row + 1]):
                values[i] *= scale
    return results


def normalise(
    const int[::1] indptr, float[::1] values, const float[:, ::1] along, const float[::1] damping
):
    """Twin: divide each row by `sqrt(maximum(1 - along**2 @ damping, 0.01))`, in place."""
    check_pointers(indptr, values.shape[0])
    if along.shape[0] != indptr.shape[0] - 1 or along.shape[1] != damping.shape[0]:
        raise ValueError("the shapes do not agree")
    cdef Py_ssize_t row, i
    cdef float remaining, scale
    cdef float *value = &values[0]
    for row in range(along.shape[0]):
        remaining = 1
        for i in range(along.shape[1]):
            remaining -= along[row, i] * along[row, i] * damping[i]
        scale = 1 / sqrtf(max(remaining, <float>0.01))
        for i in range(indptr[row], indptr[row + 1]):
            value[i] *= scale


cdef vectorised spread_rows(
    Py_ssize_t n_rows, const int *indptr, const int *words, const float *values,
    const lanes *shares, lanes *sums,
) noexcept nogil:
    cdef Py_ssize_t row, i, j, width = LANES // VECTOR_FLOATS
    for row in range(n_rows):
        for i in range(indptr[row], indptr[row + 1]):
            for j in range(width):
                sums[words[i] * width + j] += values[i] * shares[row * width + j]


def spread(
    const int[::1] indptr, const int[::1] words, const float[::1] values,
    const float[:, ::1] shares, Py_ssize_t n_words,
):
    """Twin: `batch.T @ shares`, for 16 columns of shares."""
    check(indptr, words, values.shape[0], n_words)
    if shares.shape[0] != indptr.shape[0] - 1 or shares.shape[1] != LANES:
        raise ValueError(f"each row needs {LANES} shares")
    result = aligned_zeros(n_words, LANES)
    cdef float[:, ::1] sums = result
    with nogil:
        spread_rows(
            shares.shape[0], &indptr[0], &words[0], &values[0],
            <const lanes *>&shares[0, 0], <lanes *>&sums[0, 0],
        )
    return result


cdef inline int check_row(const int[::1] indptr, Py_ssize_t row, Py_ssize_t n_entries) except -1:
    if not 0 <= row < indptr.shape[0] - 1:
        raise IndexError("a member is outside the batch")
    if not 0 <= indptr[row] <= indptr[row + 1] <= n_entries:
        raise ValueError("row pointers do not span the words")
    return 0


def sum_groups(
    const int[::1] indptr, const int[::1] words, const float[::1] values,
    const Py_ssize_t[::1] rows, const Py_ssize_t[::1] groups,  # row rows[i] is in group groups[i]
    const float[::1] shares,  # and counts this much there
    Py_ssize_t n_words, Py_ssize_t width,
):
    """Each group's sum of rows, as a column. Twin: `batch.T @ membership`."""
    result = aligned_zeros(n_words, width)
    cdef float[:, ::1] sums = result
    cdef Py_ssize_t member, i, row, n_entries = min(words.shape[0], values.shape[0])
    if not rows.shape[0] == groups.shape[0] == shares.shape[0]:
        raise ValueError("each row needs a group")
    for member in range(rows.shape[0]):
        row = rows[member]
        check_row(indptr, row, n_entries)
        if not 0 <= groups[member] < width:
            raise IndexError("a member is outside the groups")
        for i in range(indptr[row], indptr[row + 1]):
            if not 0 <= words[i] < n_words:
                raise ValueError(f"word {words[i]} is outside a table of {n_words} words")
            sums[words[i], groups[member]] += shares[member] * values[i]
    return result


cdef inline void sink(float *scores, Py_ssize_t *rows, Py_ssize_t size, float score, Py_ssize_t row) noexcept nogil:
    """Replace the root of a min-heap."""
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and scores[child + 1] < scores[child]
        if scores[child] >= score:
            break
        scores[at], rows[at] = scores[child], rows[child]
        at, child = child, 2 * child + 1
    scores[at], rows[at] = score, row


def best_rows(const float[:, ::1] scores, const float[::1] handicap, Py_ssize_t n_columns, Py_ssize_t n):
    """For each column, its n best rows. Twin: `np.argsort(handicap - scores.T)[:n_columns, :n]`."""
    if not (0 < n <= scores.shape[0] == handicap.shape[0] and 0 <= n_columns <= scores.shape[1]):
        raise ValueError("the shapes do not agree")
    result = np.zeros((n_columns, n), np.intp)
    cdef Py_ssize_t[:, ::1] rows = result
    cdef float[:, ::1] heaps = np.full((n_columns, n), -3e38, np.float32)
    cdef float[::1] lowest = np.full(n_columns, -3e38, np.float32)
    cdef Py_ssize_t row, column, size, leaving
    cdef float score
    with nogil:
        for row in range(scores.shape[0] - 1, -1, -1):
            for column in range(n_columns):
                score = scores[row, column] - handicap[row]
                if score > lowest[column]:
                    sink(&heaps[column, 0], &rows[column, 0], n, score, row)
                    lowest[column] = heaps[column, 0]
        for column in range(n_columns):
            for size in range(n - 1, 0, -1):
                leaving = rows[column, 0]
                sink(&heaps[column, 0], &rows[column, 0], size, heaps[column, size], rows[column, size])
                rows[column, size] = leaving
    return result


def best_columns(const float[:, ::1] scores, Py_ssize_t n_columns):
    """Each row's best among the first columns and its score; 0 and 0 if none is positive."""
    if not 0 <= n_columns <= scores.shape[1]:
        raise ValueError("the shapes do not agree")
    results = np.empty(scores.shape[0], np.int32), np.empty(scores.shape[0], np.float32)
    cdef int[::1] columns = results[0]
    cdef float[::1] highest = results[1]
    cdef Py_ssize_t row, column, best
    cdef float top
    for row in range(scores.shape[0]):
        best, top = 0, 0
        for column in range(n_columns):
            best = column if scores[row, column] > top else best
            top = max(top, scores[row, column])
        columns[row], highest[row] = best, top
    return results


def match(
    const float[:, ::1] similarity, const float[::1] fits,  # by record
    const int[::1] classes, const unsigned char[::1] awake,  # by prototype, as are the next three
    const float[::1] floors, const float[::1] thresholds, const float[::1] cohesion,
    float rivalry, float softness,
):
    """The fields of a Match. Of the prototypes that would take a record, the most similar wins."""
    cdef Py_ssize_t n_rows = similarity.shape[0], n = classes.shape[0], row, p, best
    if not (
        fits.shape[0] == n_rows and n <= similarity.shape[1]
        and n == awake.shape[0] == floors.shape[0] == thresholds.shape[0] == cohesion.shape[0]
    ):
        raise ValueError("the shapes do not agree")
    ids, numbers = np.empty((2, n_rows), np.int32), np.zeros((2, n_rows), np.float32)
    cdef int[:, ::1] chosen = ids
    cdef float[:, ::1] figures = numbers
    cdef float likeness, excess, claim, top, best_excess
    for row in range(n_rows):
        best, top, best_excess = -1, -1e30, 0
        for p in range(n):
            likeness = similarity[row, p]
            excess = likeness - max(rivalry * fits[row] + thresholds[p], floors[p])
            claim = likeness + 10 * min(excess, <float>0)
            if claim > top and awake[p]:
                best, top, best_excess = p, claim, excess
        chosen[0, row] = classes[best] if best >= 0 else -1
        chosen[1, row] = best if best_excess > 0 else -1
        if best >= 0:
            figures[0, row] = 1 / (1 + expf(min(-best_excess / (softness * cohesion[best]), 80)))
            figures[1, row] = top if best_excess > 0 else 0
    return ids[0], numbers[0], ids[1], numbers[1]


def best_cases(
    const Py_ssize_t[:, ::1] periods,  # (groups, neighbours): how many onsets each follows, or -1
    const double[::1] gains,  # by rise: for a neighbour that follows the onset
    const double[:, :, ::1] tolls,  # (groups, onsets, rises): for any neighbour but those at -1
    Py_ssize_t fewest,  # neighbours that must follow the onset
):
    """Each group's highest total, how many of its first neighbours give it, and at which onset."""
    if tolls.shape[0] != periods.shape[0] or tolls.shape[2] != gains.shape[0]:
        raise ValueError("the shapes do not agree")
    cdef Py_ssize_t group, onset, i, rise, n_counted, n_recent, count, start
    cdef double total, best
    cases = []
    for group in range(periods.shape[0]):
        best, count, start = -1e30, 0, 0
        for onset in range(tolls.shape[1]):
            n_counted = n_recent = 0
            for i in range(periods.shape[1]):
                n_counted += periods[group, i] >= 0
                n_recent += periods[group, i] > onset
                for rise in range(gains.shape[0] if n_recent >= fewest else 0):
                    total = n_recent * gains[rise] - n_counted * tolls[group, onset, rise]
                    if total > best:
                        best, count, start = total, i + 1, onset
        cases.append((best, count, start))
    return cases


def count_axes(
    const int[::1] indptr, const int[::1] axes, const float[::1] values,
    const Py_ssize_t[::1] rows, Py_ssize_t n_axes,
):
    """Twin: `(batch[rows] != 0).sum(axis=0)`."""
    result = np.zeros(n_axes, np.float32)
    cdef float[::1] counts = result
    cdef Py_ssize_t i, member, n_entries = min(axes.shape[0], values.shape[0])
    for member in range(rows.shape[0]):
        check_row(indptr, rows[member], n_entries)
        for i in range(indptr[rows[member]], indptr[rows[member] + 1]):
            if not 0 <= axes[i] < n_axes:
                raise ValueError(f"axis {axes[i]} is outside a table of {n_axes}")
            counts[axes[i]] += values[i] != 0
    return result


def close_up(const int[::1] indptr, const Py_ssize_t[::1] rows, int[::1] column):
    """Move the entries of some rows, given in rising order, to the front of a column."""
    cdef Py_ssize_t i, start, length, at = 0
    for i in range(rows.shape[0]):
        check_row(indptr, rows[i], column.shape[0])
        start, length = indptr[rows[i]], indptr[rows[i] + 1] - indptr[rows[i]]
        if at > start:
            raise ValueError("the rows do not rise")
        memmove(&column[at], &column[start], length * sizeof(int))
        at += length
