"""Online variational inference for LDA, LGDA and LBLA. docs/equations.md has the mathematics."""

cimport cython
from libc.float cimport FLT_MAX
from libc.math cimport NAN, exp, fabs, fabsf, isnan
from libc.stdint cimport int32_t, int64_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from dispatch cimport prefetch

from threading import Thread

import numpy as np

from streamer.kernels.sparse import check

cdef extern from "dispatch.h" nogil:
    # Helpers get the chosen instructions only if they are inlined, which `flatten` ensures.
    ctypedef void vectorised "__attribute__((flatten)) VECTORISED void"
    ctypedef float *unshared "float *__restrict__"  # overlaps no other argument

cdef enum:
    LANES = 16  # floats in the widest vector, and in a cache line

include "topics/special.pxi"
include "topics/families.pxi"
include "topics/priors.pxi"
include "topics/inference.pxi"
include "topics/update.pxi"
include "topics/crew.pxi"
include "topics/reading.pxi"
include "topics/learning.pxi"
