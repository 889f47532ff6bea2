cdef extern from "dispatch.h" nogil:
    # Cython has no function attributes, so this one travels in the return type.
    # Declare a hot loop as `cdef vectorised name(...) noexcept nogil`; it returns nothing.
    ctypedef void vectorised "VECTORISED void"

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)
