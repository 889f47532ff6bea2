"""The scores of evidence.pyx for a large tree, worked out only for each record's likely classes.

A common word has a cell for nearly every class, and says little about any. So classes are first
ranked by the record's other words, each class inheriting what its ancestors have learned. The
common words are then looked up only for the best classes and the paths above them.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from cell_layout cimport COMPLEMENT, LINEAR, SIZE, START, TREE, WIDTH, add_four
from dispatch cimport prefetch
from ranking cimport offer

import numpy as np

from streamer.kernels.sparse import check

cdef float COMMON_SHARE = 0.5  # of a record's squared weights; past it, no word is put off


cdef void add_wanted(
    const int *row, const float *cells, int size, float weight,
    const int *wanted, int *places, Py_ssize_t n_wanted, float *sums,
) noexcept nogil:
    """Add a word's cells for some classes. The searches go in step, so their waits overlap."""
    cdef Py_ssize_t k
    cdef int half, found
    memset(places, 0, n_wanted * sizeof(int))
    while size > 1:
        half = size >> 1
        for k in range(n_wanted):
            places[k] += half * (row[places[k] + half] <= wanted[k])
        size -= half
    for k in range(n_wanted):
        found = row[places[k]] == wanted[k]
        add_four(sums + 4 * wanted[k], weight * found, cells + WIDTH * places[k])


def score(
    const int[:, ::1] spans, const int[::1] classes, const float[:, ::1] values,
    const int[::1] indptr, const int[::1] words, const float[::1] weights,
    const int[::1] parents, const int[::1] downwards, const float[:, ::1] bases,
    const unsigned char[::1] taught, const float[::1] mix, const int[::1] labels,
    int common_cells, float[:, :, ::1] out,
):
    """Returns each record's best taught classes, padded with 0, and puts their scores in `out`.

    `out` is (3, records, shortlist), and `mix` weighs the three scores for the ranking. A record's
    label, unless it is negative, takes the last place if it has not won one.
    """
    check(indptr, words, weights.shape[0], spans.shape[0])
    cdef Py_ssize_t n_classes = parents.shape[0], size = out.shape[2]
    if not (
        values.shape[1] == WIDTH and bases.shape[0] == 2 and out.shape[0] == mix.shape[0] == 3
        and downwards.shape[0] == bases.shape[1] == taught.shape[0] == n_classes
        and out.shape[1] == labels.shape[0] == indptr.shape[0] - 1 and min(size, common_cells) > 0
    ):
        raise ValueError("shapes do not match")
    cdef Py_ssize_t record, i, k, place, n_common, n_wanted
    for record in range(labels.shape[0]):
        if labels[record] >= n_classes:
            raise ValueError("a label is out of range")
    result = np.zeros((labels.shape[0], size), np.int32)
    cdef int[:, ::1] columns = result
    cdef float[:, ::1] sums = np.empty((n_classes, 4), np.float32)
    cdef float[::1] paths = np.zeros(n_classes, np.float32), ranked = np.empty(size, np.float32)
    cdef float[::1] offsets = mix[1] * np.asarray(bases[0]) + mix[2] * np.asarray(bases[1])
    cdef int[::1] common = np.empty(words.shape[0], np.int32)
    cdef int[::1] wanted = np.empty(n_classes, np.int32), places = np.empty(n_classes, np.int32)
    cdef int[::1] wanted_by = np.full(n_classes, -1, np.int32)
    cdef float by_linear = mix[0], by_tree = mix[1], by_complement = mix[2]
    cdef float mass, rare_mass, excess, rough, bar, tree
    cdef const int *span
    cdef int c
    with nogil:
        for record in range(labels.shape[0]):
            mass = rare_mass = excess = 0
            for i in range(indptr[record], indptr[record + 1]):
                span = &spans[words[i], 0]
                prefetch(&classes[span[START]])
                prefetch(&values[span[START], 0])
                mass += weights[i]
                excess += weights[i] * weights[i] * ((span[SIZE] > common_cells) - COMMON_SHARE)
            memset(&sums[0, 0], 0, 4 * n_classes * sizeof(float))
            n_common = 0
            for i in range(indptr[record], indptr[record + 1]):
                span = &spans[words[i], 0]
                if span[SIZE] > common_cells and excess <= 0:
                    common[n_common] = i
                    n_common += 1
                    continue
                rare_mass += weights[i]
                for place in range(span[START], span[START] + span[SIZE]):
                    add_four(&sums[classes[place], 0], weights[i], &values[place, 0])

            bar = -INFINITY
            ranked[:] = bar
            for i in range(1, n_classes):
                c = downwards[i]
                paths[c] = tree = sums[c, TREE] + paths[parents[c]]
                rough = by_linear * sums[c, LINEAR] + by_complement * sums[c, COMPLEMENT]
                rough += by_tree * tree + rare_mass * offsets[c]
                if rough > bar and taught[c]:
                    bar = offer(&columns[record, 0], &ranked[0], size, c, rough)
            if labels[record] >= 0:
                k = 0
                while k < size - 1 and columns[record, k] != labels[record]:
                    k += 1
                columns[record, k] = labels[record]

            n_wanted = 0
            for k in range(size):
                c = columns[record, k]
                while c > 0 and wanted_by[c] != record:
                    wanted_by[c], wanted[n_wanted] = record, c
                    n_wanted += 1
                    c = parents[c]
            for i in range(n_common):
                span = &spans[words[common[i]], 0]
                add_wanted(
                    &classes[span[START]], &values[span[START], 0], span[SIZE], weights[common[i]],
                    &wanted[0], &places[0], n_wanted, &sums[0, 0],
                )
            for k in range(size):
                c = columns[record, k]
                out[0, record, k] = sums[c, LINEAR]
                out[2, record, k] = sums[c, COMPLEMENT] + mass * bases[1, c]
                tree = mass * bases[0, c]
                while c > 0:
                    tree += sums[c, TREE]
                    c = parents[c]
                out[1, record, k] = tree
    return result
