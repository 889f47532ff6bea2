"""A sparse table of words by classes. streamer.classifiers.table owns the arrays.

Word v has `spans[v, SIZE]` cells from place `spans[v, START]` on, in order of class. `classes`
holds each cell's class and `values` its numbers, the first of which is a count.
"""

from libc.math cimport fabs
from libc.string cimport memcpy, memmove, memset

from cell_layout cimport AHEAD, ROOM, SIZE, START, find, rank
from dispatch cimport prefetch

import numpy as np

from streamer.kernels.sparse import check

cdef float NEGLIGIBLE = 1e-6


def insert(
    int[:, ::1] spans, int[::1] classes, float[:, ::1] values, Py_ssize_t end,
    const int[::1] indptr, const int[::1] words, const int[:, ::1] wanted,
):
    """Give each record's words a cell for each of its wanted classes; -1 stands for none.

    A word that is out of room moves to `end`. Returns the new end, the number of cells added,
    and whether the arrays had room for them all.
    """
    check(indptr, words, words.shape[0], spans.shape[0])
    if wanted.shape[0] != indptr.shape[0] - 1 or classes.shape[0] != values.shape[0]:
        raise ValueError("arrays differ in length")
    cdef Py_ssize_t record, i, k, added = 0, last = words.shape[0] - 1, place, at, after, room
    cdef size_t cell_bytes = values.shape[1] * sizeof(float)
    cdef int *span
    cdef int target
    with nogil:
        for record in range(wanted.shape[0]):
            for i in range(indptr[record], indptr[record + 1]):
                prefetch(&spans[words[min(i + 2 * AHEAD, last)], 0])
                place = spans[words[min(i + AHEAD, last)], START]
                prefetch(&classes[place])
                prefetch(&values[place, 0])
                span = &spans[words[i], 0]
                for k in range(wanted.shape[1]):
                    target = wanted[record, k]
                    if target < 0:
                        continue
                    at = rank(&classes[span[START]], span[SIZE], target)
                    if at < span[SIZE] and classes[span[START] + at] == target:
                        continue
                    if span[SIZE] == span[ROOM]:
                        room = span[SIZE] + span[SIZE] // 2 + wanted.shape[1]
                        if end + room > classes.shape[0]:
                            with gil:
                                return end, added, False
                        memcpy(&classes[end], &classes[span[START]], span[SIZE] * sizeof(int))
                        memcpy(&values[end, 0], &values[span[START], 0], span[SIZE] * cell_bytes)
                        span[START], span[ROOM] = end, room
                        end += room
                    place, after = span[START] + at, span[SIZE] - at
                    memmove(&classes[place + 1], &classes[place], after * sizeof(int))
                    memmove(&values[place + 1, 0], &values[place, 0], after * cell_bytes)
                    classes[place] = target
                    memset(&values[place, 0], 0, cell_bytes)
                    span[SIZE] += 1
                    added += 1
    return end, added, True


def add(
    const int[:, ::1] spans, const int[::1] classes, float[:, ::1] values, double[::1] totals,
    const int[::1] indptr, const int[::1] words, const float[::1] counts, const int[::1] labels,
):
    """Add each record's counts to its class's cells, which have been inserted, and total."""
    check(indptr, words, counts.shape[0], spans.shape[0])
    check(np.array([0, labels.shape[0]], np.int32), labels, indptr.shape[0] - 1, totals.shape[0])
    cdef Py_ssize_t record, i, place
    with nogil:
        for record in range(labels.shape[0]):
            for i in range(indptr[record], indptr[record + 1]):
                place = find(&spans[words[i], 0], &classes[0], labels[record])
                if place >= 0:
                    values[place, 0] += counts[i]
                    totals[labels[record]] += counts[i]


def fade(int[:, ::1] spans, int[::1] classes, float[:, ::1] values, float factor):
    """Drop the cells that hold only zeros, and scale the rest. Returns how many remain."""
    cdef Py_ssize_t word, place, kept, k, remaining = 0
    cdef float value
    cdef bint alive
    with nogil:
        for word in range(spans.shape[0]):
            kept = spans[word, START]
            for place in range(spans[word, START], spans[word, START] + spans[word, SIZE]):
                alive = False
                classes[kept] = classes[place]
                for k in range(values.shape[1]):
                    alive |= values[place, k] != 0
                    value = values[place, k] * factor
                    values[kept, k] = value if fabs(value) > NEGLIGIBLE else 0
                kept += alive
            spans[word, SIZE] = kept - spans[word, START]
            remaining += spans[word, SIZE]
    return remaining


def pack(
    int[:, ::1] spans, const int[::1] classes, const float[:, ::1] values,
    int[::1] new_classes, float[:, ::1] new_values, bint roomy,
):
    """Copy the words side by side, with their spare room or without. Returns the new end."""
    cdef Py_ssize_t word, end = 0, needed = 0, room = ROOM if roomy else SIZE
    cdef size_t cell_bytes = values.shape[1] * sizeof(float)
    cdef int *span
    for word in range(spans.shape[0]):
        needed += spans[word, room]
    if needed > min(new_classes.shape[0], new_values.shape[0]):
        raise ValueError("no room for the words")
    if values.shape[1] != new_values.shape[1]:
        raise ValueError("cells differ in width")
    with nogil:
        for word in range(spans.shape[0]):
            span = &spans[word, 0]
            memcpy(&new_classes[end], &classes[span[START]], span[SIZE] * sizeof(int))
            memcpy(&new_values[end, 0], &values[span[START], 0], span[SIZE] * cell_bytes)
            span[START], span[ROOM] = end, span[room]
            end += span[ROOM]
    return end


def gather(
    const int[:, ::1] spans, const int[::1] classes, const float[:, ::1] values,
    const int[::1] words, Py_ssize_t n_classes,
):
    """These words' counts as a dense (classes, words) array; 0 for a word beyond the table."""
    result = np.zeros((n_classes, words.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i, place
    cdef const int *span
    with nogil:
        for i in range(words.shape[0]):
            if 0 <= words[i] < spans.shape[0]:
                span = &spans[words[i], 0]
                for place in range(span[START], span[START] + span[SIZE]):
                    if classes[place] < n_classes:
                        out[classes[place], i] = values[place, 0]
    return result
