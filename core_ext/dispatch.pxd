cdef extern from "dispatch.h" nogil:
    # Cython has no function attributes, so this one travels in the return type.
    # Declare a hot loop as `cdef vectorised name(...) noexcept nogil`; it returns nothing.
    ctypedef void vectorised "VECTORISED void"
    # VECTOR_FLOATS floats. Cython takes it for one, and passes arithmetic on it through to C.
    ctypedef float lanes
    enum: VECTOR_FLOATS

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)
