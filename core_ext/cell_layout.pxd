# How the sparse table of cells.pyx is laid out, for the kernels that read it.

cdef enum:  # the columns of a word's span
    START = 0
    SIZE = 1
    ROOM = 2
    AHEAD = 6  # words whose cells are requested from memory before they are needed

cdef enum:  # the numbers in a cell of the blend. Scoring sums the first four at once.
    COUNT = 0
    LINEAR = 1
    TREE = 2
    COMPLEMENT = 3
    CERTAINTY = 4  # one less the variance of the linear weight
    WIDTH = 5

cdef extern from * nogil:
    """
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    #define add_four(sums, factor, values) (*(quad *)(sums) += (factor) * *(const quad *)(values))
    """
    void add_four(float *sums, float factor, const float *values)


cdef inline int rank(const int *row, int size, int wanted) noexcept nogil:
    """How many of a row's classes are below `wanted`; a binary search without branches."""
    cdef int low = 0, half
    if size == 0:
        return 0
    while size > 1:
        half = size >> 1
        low += half * (row[low + half] < wanted)
        size -= half
    return low + (row[low] < wanted)


cdef inline Py_ssize_t find(const int *span, const int *classes, int wanted) noexcept nogil:
    """The place of a word's cell for the wanted class, or -1."""
    cdef int at = rank(classes + span[START], span[SIZE], wanted)
    return span[START] + at if at < span[SIZE] and classes[span[START] + at] == wanted else -1
