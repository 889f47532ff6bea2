# All that differs between the three priors. Each is a tree whose leaves are the K topics: an
# inner node ("split") shares its probability among its edges by a Dirichlet of its own.
#
#   family                  edges, in the order of their parameters     splits
#   Dirichlet               alpha[K]                                    all edges
#   generalized Dirichlet   a[K-1], b[K-1]                              each (a[k], b[k])
#   Beta-Liouville          alpha[K-1], b, a                            the alphas; (b, a)

cdef enum Kind:
    DIRICHLET
    GENERALIZED_DIRICHLET
    BETA_LIOUVILLE

KINDS = {"lda": DIRICHLET, "lgda": GENERALIZED_DIRICHLET, "lbla": BETA_LIOUVILLE}

cdef struct Family:
    Kind kind
    Py_ssize_t n_topics, n_edges, n_splits
    Py_ssize_t width  # n_topics, rounded up to whole vectors


cdef Family make_family(Kind kind, Py_ssize_t n_topics) except *:
    if n_topics < 2:
        raise ValueError(f"a prior needs two topics or more, not {n_topics}")
    cdef Py_ssize_t width = (n_topics + LANES - 1) // LANES * LANES
    if kind == DIRICHLET:
        return Family(kind, n_topics, n_topics, 1, width)
    if kind == GENERALIZED_DIRICHLET:
        return Family(kind, n_topics, 2 * n_topics - 2, n_topics - 1, width)
    return Family(kind, n_topics, n_topics + 1, 2, width)


cdef inline void add_below(Family family, const float *counts, double *edges) noexcept nogil:
    """Add to each edge the counts of the topics below it: a prior becomes its posterior."""
    cdef Py_ssize_t k, last = family.n_topics - 1
    cdef double below = 0
    if family.kind == GENERALIZED_DIRICHLET:
        for k in range(last - 1, -1, -1):
            below += counts[k + 1]
            edges[k] += counts[k]
            edges[last + k] += below
        return
    for k in range(last + 1):
        edges[k] += counts[k]
    if family.kind == BETA_LIOUVILLE:
        for k in range(last):
            below += counts[k]
        edges[last + 1] += below


cdef inline void sum_splits(Family family, const double *edges, double *splits) noexcept nogil:
    cdef Py_ssize_t k, last = family.n_topics - 1
    cdef double total = 0
    if family.kind == GENERALIZED_DIRICHLET:
        for k in range(last):
            splits[k] = edges[k] + edges[last + k]
        return
    for k in range(last + (family.kind == DIRICHLET)):
        total += edges[k]
    splits[0] = total
    if family.kind == BETA_LIOUVILLE:
        splits[1] = edges[last] + edges[last + 1]


cdef inline Py_ssize_t split_of(Family family, Py_ssize_t edge) noexcept nogil:
    cdef Py_ssize_t last = family.n_topics - 1
    if family.kind == GENERALIZED_DIRICHLET:
        return edge if edge < last else edge - last
    return family.kind == BETA_LIOUVILLE and edge >= last


cdef inline Py_ssize_t topics_below(Family family, Py_ssize_t edge) noexcept nogil:
    cdef Py_ssize_t last = family.n_topics - 1
    if family.kind == GENERALIZED_DIRICHLET and edge >= last:
        return 2 * last - edge
    return last if edge > last else 1


cdef inline void lay_out(Family family, const double *edges, float *prior) noexcept nogil:
    """Write a prior as `path_products` reads it: two rows of `width` floats."""
    cdef Py_ssize_t k, last = family.n_topics - 1
    cdef float *inner = prior + family.width
    for k in range(family.width):  # past the last split, a topic takes all that is left
        prior[k], inner[k] = 1, 1e-12
    if family.kind == GENERALIZED_DIRICHLET:
        for k in range(last):
            prior[k], inner[k] = edges[k], edges[last + k]
        return
    for k in range(last + 1):
        prior[k] = edges[k]
    if family.kind == BETA_LIOUVILLE:
        inner[0], inner[1] = edges[last + 1], 0
        for k in range(last):
            inner[1] += prior[k]


cdef inline float factor(float x, bint geometric) noexcept nogil:
    return exp_digamma(x) if geometric else x


cdef inline void path_products(
    Family family, const float *prior, const float *counts, bint geometric,
    unshared spare, unshared out,
) noexcept nogil:
    """Under the posterior, exp E[ln θ] if `geometric` and else E[θ], up to a common factor.

    Either is the product, along the path to a topic, of factor(edge) / factor(its split).
    """
    cdef Py_ssize_t k, last = family.n_topics - 1, width = family.width
    cdef const float *inner = prior + width
    cdef float a, b, share, running = 0
    if family.kind == GENERALIZED_DIRICHLET:
        later_sums(counts, width, spare)
        for k in range(width):
            a, b = prior[k] + counts[k], inner[k] + spare[k]
            share = <float>1 / factor(a + b, geometric)
            out[k], spare[k] = factor(a, geometric) * share, factor(b, geometric) * share
        earlier_products(spare, width)
        for k in range(width):
            out[k] *= spare[k]
        return
    for k in range(width):
        out[k] = factor(prior[k] + counts[k], geometric)
    if family.kind == BETA_LIOUVILLE:
        for k in range(width):
            running += counts[k] if <int>k < <int>last else <float>0
        share = factor(inner[0] + running, geometric) / factor(inner[1] + running, geometric)
        for k in range(width):
            out[k] *= share if <int>k < <int>last else <float>1


# These two scans take four values a step, so that fewer operations wait for the one before.

cdef inline void later_sums(const float *values, Py_ssize_t width, float *out) noexcept nogil:
    cdef Py_ssize_t k
    cdef float running = 0, a, b, c, d
    for k in range(width - 4, -1, -4):
        d = values[k + 3]
        c = d + values[k + 2]
        b = c + values[k + 1]
        a = b + values[k]
        out[k], out[k + 1], out[k + 2], out[k + 3] = running + b, running + c, running + d, running
        running += a


cdef inline void earlier_products(float *values, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    cdef float running = 1, a, b, c, d
    for k in range(0, width, 4):
        a = values[k]
        b = a * values[k + 1]
        c = b * values[k + 2]
        d = c * values[k + 3]
        values[k], values[k + 1] = running, running * a
        values[k + 2], values[k + 3] = running * b, running * c
        running *= d
