# The E-step for one record.
#
# Topic k gives word v the probability (table[v, k] + smoothing) * topic_scale[k]. The scale is
# folded into the record's weights, so the table is read in place, and the responsibilities,
# weights[k] * (table[v, k] + smoothing) * ratios[v], are never stored.

cdef double MOST_TOKENS = 65536  # a longer record is scaled down to this

cdef struct Topics:
    float *table
    float *topic_scale  # 0 in the padding
    float smoothing

cdef struct Effort:
    int iterations
    float tolerance  # of the summed change in topic counts, as a share of the record's length

cdef struct Record:
    Py_ssize_t size
    const int *words
    const float *counts
    const float *tilt  # multiplies the topics' weights, or NULL
    # Results:
    double length
    float *ratios  # each word's count over its probability
    float *weights
    float *topic_counts

cdef struct Desk:  # one thread's working memory
    Py_ssize_t row  # which prior is laid out
    double normaliser  # of that prior; NaN until it is needed
    float *prior
    float *start
    float *sums
    float *spare
    float *weights
    float *topic_counts
    float *counts
    float *ratios
    double *prior_room


cdef inline void sweep_in_registers(
    Topics topics, Py_ssize_t width, const Record *record, float *out
) noexcept nogil:
    """`sweep`, for a small width that is known at compile time: each row is loaded once."""
    cdef float weights[64]
    cdef float sums[64]
    cdef float probability, ratio
    cdef const float *row
    cdef Py_ssize_t i, k
    cdef float *ratios = record.ratios
    for k in range(width):
        weights[k], sums[k] = record.weights[k], 0
    for i in range(record.size):
        row = topics.table + record.words[i] * width
        probability = 0
        for k in range(width):
            probability += weights[k] * (row[k] + topics.smoothing)
        ratio = record.counts[i] / probability
        for k in range(width):
            sums[k] += ratio * (row[k] + topics.smoothing)
        ratios[i] = ratio
    for k in range(width):
        out[k] = sums[k]


cdef inline void sweep(
    Topics topics, Py_ssize_t width, const Record *record, float *sums
) noexcept nogil:
    """Find the record's ratios, and the sum of its words' rows weighted by them."""
    cdef float probability, ratio
    cdef const float *row
    cdef const float *weights = record.weights
    cdef Py_ssize_t i, k
    if width <= 64:
        sweep_in_registers(topics, width, record, sums)
        return
    memset(sums, 0, width * sizeof(float))
    for i in range(record.size):
        row = topics.table + record.words[i] * width
        probability = 0
        for k in range(width):
            probability += weights[k] * (row[k] + topics.smoothing)
        ratio = record.counts[i] / probability
        for k in range(width):
            sums[k] += ratio * (row[k] + topics.smoothing)
        record.ratios[i] = ratio


cdef inline void iterate(
    Family family, Py_ssize_t width, Topics topics, Effort effort, Desk *desk, Record *record
) noexcept nogil:
    cdef Py_ssize_t k
    cdef int iteration
    cdef float change, count
    cdef float *weights = record.weights
    cdef float *topic_counts = record.topic_counts
    cdef float *sums = desk.sums
    family.width = width
    for k in range(width):
        weights[k], topic_counts[k] = desk.start[k], 0
    for iteration in range(effort.iterations):
        if iteration:
            path_products(family, desk.prior, topic_counts, True, desk.spare, weights)
        for k in range(width):
            weights[k] = max(weights[k], <float>1e-14) * topics.topic_scale[k]
        if record.tilt:
            for k in range(family.n_topics):
                weights[k] *= record.tilt[k]
        sweep(topics, width, record, sums)
        change = 0
        for k in range(width):
            count = weights[k] * sums[k]
            change += fabsf(count - topic_counts[k])
            topic_counts[k] = count
        if change <= effort.tolerance * record.length:
            break


cdef vectorised infer_record(
    Family family, Topics topics, Effort effort, Desk *desk, Record *record
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double length = 0
    for i in range(record.size):
        length += record.counts[i]
    if length > MOST_TOKENS:
        for i in range(record.size):
            desk.counts[i] = record.counts[i] * (MOST_TOKENS / length)
        record.counts = desk.counts
    record.length = min(length, MOST_TOKENS)
    # With the width a constant, the compiler unrolls every loop over topics.
    if family.width == 64:
        iterate(family, 64, topics, effort, desk, record)
    elif family.width == 48:
        iterate(family, 48, topics, effort, desk, record)
    elif family.width == 32:
        iterate(family, 32, topics, effort, desk, record)
    elif family.width == 16:
        iterate(family, 16, topics, effort, desk, record)
    else:
        iterate(family, max(family.width // LANES, 5) * LANES, topics, effort, desk, record)


cdef vectorised find_proportions(
    Family family, Desk *desk, const float *topic_counts, float *out
) noexcept nogil:
    cdef Py_ssize_t k
    cdef float total = 0
    cdef float *products = desk.sums
    path_products(family, desk.prior, topic_counts, False, desk.spare, products)
    for k in range(family.n_topics):
        total += products[k]
    total = <float>1 / total
    for k in range(family.n_topics):
        out[k] = products[k] * total


cdef vectorised find_word_bound(
    Family family, Topics topics, const Record *record, double *out
) noexcept nogil:
    """The ELBO but for the prior's term, which is the rise in its log normaliser."""
    cdef Py_ssize_t i
    cdef double total = 0, tiny = 1e-100  # keeps 0 · ln 0 at 0
    for i in range(record.size):
        total += record.counts[i] * logarithm((record.counts[i] + tiny) / (record.ratios[i] + tiny))
    for i in range(family.n_topics):
        total -= record.topic_counts[i] * logarithm(
            (record.weights[i] + tiny) / topics.topic_scale[i]
        )
    out[0] = total
