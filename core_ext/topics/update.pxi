# The M-step: add a pool of inferred records to the table, touching only their words' rows.
#
# A word's row changes in the order of the records, and each shard of the words has its own
# sums, so it makes no difference how the shards are shared among threads.

cdef enum:
    SHARDS = 16
    AHEAD = 12  # table rows requested from memory before they are needed

cdef struct Pool:  # inferred records in CSR form, waiting to be learned
    Py_ssize_t size
    int *indptr
    int *words
    float *counts
    float *weights
    float *topic_counts
    float *lengths
    float *gains  # what a token of each record adds to the table

cdef struct Share:  # the shards that one task updates
    unsigned int first, count
    int *entries  # room for those of the whole pool
    float *added  # to each topic, by each of the shards
    Py_ssize_t n_new  # words


cdef inline unsigned int shard_of(unsigned int word) noexcept nogil:
    # Neighbours share a shard, or the processor's prefetching would steal another thread's rows.
    return ((word >> 4) * 0x9E3779B1U) >> 28


cdef inline void fetch_row(Topics topics, Py_ssize_t width, int word) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(min(width // LANES, 4)):  # the processor foresees the rest of a long row
        prefetch(topics.table + word * width + line * LANES)


cdef inline void add_word(
    unshared row, Py_ssize_t width, float smoothing, unshared weights, float count, unshared added
) noexcept nogil:
    """Share `count` among the topics by their responsibilities for this word."""
    cdef Py_ssize_t k
    cdef float probability = 0, part
    for k in range(width):
        probability += weights[k] * (row[k] + smoothing)
    count /= probability
    for k in range(width):
        # The small addition keeps the row clear of subnormal numbers.
        part = count * (weights[k] * (row[k] + smoothing)) + <float>1e-12
        row[k] += part
        added[k] += part


cdef inline void add_records(
    Topics topics, Py_ssize_t width, const Pool *pool, Share *share, unsigned char *known
) noexcept nogil:
    cdef Py_ssize_t i, entry, record = 0, n_entries = 0, n_new = 0
    cdef unsigned int first = share.first, count = share.count
    cdef int word
    cdef int *entries = share.entries
    cdef const int *words = pool.words
    cdef const float *counts = pool.counts
    cdef float *added = share.added
    for entry in range(pool.indptr[pool.size]):
        entries[n_entries] = entry
        n_entries += shard_of(words[entry]) - first < count
    for i in range(n_entries):
        fetch_row(topics, width, words[entries[min(i + AHEAD, n_entries - 1)]])
        entry = entries[i]
        while entry >= pool.indptr[record + 1]:
            record += 1
        word = words[entry]
        add_word(
            topics.table + word * width, width, topics.smoothing, pool.weights + record * width,
            counts[entry] * pool.gains[record], added + (shard_of(word) - first) * width,
        )
        if not known[word]:
            known[word] = True
            n_new += 1
    share.n_new = n_new


cdef vectorised update_share(
    Topics topics, Py_ssize_t width, const Pool *pool, Share *share, unsigned char *known
) noexcept nogil:
    memset(share.added, 0, share.count * width * sizeof(float))
    if width == 64:
        add_records(topics, 64, pool, share, known)
    else:
        add_records(topics, width // LANES * LANES, pool, share, known)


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
