# Special functions without branches or library calls, so that loops over them vectorise.


cdef inline double logarithm(double x) noexcept nogil:
    """ln x for a positive, normal x."""
    cdef int64_t bits, exponent
    cdef double mantissa
    memcpy(&bits, &x, 8)
    exponent = <uint64_t>(bits + 0x00095F619980C433LL) >> 52  # rounds the mantissa into 0.7..1.4
    bits -= (exponent - 1023) << 52
    memcpy(&mantissa, &bits, 8)
    cdef double s = (mantissa - 1) / (mantissa + 1), q = s * s
    return (<int>exponent - 1023) * 0.6931471805599453 + 2 * s * (1 + q * (1. / 3 + q * (
        1. / 5 + q * (1. / 7 + q * (1. / 9 + q * (1. / 11 + q * (
            1. / 13 + q * (1. / 15 + q / 17))))))))


# The next three take eight steps of their recurrence, and then the asymptotic series. The
# steps pair up: (x + i)(x + 7 - i) is x(x + 7) plus 0, 6, 10 or 12.

cdef inline double log_gamma(double x) noexcept nogil:
    cdef double p = x * (x + 7), y = x + 8, r = 1 / y, q = r * r
    cdef double series = r * (1. / 12 - q * (1. / 360 - q * (1. / 1260 - q * (
        1. / 1680 - q / 1188))))
    return ((y - 0.5) * logarithm(y) - y + 0.9189385332046727 + series
            - logarithm(p * (p + 6) * (p + 10) * (p + 12)))


cdef inline double digamma(double x) noexcept nogil:
    cdef double p = x * (x + 7), y = x + 8, r = 1 / y, q = r * r
    cdef double outer = p * (p + 6), inner = (p + 10) * (p + 12)
    cdef double steps = (2 * x + 7) * ((2 * p + 6) * inner + (2 * p + 22) * outer) / (outer * inner)
    return logarithm(y) - 0.5 * r - steps - q * (1. / 12 - q * (1. / 120 - q * (
        1. / 252 - q * (1. / 240 - q / 132))))


cdef inline double trigamma(double x) noexcept nogil:
    cdef double r = 1 / (x + 8), q = r * r, steps = 0
    cdef int i
    for i in range(8):
        steps += 1 / ((x + i) * (x + i))
    return steps + r * (1 + r * (0.5 + r * (1. / 6 - q * (1. / 30 - q * (1. / 42 - q / 30)))))


cdef inline float at_most(float x, float limit) noexcept nogil:
    """The lesser of two positive numbers, by their bits: a float comparison becomes a branch."""
    cdef int32_t x_bits, limit_bits
    memcpy(&x_bits, &x, 4)
    memcpy(&limit_bits, &limit, 4)
    x_bits = min(x_bits, limit_bits)
    memcpy(&x, &x_bits, 4)
    return x


cdef inline float exp_digamma(float x) noexcept nogil:
    """exp ψ(x) = exp ψ(x + 1) · exp(-1/x), to six digits. The last factor stops at 2^-44.

    Both polynomials are least-squares fits at Chebyshev points. Without the floor, products
    would become subnormal, which is very slow on some processors.
    """
    cdef float both = <float>1 / (x * (x + <float>1)), t = both * x
    cdef float shifted = x + <float>0.5 + t * (<float>0.0416653017 + t * (<float>0.0207351889 + t * (
        <float>0.00499081763 + t * (<float>-0.00799346318 + t * <float>0.00206170182))))
    cdef float power = at_most(both * (x + <float>1) * <float>1.44269504, 44)
    cdef int32_t whole = <int32_t>(power + <float>0.5), bits = (127 - whole) << 23
    cdef float rest = <float>whole - power, halvings
    memcpy(&halvings, &bits, 4)
    return shifted * halvings * (<float>1 + rest * (<float>0.693146855 + rest * (
        <float>0.240222373 + rest * (<float>0.0555089347 + rest * (
            <float>0.00967174403 + rest * <float>0.00132186978)))))
