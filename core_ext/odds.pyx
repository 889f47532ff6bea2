"""The passes over a batch's class scores that NumPy would make slowly."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from dispatch cimport vectorised
from ranking cimport offer

import numpy as np

cdef float NEGLIGIBLE = 1e-7  # a chance that adds nothing to a moment
cdef float FLOOR = 60  # the most log-odds behind the best class; far from float32's slow subnormals
cdef float LEAST_GAP = 1e-12


cdef inline float float_log(float x) noexcept nogil:
    """ln x to six digits, for a positive, normal x. Unlike the library's, it vectorises."""
    cdef int32_t bits, exponent
    memcpy(&bits, &x, 4)
    exponent = ((bits + 0x004AFB0D) >> 23) - 127  # rounds the mantissa into 0.7..1.4
    bits -= exponent * (1 << 23)
    memcpy(&x, &bits, 4)
    cdef float s = (x - <float>1) / (x + <float>1), q = s * s
    return exponent * <float>0.69314718 + s * (
        <float>2 + q * (<float>(2. / 3) + q * (<float>(2. / 5) + q * <float>(2. / 7))))


cdef inline float float_exp(float x) noexcept nogil:
    """e to the x to five digits, for x between -80 and 80."""
    cdef int32_t exponent = <int32_t>(x * <float>1.44269504 + <float>127.5), bits = exponent << 23
    cdef float r = x - (exponent - 127) * <float>0.69314718, doublings
    memcpy(&doublings, &bits, 4)
    return doublings * (<float>1 + r * (<float>1 + r * (<float>0.5 + r * (<float>(1. / 6) + r * (
        <float>(1. / 24) + r * (<float>(1. / 120) + r * <float>(1. / 720)))))))


cdef vectorised weigh_gaps(float *gaps, Py_ssize_t size, float power) noexcept nogil:
    cdef Py_ssize_t i
    if power != 1:
        for i in range(size):
            gaps[i] = float_exp(power * float_log(gaps[i]))
    for i in range(size):
        gaps[i] = float_exp(-gaps[i])


cdef vectorised softmax_rows(
    float *scores, Py_ssize_t n_rows, Py_ssize_t width, const unsigned char *allowed,
    Py_ssize_t allowed_stride, const float *scales, float power,
) noexcept nogil:
    cdef Py_ssize_t row, c
    cdef float top, total, gap, least = LEAST_GAP, most = FLOOR ** (1 / power)
    cdef float *line
    cdef const unsigned char *flags
    for row in range(n_rows):
        line, flags, top = scores + row * width, allowed + row * allowed_stride, -3e38
        for c in range(width):
            top = max(top, line[c] if flags[c] else <float>-3e38)
        for c in range(width):
            gap = (top - line[c]) * scales[row] + least
            line[c] = gap if 0 < gap < most else most
    weigh_gaps(scores, n_rows * width, power)
    for row in range(n_rows):
        line, flags, total = scores + row * width, allowed + row * allowed_stride, 1e-37
        for c in range(width):
            line[c] *= flags[c]
            total += line[c]
        total = 1 / total
        for c in range(width):
            line[c] *= total


def softmax(scores, allowed, scales=None, float power=1):
    """Turn each row of scores into probabilities among the allowed columns, in place.

    A column that is `gap` below the best has log-odds of -(scale * gap)^power, with one scale for
    each row. `allowed` has a flag for each column, or one for each score.
    """
    cdef float[:, ::1] out = scores
    cdef const unsigned char[:, ::1] flags = allowed if allowed.ndim == 2 else allowed.reshape(1, allowed.size)
    cdef const float[::1] by_row = np.ones(out.shape[0], np.float32) if scales is None else scales
    cdef Py_ssize_t stride = out.shape[1] if allowed.ndim == 2 else 0
    if (
        flags.shape[1] != out.shape[1] or by_row.shape[0] != out.shape[0]
        or (stride and flags.shape[0] != out.shape[0])
    ):
        raise ValueError("shapes do not match")
    if not 0.1 <= power <= 2.5:
        raise ValueError("the power is out of range")
    softmax_rows(&out[0, 0], out.shape[0], out.shape[1], &flags[0, 0], stride, &by_row[0], power)
    return scores


