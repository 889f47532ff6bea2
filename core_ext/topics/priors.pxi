# Any family's statistics, normaliser and online fit. `spare` is room for PRIOR_ROOM * n_edges.

cdef enum:
    PRIOR_ROOM = 10
    RECORDS_PER_FIT = 32
    MOST_HALVINGS = 30

cdef double LEAST_PARAMETER = 1e-3, MOST_PARAMETER = 1e6
# These bind the first prior, which is for all records. Below them an idle topic could never
# return, and above them topics blur into each other.
cdef double LEAST_PER_TOPIC = 0.02, MOST_PER_TOPIC = 0.5
cdef double LEAST_PRIOR_MEMORY = 8, MOST_PRIOR_MEMORY = 2048  # records


cdef vectorised find_statistics(
    Family family, const double *edges, double *spare, double *out
) noexcept nogil:
    """Each edge's expected log probability, ψ(edge) - ψ(its split)."""
    cdef Py_ssize_t i
    sum_splits(family, edges, spare)
    for i in range(family.n_splits):
        spare[i] = digamma(spare[i])
    for i in range(family.n_edges):
        out[i] = digamma(edges[i])
    for i in range(family.n_edges):
        out[i] -= spare[split_of(family, i)]


cdef vectorised find_objectives(
    Family family, const double *edges, const double *target, double *spare, double *out
) noexcept nogil:
    """For each split, edges · target less its log normaliser. A NULL target counts as zero."""
    cdef Py_ssize_t i
    cdef double *totals = spare + family.n_edges
    for i in range(family.n_edges):
        spare[i] = -log_gamma(edges[i])
    if target:
        for i in range(family.n_edges):
            spare[i] += edges[i] * target[i]
    sum_splits(family, spare, out)
    sum_splits(family, edges, totals)
    for i in range(family.n_splits):
        out[i] += log_gamma(totals[i])


cdef double log_normaliser(Family family, const double *edges, double *spare) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    find_objectives(family, edges, NULL, spare + family.n_splits, spare)
    for i in range(family.n_splits):
        total -= spare[i]
    return total


cdef vectorised find_direction(
    Family family, const double *edges, const double *target, double *spare, double *out
) noexcept nogil:
    """Newton's direction. A split's Hessian is a diagonal plus a constant, so it costs O(K)."""
    cdef Py_ssize_t i, n = family.n_edges
    cdef double *inverse = spare
    cdef double *shift = spare + n
    cdef double *curvature = spare + 2 * n
    cdef double *inverse_sums = spare + 3 * n
    find_statistics(family, edges, spare, out)
    for i in range(n):
        inverse[i] = 1 / trigamma(edges[i])
        out[i] = (target[i] - out[i]) * inverse[i]
    sum_splits(family, out, shift)
    sum_splits(family, inverse, inverse_sums)
    sum_splits(family, edges, curvature)
    for i in range(family.n_splits):
        # A split with one edge has neither gradient nor curvature.
        shift[i] /= max(1 / trigamma(curvature[i]) - inverse_sums[i], 1e-12)
    for i in range(n):
        out[i] += shift[split_of(family, i)] * inverse[i]


cdef void fit_step(
    Family family, double *edges, const double *target, double *spare
) noexcept nogil:
    """One Newton step towards the statistics `target`, halved for each split until it is safe."""
    cdef Py_ssize_t i, _, n = family.n_edges
    cdef double *direction = spare
    cdef double *trial = spare + n
    cdef double *step = spare + 2 * n
    cdef double *before = spare + 3 * n
    cdef double *after = spare + 4 * n
    cdef bint settled = False
    spare += 5 * n
    find_direction(family, edges, target, spare, direction)
    find_objectives(family, edges, target, spare, before)
    for i in range(family.n_splits):
        step[i] = 1
    for i in range(n):  # no parameter may change more than tenfold
        while not -0.9 * edges[i] <= step[split_of(family, i)] * direction[i] <= 9 * edges[i]:
            step[split_of(family, i)] /= 2
            if step[split_of(family, i)] == 0:
                return
    for _ in range(MOST_HALVINGS):
        for i in range(n):
            trial[i] = edges[i] + step[split_of(family, i)] * direction[i]
            trial[i] = min(max(trial[i], LEAST_PARAMETER), MOST_PARAMETER)
        find_objectives(family, trial, target, spare, after)
        settled = True
        for i in range(family.n_splits):
            after[i] -= before[i] - 1e-12 * (1 + fabs(before[i]))
            if after[i] < 0:
                step[i] /= 2
                settled = False
        if settled:
            break
    for i in range(n):
        if after[split_of(family, i)] >= 0:
            edges[i] = trial[i]


