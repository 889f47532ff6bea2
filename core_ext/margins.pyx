"""Trains a multiclass kernel support vector machine, one stored record at a time."""

from dispatch cimport vectorised

import numpy as np

cdef enum:
    MOVES = 4  # for each visit to a record
cdef float TOLERANCE = 0.01


cdef vectorised score_record(
    const float *votes, Py_ssize_t n_classes, Py_ssize_t stride,
    const float *likeness, Py_ssize_t size, float *out,
) noexcept nogil:
    cdef Py_ssize_t c, j
    cdef float total
    for c in range(n_classes):
        total = 0
        for j in range(size):
            total += votes[c * stride + j] * likeness[j]
        out[c] = total


def revisit(
    const float[:, ::1] likeness, float[:, ::1] votes, const int[::1] labels,
    const float[::1] limits, const Py_ssize_t[::1] records, const Py_ssize_t[::1] classes,
):
    """Improve the dual of Crammer and Singer 2001 in the votes of each of these records in turn.

    `votes` is (classes, records). A record's votes sum to 0; that for its label is at most its
    limit, and the others are at most 0. Only the given classes take part.
    """
    cdef Py_ssize_t size = labels.shape[0], record, c, up, down, k, visit
    if min(likeness.shape[0], likeness.shape[1], votes.shape[1], limits.shape[0]) < size:
        raise ValueError("shapes do not match")
    for k in range(records.shape[0]):
        if not (0 <= records[k] < size and 0 <= labels[records[k]] < votes.shape[0]):
            raise ValueError("a record or its label is out of range")
    for k in range(classes.shape[0]):
        if not 0 <= classes[k] < votes.shape[0]:
            raise ValueError("a class is out of range")
    cdef float[::1] slopes = np.zeros(votes.shape[0], np.float32)
    cdef float room, up_room = 0, step, own
    with nogil:
        for visit in range(records.shape[0]):
            record = records[visit]
            own = max(likeness[record, record], <float>1e-3)
            score_record(
                &votes[0, 0], votes.shape[0], votes.shape[1], &likeness[record, 0], size, &slopes[0]
            )
            slopes[labels[record]] -= 1
            for _ in range(MOVES):
                up = down = -1
                for k in range(classes.shape[0]):
                    c = classes[k]
                    room = (limits[record] if c == labels[record] else 0) - votes[c, record]
                    if room > 1e-6 and (up < 0 or slopes[c] < slopes[up]):
                        up, up_room = c, room
                    if down < 0 or slopes[c] > slopes[down]:
                        down = c
                if up < 0 or slopes[down] - slopes[up] < TOLERANCE:
                    break
                step = min((slopes[down] - slopes[up]) / (2 * own), up_room)
                votes[up, record] += step
                votes[down, record] -= step
                slopes[up] += step * own
                slopes[down] -= step * own
