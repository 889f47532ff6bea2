"""Learns the linear score in the sparse table of cells.pyx."""

from cell_layout cimport CERTAINTY, LINEAR, WIDTH, find
from ranking cimport offer

import numpy as np

from streamer.kernels.sparse import check


def contenders(
    const float[:, ::1] linear, const int[:, :] columns, const int[::1] labels,
    const int[::1] parents, const double[::1] totals, Py_ssize_t n_rivals, Py_ssize_t depth,
):
    """For each record, its rivals and then its label's path to the root, padded with -1.

    `columns` holds the class of each score; a label that is not among them scores 0. Rivals are
    the best-scoring classes within the margin of the label. They have evidence, and do not lie
    below the label, which would make them right too.
    """
    cdef Py_ssize_t record, k, n_classes = parents.shape[0]
    check(np.array([0, labels.shape[0]], np.int32), labels, linear.shape[0], n_classes)
    if (
        columns.shape[0] != linear.shape[0] or columns.shape[1] != linear.shape[1]
        or totals.shape[0] < n_classes or n_rivals < 1 or depth < 0
    ):
        raise ValueError("shapes do not match")
    result = np.full((labels.shape[0], n_rivals + depth), -1, np.int32)
    cdef int[:, ::1] out = result
    cdef float[::1] scores = np.empty(n_rivals, np.float32)
    cdef int c, above
    cdef float bar
    with nogil:
        for record in range(labels.shape[0]):
            bar = -1
            for k in range(columns.shape[1]):
                if columns[record, k] == labels[record]:
                    bar = linear[record, k] - 1
            scores[:] = bar
            for k in range(columns.shape[1]):
                above = c = columns[record, k]
                if linear[record, k] <= bar or not 0 <= c < n_classes or totals[c] <= 0:
                    continue
                while above >= 0 and above != labels[record]:
                    above = parents[above]
                if above < 0:
                    bar = offer(&out[record, 0], &scores[0], n_rivals, c, linear[record, k])
            c = labels[record]
            for k in range(depth):
                if c > 0:
                    out[record, n_rivals + k] = c
                    c = parents[c]
    return result


def separate(
    const int[:, ::1] spans, const int[::1] classes, float[:, ::1] values,
    const int[::1] indptr, const int[::1] words, const float[::1] weights,
    const int[::1] labels, const int[:, :] rivals, float caution,
):
    """AROW (Crammer, Kulesza and Dredze 2009), with diagonal variances, against each rival."""
    check(indptr, words, weights.shape[0], spans.shape[0])
    if values.shape[1] != WIDTH or not labels.shape[0] == rivals.shape[0] == indptr.shape[0] - 1:
        raise ValueError("shapes do not match")
    cdef Py_ssize_t[:, ::1] places = np.empty((2, words.shape[0]), np.intp)
    cdef Py_ssize_t record, k, i, side
    cdef float margin, spread, rate, step, move
    cdef float *cell
    with nogil:
        for record in range(labels.shape[0]):
            for k in range(rivals.shape[1]):
                if rivals[record, k] < 0:
                    break
                margin = spread = 0
                for i in range(indptr[record], indptr[record + 1]):
                    if k == 0:
                        places[0, i] = find(&spans[words[i], 0], &classes[0], labels[record])
                    places[1, i] = find(&spans[words[i], 0], &classes[0], rivals[record, k])
                    if min(places[0, i], places[1, i]) < 0:
                        with gil:
                            raise ValueError("a cell has not been inserted")
                    for side in range(2):
                        cell = &values[places[side, i], 0]
                        margin += (1 - 2 * side) * weights[i] * cell[LINEAR]
                        spread += weights[i] * weights[i] * (1 - cell[CERTAINTY])
                if margin >= 1:
                    continue
                rate = 1 / (spread + caution)
                step = (1 - margin) * rate
                for i in range(indptr[record], indptr[record + 1]):
                    for side in range(2):
                        cell = &values[places[side, i], 0]
                        move = weights[i] * (1 - cell[CERTAINTY])
                        cell[LINEAR] += (1 - 2 * side) * step * move
                        cell[CERTAINTY] += rate * move * move
