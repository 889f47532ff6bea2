# Keeps the highest few of many scores.


cdef inline float offer(
    int *columns, float *scores, Py_ssize_t size, int column, float score
) noexcept nogil:
    """Put a score that beats the last into a falling list. Returns the new score to beat."""
    cdef Py_ssize_t at = size - 1
    while at and scores[at - 1] < score:
        columns[at], scores[at] = columns[at - 1], scores[at - 1]
        at -= 1
    columns[at], scores[at] = column, score
    return scores[size - 1]
