"""The history's sums. As NumPy calls, they would cost a small batch as much as its topics."""

from libc.stdint cimport int64_t, uint8_t


def add_arrivals(
    const int[::1] class_ids, const float[:, ::1] topics, int[::1] arrivals, int64_t[::1] predicted,
    float[::1] topic_sums,
):
    """Count each class id but -1 in both tables, and add each row of `topics` to `topic_sums`."""
    cdef Py_ssize_t row, topic, n_classes = min(arrivals.shape[0], predicted.shape[0])
    if topics.shape[0] != class_ids.shape[0] or topics.shape[1] != topic_sums.shape[0]:
        raise ValueError("the topics must have a row for each record and a column for each sum")
    for row in range(class_ids.shape[0]):
        if class_ids[row] >= n_classes:
            raise ValueError(f"class {class_ids[row]} is outside a tree of {n_classes}")
        if class_ids[row] >= 0:
            arrivals[class_ids[row]] += 1
            predicted[class_ids[row]] += 1
        for topic in range(topics.shape[1]):
            topic_sums[topic] += topics[row, topic]


def add_scores(
    const int64_t[::1] numbers, const uint8_t[::1] hits, int weight, int64_t width, int64_t oldest,
    int64_t[::1] scored, int64_t[::1] right,
):
    """Count each record from the period `oldest` on, in row `number // width % len(scored)`."""
    cdef Py_ssize_t i, row, n_rows = scored.shape[0]
    if hits.shape[0] != numbers.shape[0] or not 0 < n_rows == right.shape[0]:
        raise ValueError("the arrays differ in length")
    if width < 1 or oldest < 0:
        raise ValueError("periods must have a width, and start from 0")
    for i in range(numbers.shape[0]):
        if numbers[i] >= oldest * width:
            row = numbers[i] // width % n_rows
            scored[row] += weight
            right[row] += weight * hits[i]
