# The M-step: add a pool of inferred records to the table, touching only their words' rows.

cdef enum:
    AHEAD = 8  # table rows requested from memory before they are needed

cdef struct Pool:  # inferred records in CSR form, waiting to be learned
    Py_ssize_t size
    int *indptr
    int *words
    float *ratios
    float *weights
    float *topic_counts
    float *lengths
    float *gains  # what a token of each record adds to the table

cdef struct Mention:
    int record
    float ratio

cdef struct Shard:  # the words that one thread updates, and its working memory
    unsigned int number, out_of
    int *words
    Mention *mentions
    Py_ssize_t n_words, n_new


cdef inline bint owns(const Shard *shard, unsigned int word) noexcept nogil:
    # Neighbouring words share cache lines in the per-word arrays, so they share an owner.
    return (((word >> 4) * 0x9E3779B1U) >> 16) * shard.out_of >> 16 == shard.number


cdef inline void group_by_word(
    const Pool *pool, Shard *shard, int *places, bint whole
) noexcept nogil:
    """A counting sort. Leaves in `places`, which starts at zero, where each word's run ends."""
    cdef Py_ssize_t i, record, n_words = 0
    cdef int word, at = 0
    cdef int *words = shard.words
    cdef Mention *mentions = shard.mentions
    cdef Shard own = shard[0]
    cdef float gain
    for i in range(pool.indptr[pool.size]):
        word = pool.words[i]
        if whole or owns(&own, word):
            words[n_words] = word
            n_words += places[word] == 0
            places[word] += 1
    for i in range(n_words):
        places[words[i]], at = at, at + places[words[i]]
    for record in range(pool.size):
        gain = pool.gains[record]
        for i in range(pool.indptr[record], pool.indptr[record + 1]):
            word = pool.words[i]
            if whole or owns(&own, word):
                mentions[places[word]] = Mention(record, pool.ratios[i] * gain)
                places[word] += 1
    shard.n_words = n_words


cdef inline void add_columns(
    float *row, Py_ssize_t n, float smoothing, const float *weights, Py_ssize_t width,
    const Mention *mentions, Py_ssize_t n_mentions,
) noexcept nogil:
    cdef float sums[64]
    cdef Py_ssize_t i, k
    cdef const float *source
    for k in range(n):
        sums[k] = 1e-9  # far below the smoothing, and far above the subnormal numbers
    for i in range(n_mentions):
        source = weights + mentions[i].record * width
        for k in range(n):
            sums[k] += mentions[i].ratio * source[k]
    for k in range(n):
        row[k] += (row[k] + smoothing) * sums[k]


cdef vectorised update_shard(
    Topics topics, Py_ssize_t width, const Pool *pool, Shard *shard, int *places,
    unsigned char *known,
) noexcept nogil:
    cdef Py_ssize_t i, k, start = 0, end, n_new = 0
    cdef int word
    cdef float *row
    if shard.out_of == 1:
        group_by_word(pool, shard, places, True)
    else:
        group_by_word(pool, shard, places, False)
    for i in range(shard.n_words):
        fetch_row(topics, width, shard.words[min(i + AHEAD, shard.n_words - 1)])
        word = shard.words[i]
        row, end = topics.table + word * width, places[word]
        k = 0
        while k + 64 <= width:
            add_columns(row + k, 64, topics.smoothing, pool.weights + k, width,
                        shard.mentions + start, end - start)
            k += 64
        while k < width:
            add_columns(row + k, LANES, topics.smoothing, pool.weights + k, width,
                        shard.mentions + start, end - start)
            k += LANES
        if not known[word]:
            known[word] = True
            n_new += 1
        places[word], start = 0, end
    shard.n_new = n_new


cdef inline void fetch_row(Topics topics, Py_ssize_t width, int word) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(min(width // LANES, 4)):  # the processor foresees the rest of a long row
        prefetch(topics.table + word * width + line * LANES)


cdef vectorised add_totals(Family family, const Pool *pool, double *totals) noexcept nogil:
    cdef Py_ssize_t record, k
    cdef double gain
    for record in range(pool.size):
        gain = pool.gains[record]
        for k in range(family.n_topics):
            totals[k] += gain * pool.topic_counts[record * family.width + k]


cdef vectorised rescale_rows(
    Topics topics, Py_ssize_t width, const unsigned char *known, Py_ssize_t n_words,
    float scale, double *totals, Py_ssize_t n_topics,
) noexcept nogil:
    """Fold the lazy scale into the table, and count the totals afresh."""
    cdef Py_ssize_t word, k
    cdef float *row
    memset(totals, 0, n_topics * sizeof(double))
    for word in range(n_words):
        if known[word]:
            row = topics.table + word * width
            for k in range(n_topics):
                row[k] = row[k] * scale if row[k] * scale > <float>1e-12 else <float>0
                totals[k] += row[k]
