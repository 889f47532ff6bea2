"""Three scores from one pass over the sparse table of cells.pyx: see classifiers/evidence.py.

Every class in the table must be below `len(parents)`, and `parents` must be a tree with root 0.
"""

from libc.string cimport memset

from cell_layout cimport AHEAD, SIZE, START, find
from dispatch cimport prefetch, vectorised

import numpy as np

from streamer.kernels.sparse import check

cdef extern from "math.h" nogil:
    float logf(float)

cdef extern from * nogil:
    """
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    #define add_four(sums, factor, values) (*(quad *)(sums) += (factor) * *(const quad *)(values))
    """
    void add_four(float *sums, float factor, const float *values)

cdef enum:  # a cell's numbers. Scoring sums the first four with one instruction.
    COUNT = 0
    LINEAR = 1
    TREE = 2
    COMPLEMENT = 3
    CERTAINTY = 4  # one less the variance of the linear weight
    WIDTH = 5

CELL_WIDTH = WIDTH


cdef vectorised score_rows(
    const int *spans, const int *classes, const float *values,
    Py_ssize_t n_records, const int *indptr, const int *words, const float *weights,
    Py_ssize_t n_classes, const int *parents, const int *downwards, const float *bases,
    float *sums, Py_ssize_t width, float *linear, float *tree, float *complement,
) noexcept nogil:
    cdef Py_ssize_t record, i, place, c, last = indptr[n_records] - 1
    cdef const int *span
    cdef float weight, mass
    for record in range(n_records):
        memset(sums, 0, 4 * n_classes * sizeof(float))
        mass = 0
        for i in range(indptr[record], indptr[record + 1]):
            prefetch(spans + 3 * words[min(i + 2 * AHEAD, last)])
            place = spans[3 * words[min(i + AHEAD, last)] + START]
            prefetch(classes + place)
            prefetch(values + WIDTH * place)
            prefetch(values + WIDTH * place + 16)
            prefetch(values + WIDTH * place + 32)
            span, weight = spans + 3 * words[i], weights[i]
            mass += weight
            for place in range(span[START], span[START] + span[SIZE]):
                add_four(sums + 4 * classes[place], weight, values + WIDTH * place)
        for c in range(n_classes):
            linear[c] = sums[4 * c + LINEAR]
            complement[c] = sums[4 * c + COMPLEMENT] + mass * bases[n_classes + c]
        for i in range(1, n_classes):
            c = downwards[i]
            tree[c] = tree[parents[c]] + sums[4 * c + TREE] + mass * bases[c]
        linear, tree, complement = linear + width, tree + width, complement + width


def score(
    const int[:, ::1] spans, const int[::1] classes, const float[:, ::1] values,
    const int[::1] indptr, const int[::1] words, const float[::1] weights,
    const int[::1] parents, const int[::1] downwards, const float[:, ::1] bases,
    float[:, :, ::1] out,
):
    """Fill `out`, zeros of (3, records, classes), with the linear, tree and complement scores.

    `bases` holds what a word without a cell adds to each class's tree and complement scores.
    """
    check(indptr, words, weights.shape[0], spans.shape[0])
    cdef Py_ssize_t n_classes = parents.shape[0]
    if not (
        values.shape[1] == WIDTH and downwards.shape[0] == bases.shape[1] == n_classes
        and bases.shape[0] == 2 and out.shape[0] == 3
        and out.shape[1] == indptr.shape[0] - 1 and out.shape[2] >= n_classes
    ):
        raise ValueError("shapes do not match")
    cdef float[::1] sums = np.empty(4 * n_classes, np.float32)
    with nogil:
        score_rows(
            &spans[0, 0], &classes[0], &values[0, 0], out.shape[1], &indptr[0], &words[0],
            &weights[0], n_classes, &parents[0], &downwards[0], &bases[0, 0], &sums[0],
            out.shape[2], &out[0, 0, 0], &out[1, 0, 0], &out[2, 0, 0],
        )


def refresh(
    const int[:, ::1] spans, const int[::1] classes, float[:, ::1] values, const int[::1] words,
    const int[::1] parents, const float[::1] shares, const float[::1] scales,
    float tie, float root_count, float smoothing,
):
    """Work out these words' tree and complement scores from their counts.

    With s the counts passed up the tree by `shares`, a class has theta = scale * (s + tie *
    its parent's theta). Its cell holds what s adds to ln theta.
    """
    check(np.array([0, words.shape[0]], np.int32), words, words.shape[0], spans.shape[0])
    if values.shape[1] != WIDTH or not parents.shape[0] == shares.shape[0] == scales.shape[0]:
        raise ValueError("shapes do not match")
    cdef unsigned char[::1] done = np.zeros(spans.shape[0], np.uint8)
    cdef float[::1] below = np.zeros(parents.shape[0], np.float32)
    cdef Py_ssize_t i, place, start, stop
    cdef int c
    cdef float passed, total, borrowed, reach, own
    with nogil:
        for i in range(words.shape[0]):
            if done[words[i]]:
                continue
            done[words[i]] = True
            start = spans[words[i], START]
            stop = start + spans[words[i], SIZE]
            total, below[0] = 0, root_count
            for place in range(start, stop):
                passed, c = values[place, COUNT], classes[place]
                total += passed
                while c >= 0 and passed > 0:
                    below[c] += passed
                    passed *= shares[c]
                    c = parents[c]
            for place in range(start, stop):
                own, c = below[classes[place]], parents[classes[place]]
                values[place, TREE] = values[place, COMPLEMENT] = 0
                if own > 0 and c >= 0:
                    borrowed, reach = 0, 1
                    while c >= 0:
                        reach *= tie * scales[c]
                        borrowed += reach * below[c]
                        c = parents[c]
                    values[place, TREE] = logf(1 + own / max(borrowed, <float>1e-20))
                own = values[place, COUNT]
                if own > 0:
                    values[place, COMPLEMENT] = logf(1 + own / (max(total - own, 0) + smoothing))
            for place in range(start, stop):
                c = classes[place]
                while c > 0 and below[c] != 0:
                    below[c] = 0
                    c = parents[c]


def contenders(
    const float[:, ::1] linear, const int[::1] labels, const int[::1] parents,
    const double[::1] totals, Py_ssize_t n_rivals, Py_ssize_t depth,
):
    """For each record, its rivals and then its label's path to the root, padded with -1.

    Rivals are the best-scoring classes within the margin of the label. They have evidence, and
    do not lie below the label, which would make them right too.
    """
    cdef Py_ssize_t record, k, n_classes = parents.shape[0]
    check(np.array([0, labels.shape[0]], np.int32), labels, linear.shape[0], n_classes)
    if min(linear.shape[1], totals.shape[0]) < n_classes or n_rivals < 1:
        raise ValueError("shapes do not match")
    result = np.full((labels.shape[0], n_rivals + depth), -1, np.int32)
    cdef int[:, ::1] out = result
    cdef int c, above
    cdef float bar
    with nogil:
        for record in range(labels.shape[0]):
            bar = linear[record, labels[record]] - 1
            for c in range(n_classes):
                if linear[record, c] <= bar or totals[c] <= 0:
                    continue
                above = c
                while above >= 0 and above != labels[record]:
                    above = parents[above]
                if above >= 0:
                    continue
                k = n_rivals - 1
                while k and (
                    out[record, k - 1] < 0 or linear[record, out[record, k - 1]] < linear[record, c]
                ):
                    out[record, k] = out[record, k - 1]
                    k -= 1
                out[record, k] = c
                if out[record, n_rivals - 1] >= 0:
                    bar = linear[record, out[record, n_rivals - 1]]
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
