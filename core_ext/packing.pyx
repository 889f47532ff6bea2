"""Count vectors in four bytes a word, without loss.

A cell holds a word's slot above a count of one byte. A count that does not fit leaves that byte 0,
and follows as a float in a cell of its own.
"""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from dispatch cimport vectorised

import numpy as np

from streamer.kernels.sparse import check

cdef enum:
    SLOTS = 1 << 24


cdef vectorised pack_small(
    const int *words, const float *counts, Py_ssize_t n, uint32_t *cells, bint *exact
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int small, wrong = 0
    for i in range(n):
        small = <int>min(max(counts[i], <float>1), <float>255)
        cells[i] = <uint32_t>words[i] << 8 | small
        wrong |= <float>small != counts[i]
    exact[0] = not wrong


def pack(
    const int[::1] indptr, const int[::1] words, const float[::1] counts, uint32_t[::1] cells
):
    """Fill `cells` from the start. Returns the row pointers into them."""
    check(indptr, words, counts.shape[0], SLOTS)
    if cells.shape[0] < 2 * words.shape[0]:
        raise ValueError("there must be room for two cells a word")
    result = np.zeros(indptr.shape[0], np.int64)
    cdef int64_t[::1] bounds = result
    cdef Py_ssize_t row, i, first, n, at = 0
    cdef bint exact
    for row in range(1, indptr.shape[0]):
        first, n = indptr[row - 1], indptr[row] - indptr[row - 1]
        pack_small(&words[first], &counts[first], n, &cells[at], &exact)
        if exact:
            at += n
        else:
            for i in range(first, first + n):
                pack_small(&words[i], &counts[i], 1, &cells[at], &exact)
                if not exact:
                    cells[at] = <uint32_t>words[i] << 8
                    memcpy(&cells[at + 1], &counts[i], 4)
                at += 1 if exact else 2
        bounds[row] = at
    return result


def unpack(
    const uint32_t[::1] cells, const int64_t[:, :] spans, const int64_t[::1] numbers,
    const int64_t[::1] reused,
):
    """The CSR arrays of the records whose cells start and stop at `spans`.

    A word is left out if its slot's entry in `reused` is above its record's in `numbers`.
    """
    cdef Py_ssize_t row, at, word, most = 0, kept = 0
    if spans.shape[0] != numbers.shape[0] or spans.shape[1] != 2:
        raise ValueError("there must be a start and a stop for each record")
    for row in range(spans.shape[0]):
        if not 0 <= spans[row, 0] <= spans[row, 1] <= cells.shape[0]:
            raise ValueError(f"a record lies outside the {cells.shape[0]} cells")
        most += spans[row, 1] - spans[row, 0]
    results = np.zeros(len(spans) + 1, np.int32), np.empty(most, np.int32), np.empty(most, np.float32)
    cdef int[::1] indptr = results[0], words = results[1]
    cdef float[::1] counts = results[2]
    for row in range(spans.shape[0]):
        at = spans[row, 0]
        while at < spans[row, 1]:
            word = cells[at] >> 8
            words[kept], counts[kept] = word, cells[at] & 255
            at += 1
            if counts[kept] == 0 and at < spans[row, 1]:
                memcpy(&counts[kept], &cells[at], 4)
                at += 1
            kept += word >= reused.shape[0] or reused[word] <= numbers[row]
        indptr[row + 1] = kept
    return results[0], results[1][:kept], results[2][:kept]
