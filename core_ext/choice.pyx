"""From class probabilities to one answer per record, with the confidence of its ancestors.

These passes are brief, so they keep the GIL: taking it back could cost more than they do.
`upward` lists the classes that are not merged, each before its parent, without the root.
"""

from libc.string cimport memset

import numpy as np


cdef check_ids(const int[::1] ids, Py_ssize_t length, int lowest, Py_ssize_t n_classes):
    cdef Py_ssize_t i
    if length >= 0 and ids.shape[0] != length:
        raise ValueError(f"{ids.shape[0]} class ids where {length} are needed")
    for i in range(ids.shape[0]):
        if not lowest <= ids[i] < n_classes:
            raise ValueError(f"class {ids[i]} is outside a tree of {n_classes}")


cdef check_tree(const int[::1] upward, const int[::1] parents, Py_ssize_t n_classes):
    check_ids(upward, -1, 1, n_classes)
    check_ids(parents[1:], n_classes - 1, 0, n_classes)


cdef void sum_below(
    const float *chances, const int[::1] upward, const int[::1] parents, double[::1] below
) noexcept:
    cdef Py_ssize_t i
    cdef int node
    memset(&below[0], 0, below.shape[0] * sizeof(double))
    for i in range(upward.shape[0]):
        node = upward[i]
        below[parents[node]] += below[node] + chances[node]


def spread_down(const float[:, ::1] chances, const int[::1] upward, const int[::1] parents):
    """Each inner class's probability handed to the leaves below it, in proportion to theirs."""
    check_tree(upward, parents, chances.shape[1])
    result = np.zeros((chances.shape[0], chances.shape[1]), np.float32)
    cdef float[:, ::1] out = result
    cdef double[::1] below = np.empty(chances.shape[1]), reach = np.ones(chances.shape[1])
    cdef Py_ssize_t row, i
    cdef int node, parent
    cdef double total
    for row in range(chances.shape[0]):
        sum_below(&chances[row, 0], upward, parents, below)
        for i in range(upward.shape[0] - 1, -1, -1):
            node = upward[i]
            parent = parents[node]
            total = below[node] + chances[row, node]
            reach[node] = reach[parent] * total / below[parent] if total > 0 else 0
            if below[node] == 0:
                out[row, node] = reach[node]
    return result


def best(const float[:, ::1] ranks, const float[:, ::1] chances):
    """Twin: `ranks.argmax(axis=1)`, and each row's entry of `chances` there."""
    cdef Py_ssize_t n_rows = ranks.shape[0], n_classes = ranks.shape[1], row, column, leader
    if chances.shape[0] != n_rows or not 0 < n_classes == chances.shape[1]:
        raise ValueError("the ranks and the chances must have one shape, with a class or more")
    results = np.empty(n_rows, np.int32), np.empty(n_rows, np.float32)
    cdef int[::1] guesses = results[0]
    cdef float[::1] certainty = results[1]
    cdef float highest
    for row in range(n_rows):
        leader, highest = 0, ranks[row, 0]
        for column in range(1, n_classes):
            if ranks[row, column] > highest:
                leader, highest = column, ranks[row, column]
        guesses[row], certainty[row] = leader, chances[row, leader]
    return results


def decide(
    const float[:, ::1] chances, const int[::1] upward, const int[::1] parents,
    const int[::1] guesses, const int[::1] branches, const float[::1] shares, Py_ssize_t depth,
):
    """The likelier of each record's guess and branch (-1: none), its probability, and those of its
    first `depth` ancestors. The probabilities are `chances * (1 - share)`, plus `share` on the branch.
    """
    cdef Py_ssize_t n_rows = chances.shape[0], n_classes = chances.shape[1], row, level
    check_tree(upward, parents, n_classes)
    check_ids(guesses, n_rows, -1, n_classes)
    check_ids(branches, n_rows, -1, n_classes)
    if shares.shape[0] != n_rows:
        raise ValueError(f"{shares.shape[0]} shares for {n_rows} records")
    results = (
        np.empty(n_rows, np.int32), np.zeros(n_rows, np.float32), np.zeros((n_rows, depth), np.float32)
    )
    cdef int[::1] answers = results[0]
    cdef float[::1] confidence = results[1]
    cdef float[:, ::1] ancestors = results[2]
    cdef double[::1] below = np.empty(n_classes)
    cdef int answer, branch, node
    cdef double share, rest, best, rival
    for row in range(n_rows):
        answer, branch = guesses[row], branches[row]
        share = shares[row] if branch >= 0 else 0
        rest = 1 - share
        best = rest * chances[row, answer] if answer >= 0 else -1
        rival = share + rest * chances[row, branch] if branch >= 0 else -1
        if rival > best:
            answer, best = branch, rival
        answers[row] = answer
        if answer <= 0:
            continue
        confidence[row] = min(best, 1.0)
        if parents[answer] == 0:
            continue
        sum_below(&chances[row, 0], upward, parents, below)
        level = levels_above(answer, parents, depth)
        node = answer
        while level > 0:
            level, node = level - 1, parents[node]
            best = rest * (below[node] + chances[row, node])
            ancestors[row, level] = min(best + share * lies_under(branch, node, parents, depth), 1.0)
    return results


cdef Py_ssize_t levels_above(int node, const int[::1] parents, Py_ssize_t depth) except -1:
    cdef Py_ssize_t levels = 0
    while parents[node] > 0:
        levels, node = levels + 1, parents[node]
        if levels > depth:
            raise ValueError(f"a class has more than {depth} ancestors")
    return levels


cdef bint lies_under(int node, int ancestor, const int[::1] parents, Py_ssize_t depth) noexcept:
    while node > 0 and node != ancestor and depth > 0:
        depth, node = depth - 1, parents[node]
    return node == ancestor