def best(const float[:, ::1] scores, const unsigned char[::1] allowed, Py_ssize_t size):
    """Each row's highest allowed columns and their scores, in order, padded with 0 and -inf."""
    if allowed.shape[0] != scores.shape[1] or size < 1:
        raise ValueError("shapes do not match")
    shape = scores.shape[0], size
    results = np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32)
    cdef int[:, ::1] columns = results[0]
    cdef float[:, ::1] kept = results[1]
    cdef Py_ssize_t row, c
    cdef float bar
    with nogil:
        for row in range(scores.shape[0]):
            bar = -INFINITY
            for c in range(scores.shape[1]):
                if scores[row, c] > bar and allowed[c]:
                    bar = offer(&columns[row, 0], &kept[row, 0], size, c, scores[row, c])
    return results


cdef vectorised fill_terms(
    const float *odds, Py_ssize_t size, float *logs, float *bends
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float least = LEAST_GAP
    for i in range(size):
        logs[i] = float_log(odds[i])
        bends[i] = logs[i] * float_log(least + abs(logs[i]))


def curve_terms(const float[:, ::1] chances, const float[::1] features):
    """With z the log-odds against a row's best: z, z * the row's feature, and z * ln(-z)."""
    if features.shape[0] != chances.shape[0]:
        raise ValueError("shapes do not match")
    cdef Py_ssize_t row, c, width = chances.shape[1]
    result = np.empty((3, chances.shape[0], width), np.float32)
    cdef float[:, :, ::1] out = result
    cdef float top
    for row in range(chances.shape[0]):
        top = 1e-30
        for c in range(width):
            top = max(top, chances[row, c])
        for c in range(width):
            out[1, row, c] = chances[row, c] / top + <float>1e-30
        fill_terms(&out[1, row, 0], width, &out[0, row, 0], &out[2, row, 0])
        for c in range(width):
            out[1, row, c] = out[0, row, c] * features[row]
    return result


def moments(
    const float[:, :, ::1] terms, const float[:, ::1] chances, const int[::1] labels,
    double surprise,
):
    """The slope and curvature of the labels' log-likelihood under a softmax.

    `terms` is (parameters, records, classes): how each score changes with each parameter.
    `surprise` times the square of each record's slope is added to the curvature. A record whose
    label is negative is passed over.
    """
    cdef Py_ssize_t n = terms.shape[0], width = terms.shape[2], row, c, k, p, q, n_likely
    if not terms.shape[1] == chances.shape[0] == labels.shape[0] or chances.shape[1] != width:
        raise ValueError("shapes do not match")
    for row in range(labels.shape[0]):
        if labels[row] >= width:
            raise ValueError("a label is out of range")
    results = np.zeros(n), np.zeros((n, n))
    cdef double[::1] slope = results[0], means = np.empty(n), centred = np.empty(n)
    cdef double[:, ::1] curvature = results[1]
    cdef int[::1] likely = np.empty(width + 1, np.int32)
    cdef double weight
    for row in range(labels.shape[0]):
        if labels[row] < 0:
            continue
        n_likely = 0
        for c in range(width):
            likely[n_likely] = c
            n_likely += chances[row, c] > NEGLIGIBLE
        likely[n_likely] = labels[row]
        for p in range(n):
            means[p] = 0
            for k in range(n_likely):
                means[p] += chances[row, likely[k]] * terms[p, row, likely[k]]
            slope[p] += terms[p, row, labels[row]] - means[p]
        for k in range(n_likely + 1):
            weight = chances[row, likely[k]] if k < n_likely else surprise
            for p in range(n):
                centred[p] = terms[p, row, likely[k]] - means[p]
                for q in range(p + 1):
                    curvature[p, q] += weight * centred[p] * centred[q]
    for p in range(n):
        for q in range(p):
            curvature[q, p] = curvature[p, q]
    return results
