# Online learning: infer records into the pool, and take a step whenever it is full.

cdef enum:
    POOL_RECORDS = 256
    TASK_RECORDS = 16
    PRIOR_STRIDE = 16  # a prior has few parameters, so one record in this many is enough
    WARM_UP = 2048  # records, before which the prior would fit topics that are still noise
    HEAVIEST = 16  # no record weighs more than this many of typical length

cdef double LEAST_SCALE = 1e-6
cdef double IDLE = 0.125, ALIKE = 0.9  # sizes of the smallest topic, against the mean

STEP_RECORDS = POOL_RECORDS


@cython.final
cdef class Learning(Reading):
    cdef Pool pool
    cdef unsigned char *known
    cdef Py_ssize_t n_words, n_threads
    cdef int64_t seen
    cdef double log_length, memory_share, least_memory, most_memory
    cdef Share *shares
    cdef float *added  # to each topic by each shard, in this step
    cdef Desk *desks
    cdef Crew *crew
    cdef bint unsupervised
    cdef bint updating  # what this round's tasks are for
    cdef Py_ssize_t first, count  # the rows being inferred

    def learn(self, table, Py_ssize_t n_threads, bint flush, bint unsupervised):
        """Learn the batch into `table`. The outcome does not depend on `n_threads`."""
        self.unsupervised = unsupervised
        self.attach(table, min(max(n_threads, 1), SHARDS))
        helpers = []
        try:
            for number in range(1, self.n_threads):
                helper = Thread(target=self.help, args=(number,), name="topics")
                helper.start()
                helpers.append(helper)
            with nogil:
                self.lead(flush)
            table.scale, table.n_known, table.seen = self.scale, self.n_known, self.seen
            table.log_length, table.pool.size = self.log_length, self.pool.size
        finally:
            atomic_add(&self.crew.dismissed, 1, SEQUENTIAL)
            for helper in helpers:
                helper.join()
        return self.out.base

    def help(self, Py_ssize_t thread):
        with nogil:
            self.work(thread)

    cdef attach(self, table, Py_ssize_t n_threads):
        pool = table.pool
        cdef int[::1] indptr = pool.indptr
        cdef float[::1] lengths = pool.lengths
        cdef float[:, ::1] weights = pool.weights, topic_counts = pool.topic_counts
        cdef unsigned char[::1] known = table.known.view(np.uint8)
        cdef Py_ssize_t i, first, stop, size = pool.size, room = 0
        self.n_words, self.n_threads = len(table.rows), n_threads
        if not (
            pool.weights.shape == pool.topic_counts.shape == (POOL_RECORDS, self.family.width)
            and indptr.shape[0] - 1 == lengths.shape[0] == POOL_RECORDS > size >= 0
            and known.shape[0] >= self.n_words
        ):
            raise ValueError("the table's arrays do not fit together")
        for i in range(self.n_records):
            room = max(room, self.indptr[min(i + POOL_RECORDS, self.n_records)] - self.indptr[i])
        room += indptr[size]
        pool.reserve(room)
        cdef int[::1] words = pool.words
        cdef float[::1] counts = pool.counts
        self.pool = Pool(
            size, &indptr[0], &words[0], &counts[0], &weights[0, 0], &topic_counts[0, 0],
            &lengths[0], <float *>self.allocate(POOL_RECORDS * sizeof(float)),
        )
        self.known = &known[0]
        self.seen, self.log_length = table.seen, table.log_length
        self.memory_share, self.least_memory, self.most_memory = table.memory
        self.crew = <Crew *>self.allocate(sizeof(Crew))
        self.crew[0] = Crew(0, 0, 0, 0, 0)
        self.added = <float *>self.allocate(SHARDS * self.family.width * sizeof(float))
        self.shares = <Share *>self.allocate(n_threads * sizeof(Share))
        self.desks = <Desk *>self.allocate(n_threads * sizeof(Desk))
        for i in range(n_threads):
            self.desks[i] = self.make_desk()
            first, stop = SHARDS * i // n_threads, SHARDS * (i + 1) // n_threads
            self.shares[i] = Share(
                first, stop - first, <int *>self.allocate((room + 1) * sizeof(int)),
                self.added + first * self.family.width, 0,
            )

    cdef void lead(self, bint flush) noexcept nogil:
        cdef Py_ssize_t i, step_size
        cdef int *ends
        while self.first < self.n_records:
            # Early steps are small, so that a short stream is learned too.
            step_size = max(min(self.seen // 8, POOL_RECORDS), self.pool.size + 1)
            self.count = min(step_size - self.pool.size, self.n_records - self.first)
            ends = self.pool.indptr + self.pool.size
            for i in range(1, self.count + 1):
                ends[i] = ends[0] + self.indptr[self.first + i] - self.indptr[self.first]
            self.run(False, (self.count + TASK_RECORDS - 1) // TASK_RECORDS)
            self.first += self.count
            self.pool.size += self.count
            if self.pool.size == step_size:
                self.step()
        if flush and self.pool.size:
            self.step()

    cdef void run(self, bint updating, Py_ssize_t n_tasks) noexcept nogil:
        self.updating = updating
        offer(self.crew, n_tasks)
        self.work(0)

    cdef void work(self, Py_ssize_t thread) noexcept nogil:
        cdef Py_ssize_t task
        while (task := take(self.crew, thread == 0)) >= 0:
            if not self.updating:
                self.infer_rows(&self.desks[thread], task * TASK_RECORDS)
            elif task < self.n_threads:
                update_share(
                    self.topics, self.family.width, &self.pool, &self.shares[task], self.known
                )
            else:
                self.update_prior(&self.desks[thread])
            atomic_add(&self.crew.done, 1, SEQUENTIAL)

    cdef void infer_rows(self, Desk *desk, Py_ssize_t offset) noexcept nogil:
        cdef Record record
        cdef Py_ssize_t i, place, start
        for i in range(offset, min(offset + TASK_RECORDS, self.count)):
            place = self.pool.size + i
            record.ratios = desk.ratios
            record.weights = self.pool.weights + place * self.family.width
            record.topic_counts = self.pool.topic_counts + place * self.family.width
            self.read(desk, self.first + i, &record)
            start = self.pool.indptr[place]
            memcpy(self.pool.words + start, record.words, record.size * sizeof(int))
            memcpy(self.pool.counts + start, record.counts, record.size * sizeof(float))
            self.pool.lengths[place] = record.length

    cdef void update_prior(self, Desk *desk) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.pool.size):
            if i % PRIOR_STRIDE == 0 and self.pool.lengths[i] > 0:
                self.priors.observe(0, self.pool.topic_counts + i * self.family.width, desk.prior_room)

    cdef void step(self) noexcept nogil:
        cdef Py_ssize_t i, k
        cdef double *totals = &self.totals[0]
        self.weigh()
        cdef bint settled = self.unsupervised and self.seen > WARM_UP
        if settled and self.pool.size == POOL_RECORDS:
            self.revive()
        self.run(True, self.n_threads + settled)
        for i in range(SHARDS):
            for k in range(self.family.n_topics):
                totals[k] += self.added[i * self.family.width + k]
        for i in range(self.n_threads):
            self.n_known += self.shares[i].n_new
            self.desks[i].row = -1
        if self.scale < LEAST_SCALE:
            rescale_rows(self.topics, self.family.width, self.known, self.n_words, self.scale,
                         totals, self.family.n_topics)
            self.scale = 1
        self.scale_topics()
        self.pool.size = 0

    cdef void revive(self) noexcept nogil:
        """Give one record wholly to the smallest topic, if it is idle or all topics are alike."""
        cdef Py_ssize_t k, smallest = 0, n = self.family.n_topics
        cdef double mean = 0
        for k in range(n):
            mean += self.totals[k] / n
            if self.totals[k] < self.totals[smallest]:
                smallest = k
        if not IDLE * mean < self.totals[smallest] < ALIKE * mean:
            memset(self.pool.weights, 0, n * sizeof(float))
            self.pool.weights[smallest] = 1

    cdef void weigh(self) noexcept nogil:
        """Fade what was learned before, and decide how much each pooled record counts."""
        cdef Py_ssize_t i
        cdef double sums[2]
        sum_log_lengths(&self.pool, sums)
        cdef double n = sums[0], memory = self.least_memory + self.memory_share * self.seen
        memory = min(memory, self.most_memory)
        self.seen += <int64_t>n
        self.scale *= exp(-n / memory)
        if n:
            self.log_length += (sums[1] - n * self.log_length) / min(self.seen, memory + n)
        cdef float heaviest = HEAVIEST * exp(self.log_length), gain = 1 / self.scale
        for i in range(self.pool.size):
            self.pool.gains[i] = gain * heaviest / max(self.pool.lengths[i], heaviest)


cdef vectorised sum_log_lengths(const Pool *pool, double *out) noexcept nogil:
    """How many pooled records are not empty, and their sum of ln(1 + length)."""
    cdef Py_ssize_t i
    cdef double total = 0
    cdef int n = 0
    for i in range(pool.size):
        n += pool.lengths[i] > 0
        total += logarithm(1. + pool.lengths[i])
    out[0], out[1] = n, total
