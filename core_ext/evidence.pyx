"""Three scores from one pass over the sparse table of cells.pyx: see classifiers/evidence.py.

Every class in the table must be below `len(parents)`, and `parents` must be a tree with root 0.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from cell_layout cimport AHEAD, COMPLEMENT, COUNT, LINEAR, SIZE, START, TREE, WIDTH, add_four
from dispatch cimport prefetch, vectorised

import numpy as np

from streamer.kernels.sparse import check

include "topics/special.pxi"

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
            sums[4 * c + TREE] += sums[4 * parents[c] + TREE]
            tree[c] = sums[4 * c + TREE] + mass * bases[c]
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


cdef struct Node:
    int parent
    int depth
    float share  # of its counts, that its parent takes
    float scale  # theta = scale * (the counts that reach it + tie * its parent's theta)
    float below  # scratch: the counts passed up so far
    float theta  # scratch


cdef inline void order_by_depth(
    const Node *nodes, const int *row, int size, int depth, int *starts, int *order
) noexcept nogil:
    cdef int i
    memset(starts, 0, (depth + 2) * sizeof(int))
    for i in range(size):
        starts[nodes[row[i]].depth + 1] += 1
    for i in range(depth):
        starts[i + 1] += starts[i]
    for i in range(size):
        order[starts[nodes[row[i]].depth]] = i
        starts[nodes[row[i]].depth] += 1


cdef vectorised refresh_word(
    const int *row, float *cells, int size, const int *order, Node *nodes, float *ratios,
    float tie, float root_count, float smoothing,
) noexcept nogil:
    """`order` puts parents before their children."""
    cdef int i, k
    cdef float total = 0, count, borrowed
    cdef Node *node
    nodes[0].below = root_count
    for i in range(size - 1, -1, -1):
        count, node = cells[WIDTH * order[i] + COUNT], nodes + row[order[i]]
        total += count
        node.below += count
        nodes[node.parent].below += node.share * node.below
    nodes[0].theta = nodes[0].scale * nodes[0].below
    for i in range(size):
        k = order[i]
        count, node = cells[WIDTH * k + COUNT], nodes + row[k]
        borrowed = tie * nodes[node.parent].theta + <float>1e-20
        ratios[2 * k] = node.below / borrowed
        ratios[2 * k + 1] = count / (max(total - count, <float>0) + smoothing)
        node.theta = node.scale * (node.below + borrowed)
        node.below = 0
    # A ratio too small for the logarithm must still leave a mark, or fading would drop the cell
    # of an ancestor before those below it.
    for i in range((2 * size + 15) & ~15):
        ratios[i] = logarithm(1 + <double>ratios[i]) + min(ratios[i], <float>1e-20)
    for i in range(size):
        memcpy(cells + WIDTH * i + TREE, ratios + 2 * i, 2 * sizeof(float))


def refresh(
    const int[:, ::1] spans, const int[::1] classes, float[:, ::1] values, const int[::1] words,
    const int[::1] parents, const int[::1] downwards, const float[:, ::1] factors,
    float tie, float root_count, float smoothing,
):
    """Work out these words' tree and complement scores from their counts.

    A cell's tree score is what its word's counts add to ln theta, in the hierarchy's two passes.
    `factors` holds each class's share and scale. A class with a count needs cells up to the root.
    """
    check(np.array([0, words.shape[0]], np.int32), words, words.shape[0], spans.shape[0])
    cdef int n_classes = parents.shape[0], c, depth = 0
    if (
        values.shape[1] != WIDTH or factors.shape[0] != 2
        or not n_classes == downwards.shape[0] == factors.shape[1]
    ):
        raise ValueError("shapes do not match")
    cdef int[::1] order = np.arange(n_classes, dtype=np.int32)
    cdef int[::1] starts = np.empty(n_classes + 2, np.int32)
    cdef float[::1] ratios = np.zeros(2 * n_classes + 16, np.float32)
    cdef unsigned char[::1] memory = np.zeros(n_classes * sizeof(Node), np.uint8)
    cdef Node *nodes = <Node *>&memory[0]
    cdef Py_ssize_t i, start, size, n = words.shape[0]
    cdef bint moved = False  # some parent's id is above its child's
    with nogil:
        for i in range(n_classes):
            c = downwards[i]
            nodes[c].share, nodes[c].scale = factors[0, c], factors[1, c]
            if i:
                nodes[c].parent, nodes[c].depth = parents[c], nodes[parents[c]].depth + 1
                depth = nodes[c].depth
                moved |= parents[c] > c
        for i in range(n):
            prefetch(&values[spans[words[min(i + AHEAD, n - 1)], START], 0])
            start, size = spans[words[i], START], spans[words[i], SIZE]
            if moved:
                order_by_depth(nodes, &classes[start], size, depth, &starts[0], &order[0])
            refresh_word(
                &classes[start], &values[start, 0], size, &order[0], nodes, &ratios[0],
                tie, root_count, smoothing,
            )


def fuse(
    const int[:, ::1] spans, const int[::1] classes, const float[:, ::1] values,
    const int[::1] words, const int[::1] parents, const int[::1] downwards,
    const float[::1] weights, float[:, ::1] fused,
):
    """Write what each word adds to the weighted sum of the three scores, to its row of `fused`.

    The root's column is left alone.
    """
    cdef Py_ssize_t n_words = min(spans.shape[0], fused.shape[0]), n_classes = parents.shape[0]
    check(np.array([0, words.shape[0]], np.int32), words, words.shape[0], n_words)
    if (
        values.shape[1] != WIDTH or weights.shape[0] != 3
        or not downwards.shape[0] == n_classes <= fused.shape[1]
    ):
        raise ValueError("shapes do not match")
    cdef float[::1] own = np.zeros(n_classes, np.float32), tree = np.zeros(n_classes, np.float32)
    cdef float by_linear = weights[0], by_tree = weights[1], by_complement = weights[2]
    cdef Py_ssize_t i, k, c, place, last = words.shape[0] - 1
    cdef const int *span
    cdef const float *cell
    cdef float *row
    with nogil:
        for i in range(words.shape[0]):
            place = spans[words[min(i + AHEAD, last)], START]
            prefetch(&classes[place])
            prefetch(&values[place, 0])
            prefetch(&fused[words[min(i + AHEAD, last)], 0])
            prefetch(&fused[words[min(i + AHEAD, last)], n_classes - 1])
            span, row = &spans[words[i], 0], &fused[words[i], 0]
            memset(&own[0], 0, n_classes * sizeof(float))
            memset(&tree[0], 0, n_classes * sizeof(float))
            for place in range(span[START], span[START] + span[SIZE]):
                c, cell = classes[place], &values[place, 0]
                own[c] = by_linear * cell[LINEAR] + by_complement * cell[COMPLEMENT]
                tree[c] = by_tree * cell[TREE]
            for k in range(1, n_classes):
                c = downwards[k]
                tree[c] += tree[parents[c]]
            for c in range(1, n_classes):
                row[c] = own[c] + tree[c]
