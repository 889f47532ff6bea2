# The E-step over a batch.

cpdef enum Result:
    NOTHING
    PROPORTIONS  # the posterior mean of each record's topic proportions
    TOPIC_COUNTS  # its expected tokens in each topic
    BOUND  # its ELBO, in one column


cdef vectorised find_strays(
    const float *values, Py_ssize_t n, float least, float most, int *found
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int strays = 0
    for i in range(n):
        strays |= (not values[i] >= least) | (values[i] > most)  # NaN fails the first
    found[0] = strays


cdef check_values(const float *values, Py_ssize_t n, float least, float most, str what):
    cdef int found
    find_strays(values, n, least, most, &found)
    if found:
        raise ValueError(f"{what} must lie between {least:g} and {most:g}")


def check_counts(const float[::1] counts):
    check_values(&counts[0], counts.shape[0], 0, FLT_MAX, "counts")


def repeats_words(const int[::1] indptr, const int[::1] words, Py_ssize_t n_words):
    """Whether any row names a word twice. Unlike SciPy, this finds out without sorting."""
    check(indptr, words, words.shape[0], n_words)
    cdef int[::1] last_row = np.zeros(n_words, np.int32)  # counted from 1
    cdef Py_ssize_t row, i
    cdef int unsorted
    for row in range(1, indptr.shape[0]):
        unsorted = 0
        for i in range(indptr[row - 1] + 1, indptr[row]):
            unsorted |= words[i] <= words[i - 1]
        if unsorted:
            for i in range(indptr[row - 1], indptr[row]):
                if last_row[words[i]] == row:
                    return True
                last_row[words[i]] = row
    return False


cdef class Reading:
    """One call's batch, model and working memory. See `streamer.topics.table.TopicTable`."""

    cdef PriorsView priors
    cdef Family family
    cdef Topics topics
    cdef Effort effort
    cdef Py_ssize_t n_records, longest
    cdef const int[::1] indptr, words
    cdef const float[::1] counts
    cdef const float[:, ::1] tilt
    cdef const int *which
    cdef double[::1] totals
    cdef double scale, smoothing
    cdef Py_ssize_t n_known
    cdef Result result
    cdef float[:, ::1] out
    cdef list held  # owns the memory behind the pointers

    def __init__(
        self, table, priors, indptr, words, counts, Result result,
        mask=None, which=None, tilt=None, spread=0,
    ):
        cdef float[:, ::1] rows = table.rows
        cdef Py_ssize_t i
        self.priors, self.result = PriorsView(priors), result
        self.family, self.held = self.priors.family, [rows, which]
        self.totals, self.scale, self.smoothing = table.totals, table.scale, table.smoothing
        self.n_known = max(table.n_known, spread)
        self.effort = Effort(max(table.effort.iterations, 1), table.effort.tolerance)
        if rows.shape[1] != self.family.width or self.totals.shape[0] != self.family.n_topics:
            raise ValueError("the table and the prior disagree on the number of topics")
        self.indptr, self.words, self.counts = indptr, words, counts
        check(indptr, words, self.counts.shape[0], rows.shape[0] if mask is None else len(mask))
        check_counts(counts)
        self.n_records = self.indptr.shape[0] - 1
        if mask is not None:
            self.keep(mask[: rows.shape[0]].view(np.uint8))
        self.which, self.tilt = self.priors.chosen(which, self.n_records), tilt
        if tilt is not None:
            if tilt.shape != (self.n_records, self.family.n_topics):
                raise ValueError("the tilt needs a row for each record and a column for each topic")
            check_values(&self.tilt[0, 0], tilt.size, 1e-9, 1e9, "tilts")
        for i in range(self.n_records):
            self.longest = max(self.longest, self.indptr[i + 1] - self.indptr[i])
        columns = 0 if result == NOTHING else 1 if result == BOUND else self.family.n_topics
        self.out = np.empty((self.n_records, columns), np.float32)
        self.topics.table = &rows[0, 0]
        self.topics.topic_scale = <float *>self.allocate(self.family.width * sizeof(float))
        self.scale_topics()

    cdef void *allocate(self, Py_ssize_t size) except NULL:
        """Uninitialised bytes that start and end on cache lines of their own."""
        cdef unsigned char[::1] block = np.empty(size + 128, np.uint8)
        self.held.append(block)
        return <void *>((<uintptr_t>&block[0] + 63) // 64 * 64)

    cdef keep(self, const unsigned char[::1] mask):
        """Drop the words that the mask does not allow."""
        cdef int[::1] indptr = np.zeros(self.n_records + 1, np.int32)
        cdef int[::1] words = np.empty(self.words.shape[0], np.int32)
        cdef float[::1] counts = np.empty(self.words.shape[0], np.float32)
        cdef Py_ssize_t record, i, at = 0
        cdef int word
        for record in range(self.n_records):
            for i in range(self.indptr[record], self.indptr[record + 1]):
                word = self.words[i]
                words[at], counts[at] = word, self.counts[i]
                at += word < mask.shape[0] and mask[word] != 0
            indptr[record + 1] = at
        self.indptr, self.words, self.counts = indptr, words, counts

    cdef void scale_topics(self) noexcept nogil:
        cdef Py_ssize_t k
        cdef double smoothing = self.smoothing / self.scale
        self.topics.smoothing = smoothing
        memset(self.topics.topic_scale, 0, self.family.width * sizeof(float))
        for k in range(self.family.n_topics):
            self.topics.topic_scale[k] = 1 / (self.totals[k] + max(self.n_known, 1) * smoothing)

    cdef Desk make_desk(self) except *:
        cdef Py_ssize_t width = self.family.width
        cdef float *room = <float *>self.allocate((7 * width + 2 * self.longest) * sizeof(float))
        return Desk(
            row=-1, normaliser=NAN, prior=room, start=room + 2 * width, sums=room + 3 * width,
            spare=room + 4 * width, weights=room + 5 * width, topic_counts=room + 6 * width,
            counts=room + 7 * width, ratios=room + 7 * width + self.longest,
            prior_room=<double *>self.allocate(PRIOR_ROOM * self.family.n_edges * sizeof(double)),
        )

    cdef void take_prior(self, Desk *desk, Py_ssize_t row) noexcept nogil:
        desk.row, desk.normaliser = row, NAN
        lay_out(self.family, &self.priors.parameters[row, 0], desk.prior)
        memset(desk.topic_counts, 0, self.family.width * sizeof(float))
        memset(desk.start, 0, self.family.width * sizeof(float))
        find_proportions(self.family, desk, desk.topic_counts, desk.start)

    cdef double bound(self, Desk *desk, const Record *record) noexcept nogil:
        cdef double words_part
        cdef double *edges = desk.prior_room
        cdef double *spare = edges + self.family.n_edges
        if isnan(desk.normaliser):
            desk.normaliser = log_normaliser(self.family, &self.priors.parameters[desk.row, 0], spare)
        self.priors.posterior(desk.row, record.topic_counts, edges)
        find_word_bound(self.family, self.topics, record, &words_part)
        return words_part + log_normaliser(self.family, edges, spare) - desk.normaliser

    cdef void read(self, Desk *desk, Py_ssize_t row, Record *record) noexcept nogil:
        """Infer a row into `record`, whose result pointers are set, and write the output."""
        cdef Py_ssize_t i, start = self.indptr[row], end = self.indptr[row + 1]
        cdef Py_ssize_t prior = self.which[row] if self.which else 0
        if desk.row != prior:
            self.take_prior(desk, prior)
        for i in range(end, min(self.indptr[min(row + 2, self.n_records)], end + 64)):
            fetch_row(self.topics, self.family.width, self.words[i])
        record.size, record.words, record.counts = end - start, &self.words[start], &self.counts[start]
        record.tilt = NULL
        if self.tilt is not None:
            record.tilt = &self.tilt[row, 0]
        infer_record(self.family, self.topics, self.effort, desk, record)
        if self.result == PROPORTIONS:
            find_proportions(self.family, desk, record.topic_counts, &self.out[row, 0])
        elif self.result == TOPIC_COUNTS:
            memcpy(&self.out[row, 0], record.topic_counts, self.family.n_topics * sizeof(float))
        elif self.result == BOUND:
            self.out[row, 0] = self.bound(desk, record)

    def infer(self):
        cdef Desk desk = self.make_desk()
        cdef Record record
        cdef Py_ssize_t row
        record.ratios, record.weights = desk.ratios, desk.weights
        record.topic_counts = desk.topic_counts
        with nogil:
            for row in range(self.n_records):
                self.read(&desk, row, &record)
        return self.out.base
