"""Products of a CSR batch with a dense table that has one row per word."""

from libc.string cimport memset

from dispatch cimport VECTOR_FLOATS, lanes, prefetch, vectorised

import numpy as np

cdef enum:
    LANES = 16  # floats in a cache line
    AHEAD = 16  # table rows requested from memory before they are needed


cpdef check_pointers(const int[::1] indptr, Py_ssize_t n_entries):
    """Raise ValueError unless `indptr` divides that many entries into rows."""
    cdef Py_ssize_t i
    cdef bint falls = False
    if indptr.shape[0] == 0 or indptr[0] != 0 or indptr[indptr.shape[0] - 1] != n_entries:
        raise ValueError("row pointers do not span the words")
    for i in range(1, indptr.shape[0]):
        falls |= indptr[i] < indptr[i - 1]
    if falls:
        raise ValueError("row pointers fall")


cdef vectorised find_largest(const int *words, Py_ssize_t n, unsigned int *out) noexcept nogil:
    cdef Py_ssize_t i
    cdef unsigned int largest = 0
    for i in range(n):
        largest = max(largest, <unsigned int>words[i])  # a negative index wraps to a huge one
    out[0] = largest


def check(const int[::1] indptr, const int[::1] words, Py_ssize_t n_values, Py_ssize_t n_words):
    """Raise ValueError unless these arrays are a CSR matrix with at most `n_words` columns."""
    cdef Py_ssize_t i
    cdef unsigned int largest = 0
    check_pointers(indptr, words.shape[0])
    if n_values != words.shape[0]:
        raise ValueError(f"{words.shape[0]} words but {n_values} values")
    find_largest(&words[0], words.shape[0], &largest)
    if words.shape[0] and largest >= n_words:
        raise ValueError(f"word {<int>largest} is outside a table of {n_words} words")


cdef inline void add_up(
    const int *words, const float *values, Py_ssize_t n, Py_ssize_t n_readable,
    const float *table, Py_ssize_t width, float *out, int n_lines,
) noexcept nogil:
    """One row's product with `n_lines` * LANES columns. Its sums stay in registers."""
    cdef lanes sums[16]
    cdef Py_ssize_t i, j, n_vectors = n_lines * LANES // VECTOR_FLOATS
    memset(sums, 0, n_vectors * sizeof(lanes))
    for i in range(n):
        for j in range(n_lines):
            prefetch(table + words[min(i + AHEAD, n_readable - 1)] * width + j * LANES)
        for j in range(n_vectors):
            sums[j] += values[i] * (<const lanes *>(table + words[i] * width))[j]
    for j in range(n_vectors):
        (<lanes *>out)[j] = sums[j]


cdef vectorised project_rows(
    Py_ssize_t n_rows, const int *indptr, const int *all_words, const float *all_values,
    const float *table, Py_ssize_t width, float *out,
) noexcept nogil:
    cdef Py_ssize_t row, i, at, n, rest
    cdef const int *words
    cdef const float *values
    cdef float total
    for row in range(n_rows):
        words, values = all_words + indptr[row], all_values + indptr[row]
        n, rest = indptr[row + 1] - indptr[row], indptr[n_rows] - indptr[row]
        at = 0
        while at + 4 * LANES <= width:
            add_up(words, values, n, rest, table + at, width, out + at, 4)
            at += 4 * LANES
        if at + 2 * LANES <= width:
            add_up(words, values, n, rest, table + at, width, out + at, 2)
            at += 2 * LANES
        if at + LANES <= width:
            add_up(words, values, n, rest, table + at, width, out + at, 1)
            at += LANES
        while at < width:
            total = 0
            for i in range(n):
                total += values[i] * table[words[i] * width + at]
            out[at] = total
            at += 1
        out += width


def project(
    const int[::1] indptr, const int[::1] words, const float[::1] values, const float[:, ::1] table
):
    """Twin: `batch @ table`. Fastest when the table's width is a multiple of 16."""
    check(indptr, words, values.shape[0], table.shape[0])
    result = np.empty((indptr.shape[0] - 1, table.shape[1]), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        project_rows(
            out.shape[0], &indptr[0], &words[0], &values[0], &table[0, 0], out.shape[1], &out[0, 0]
        )
    return result


def take_rows(const int[::1] indptr, const Py_ssize_t[::1] rows):
    """The row pointers of `batch[rows]`, and where each of its entries lies in the batch."""
    cdef Py_ssize_t i, entry, at = 0
    new_indptr = np.zeros(rows.shape[0] + 1, np.int32)
    cdef int[::1] ends = new_indptr
    for i in range(rows.shape[0]):
        if not 0 <= rows[i] < indptr.shape[0] - 1:
            raise IndexError(f"row {rows[i]} is outside a batch of {indptr.shape[0] - 1}")
        ends[i + 1] = ends[i] + max(0, indptr[rows[i] + 1] - indptr[rows[i]])
    entries = np.empty(ends[rows.shape[0]], np.intp)
    cdef Py_ssize_t[::1] out = entries
    for i in range(rows.shape[0]):
        for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
            out[at] = entry
            at += 1
    return new_indptr, entries
