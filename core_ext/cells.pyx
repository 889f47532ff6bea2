"""A sparse table of words by classes. streamer.classifiers.table owns the arrays.

Word v's cells lie at `spans[v, START]` and the `spans[v, SIZE] - 1` places after it, in order of
class. `classes` holds each cell's class and `values` its numbers.
"""

from libc.string cimport memcpy, memmove, memset

from cell_layout cimport ROOM, SIZE, START
from dispatch cimport prefetch

import numpy as np

cdef enum:
    AHEAD = 6  # words whose cells are requested from memory before they are needed


cdef check_words(const int[:, ::1] spans, const int[::1] words):
    cdef Py_ssize_t i
    for i in range(words.shape[0]):
        if not 0 <= words[i] < spans.shape[0]:
            raise ValueError(f"word {words[i]} is outside a table of {spans.shape[0]} words")


cdef inline int rank(const int *row, int size, int wanted) noexcept nogil:
    """How many of a row's classes are below `wanted`; a binary search without branches."""
    cdef int low = 0, half
    if size == 0:
        return 0
    while size > 1:
        half = size >> 1
        low += half * (row[low + half] < wanted)
        size -= half
    return low + (row[low] < wanted)


def insert(
    int[:, ::1] spans, int[::1] classes, float[:, ::1] values, Py_ssize_t end,
    const int[::1] words, const int[::1] wanted,
):
    """Give each (word, wanted class) a cell, of zeros if new. A full row moves to `end`.

    Returns the new end, the cells added, and how many pairs were done before room ran out.
    """
    check_words(spans, words)
    if wanted.shape[0] != words.shape[0] or classes.shape[0] != values.shape[0]:
        raise ValueError("arrays differ in length")
    cdef Py_ssize_t i = 0, added = 0, n = words.shape[0], start, at, after, room
    cdef size_t cell_bytes = values.shape[1] * sizeof(float)
    cdef int *span
    with nogil:
        while i < n:
            prefetch(&spans[words[min(i + 2 * AHEAD, n - 1)], 0])
            prefetch(&classes[spans[words[min(i + AHEAD, n - 1)], START]])
            span = &spans[words[i], 0]
            at = rank(&classes[span[START]], span[SIZE], wanted[i])
            if at == span[SIZE] or classes[span[START] + at] != wanted[i]:
                if span[SIZE] == span[ROOM]:
                    room = span[SIZE] + span[SIZE] // 2 + 4
                    if end + room > classes.shape[0]:
                        break
                    memcpy(&classes[end], &classes[span[START]], span[SIZE] * sizeof(int))
                    memcpy(&values[end, 0], &values[span[START], 0], span[SIZE] * cell_bytes)
                    span[START], span[ROOM] = end, room
                    end += room
                start, after = span[START] + at, span[SIZE] - at
                memmove(&classes[start + 1], &classes[start], after * sizeof(int))
                memmove(&values[start + 1, 0], &values[start, 0], after * cell_bytes)
                classes[start] = wanted[i]
                memset(&values[start, 0], 0, cell_bytes)
                span[SIZE] += 1
                added += 1
            i += 1
    return end, added, i


def find(
    const int[:, ::1] spans, const int[::1] classes, const int[::1] words, const int[::1] wanted
):
    """The place of each (word, wanted class), or -1."""
    check_words(spans, words)
    if wanted.shape[0] != words.shape[0]:
        raise ValueError("arrays differ in length")
    result = np.empty(words.shape[0], np.intp)
    cdef Py_ssize_t[::1] places = result
    cdef Py_ssize_t i
    cdef int start, size, at
    with nogil:
        for i in range(words.shape[0]):
            start, size = spans[words[i], START], spans[words[i], SIZE]
            at = rank(&classes[start], size, wanted[i])
            places[i] = start + at if at < size and classes[start + at] == wanted[i] else -1
    return result


def pack(
    int[:, ::1] spans, const int[::1] classes, const float[:, ::1] values,
    int[::1] new_classes, float[:, ::1] new_values, bint roomy,
):
    """Copy the rows side by side, with their spare room or without. Returns the new end."""
    cdef Py_ssize_t word, end = 0, needed = 0, room = ROOM if roomy else SIZE
    cdef size_t cell_bytes = values.shape[1] * sizeof(float)
    cdef int *span
    for word in range(spans.shape[0]):
        needed += spans[word, room]
    if needed > min(new_classes.shape[0], new_values.shape[0]):
        raise ValueError("no room for the rows")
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
    """The first value of these words' cells, as a dense (classes, words) array."""
    check_words(spans, words)
    result = np.zeros((n_classes, words.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i, cell
    with nogil:
        for i in range(words.shape[0]):
            for cell in range(spans[words[i], START], spans[words[i], START] + spans[words[i], SIZE]):
                if classes[cell] < n_classes:
                    out[classes[cell], i] = values[cell, 0]
    return result