cdef void clamp(Family family, double *edges, double least, double most) noexcept nogil:
    """Keep each edge within these limits for every topic below it."""
    cdef Py_ssize_t i, n
    for i in range(family.n_edges):
        n = topics_below(family, i)
        edges[i] = min(max(edges[i], n * least), n * most)


@cython.final
cdef class PriorsView:
    """The arrays of a `streamer.topics.priors.Priors`, checked and usable without the GIL."""

    cdef Family family
    cdef double[:, ::1] parameters, statistics
    cdef int64_t[::1] seen

    def __init__(self, priors):
        self.family = make_family(priors.kind, priors.n_topics)
        self.parameters, self.statistics = priors.parameters, priors.statistics
        self.seen = priors.seen
        shape = (len(priors.seen), self.family.n_edges)
        if not priors.parameters.shape == priors.statistics.shape == shape or not shape[0]:
            raise ValueError(f"the priors' arrays should have the shape {shape}")

    cdef const int *chosen(self, const int[::1] which, Py_ssize_t n_records) except? NULL:
        cdef Py_ssize_t i
        if which is None:
            return NULL
        if which.shape[0] != n_records:
            raise ValueError(f"{n_records} records but {which.shape[0]} choices of prior")
        for i in range(n_records):
            if not 0 <= which[i] < self.seen.shape[0]:
                raise ValueError(f"prior {which[i]} is not one of {self.seen.shape[0]}")
        return &which[0]

    cdef void posterior(self, Py_ssize_t row, const float *counts, double *out) noexcept nogil:
        memcpy(out, &self.parameters[row, 0], self.family.n_edges * sizeof(double))
        add_below(self.family, counts, out)

    cdef void observe(self, Py_ssize_t row, const float *counts, double *spare) noexcept nogil:
        """Move a prior's running statistics towards a record's, and now and then refit it."""
        cdef Py_ssize_t i, n = self.family.n_edges
        cdef double *running = &self.statistics[row, 0]
        # The first prior must meet every topic within its memory; a class's uses only a few.
        cdef double memory = LEAST_PRIOR_MEMORY * (1 if row else self.family.n_topics)
        cdef double rate = 1 / (memory + min(self.seen[row] / 8., MOST_PRIOR_MEMORY))
        self.posterior(row, counts, spare + n)
        find_statistics(self.family, spare + n, spare + 2 * n, spare)
        for i in range(n):
            running[i] += rate * (spare[i] - running[i])
        self.seen[row] += 1
        if self.seen[row] % min(1 + self.seen[row] // 16, RECORDS_PER_FIT) == 0:
            fit_step(self.family, &self.parameters[row, 0], running, spare)
            if row == 0:
                clamp(self.family, &self.parameters[0, 0], LEAST_PER_TOPIC, MOST_PER_TOPIC)


cdef double[::1] prior_room(Family family, Py_ssize_t n_edges):
    if n_edges != family.n_edges:
        raise ValueError(f"{n_edges} values for a prior with {family.n_edges} parameters")
    return np.empty(PRIOR_ROOM * n_edges)


def as_dirichlet(Kind kind, const float[::1] alpha):
    """The parameters at which a family equals Dirichlet(alpha)."""
    cdef Family family = make_family(kind, alpha.shape[0])
    cdef double[::1] edges = np.zeros(family.n_edges)
    add_below(family, &alpha[0], &edges[0])
    return edges.base


def leaf_edges(Kind kind, Py_ssize_t n_topics):
    """For each topic, the parameter of the edge that ends there."""
    cdef Family family = make_family(kind, n_topics)
    return [i for i in range(family.n_edges) if topics_below(family, i) == 1][:n_topics]


def statistics(Kind kind, Py_ssize_t n_topics, const double[::1] parameters):
    """Each edge's expected log probability."""
    cdef Family family = make_family(kind, n_topics)
    cdef double[::1] spare = prior_room(family, parameters.shape[0])
    cdef double[::1] out = np.empty(family.n_edges)
    find_statistics(family, &parameters[0], &spare[0], &out[0])
    return out.base


def observe(priors, const float[:, ::1] topic_counts, const int[::1] which not None):
    """Teach prior `which[i]` the topic counts of record i."""
    cdef PriorsView view = PriorsView(priors)
    cdef const int *rows = view.chosen(which, topic_counts.shape[0])
    cdef double[::1] spare = prior_room(view.family, view.family.n_edges)
    cdef Py_ssize_t i
    if topic_counts.shape[1] != view.family.n_topics:
        raise ValueError(f"counts of {topic_counts.shape[1]} topics, not {view.family.n_topics}")
    with nogil:
        for i in range(topic_counts.shape[0]):
            view.observe(rows[i], &topic_counts[i, 0], &spare[0])
