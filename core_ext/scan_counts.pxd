# Reads words straight out of a `counts` value whose syntax msgspec has checked. Whatever is not
# plainly right is declined, and then msgspec decodes it and names the fault.

from libc.math cimport pow
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from words cimport Row, add_index, add_word, load, trailing_zeros

cdef struct Cursor:
    const uint8_t *at
    const uint8_t *end
    bint beyond_ascii


cdef inline int peek(const Cursor *cursor) noexcept nogil:
    return cursor.at[0] if cursor.at < cursor.end else -1


cdef inline bint take(Cursor *cursor, int wanted) noexcept nogil:
    """Step over `wanted` if it is next."""
    if peek(cursor) != wanted:
        return False
    cursor.at += 1
    return True


cdef inline void skip_spaces(Cursor *cursor) noexcept nogil:
    while cursor.at < cursor.end and cursor.at[0] <= c' ':
        cursor.at += 1


cdef inline bint take_token(Cursor *cursor, int wanted) noexcept nogil:
    skip_spaces(cursor)
    return take(cursor, wanted)


cdef inline int read_digits(Cursor *cursor, double *value) noexcept nogil:
    cdef int length = 0
    while c'0' <= peek(cursor) <= c'9':
        value[0] = value[0] * 10 + (cursor.at[0] - c'0')
        cursor.at += 1
        length += 1
    return length


cdef inline double read_count(Cursor *cursor, double largest) noexcept nogil:
    """A number from 0 to `largest`, or -1."""
    cdef double value = 0, exponent = 0
    cdef int decimals = 0
    cdef bint negative
    skip_spaces(cursor)
    if not read_digits(cursor, &value):
        return -1
    if take(cursor, c'.'):
        decimals = read_digits(cursor, &value)
    if take(cursor, c'e') or take(cursor, c'E'):
        negative = not take(cursor, c'+') and take(cursor, c'-')
        read_digits(cursor, &exponent)
        exponent = -exponent if negative else exponent
    if exponent != decimals:
        value *= pow(10, exponent - decimals)
    return value if value <= largest else -1


cdef inline int read_hex(Cursor *cursor) noexcept nogil:
    """The four digits of a Unicode escape, or -1."""
    cdef int digit, code = 0
    for _ in range(4):
        digit = peek(cursor) | 0x20
        if not (c'0' <= digit <= c'9' or c'a' <= digit <= c'f'):
            return -1
        code = 16 * code + (digit - c'0' if digit <= c'9' else digit - c'a' + 10)
        cursor.at += 1
    return code


cdef inline int read_escape(Cursor *cursor) noexcept nogil:
    """The code point of the escape whose backslash has been read, or -1."""
    cdef const char *names = b'"\\/bfnrt'
    cdef const char *meanings = b'"\\/\b\f\n\r\t'
    cdef int i, high, low
    if not take(cursor, c'u'):
        for i in range(8):
            if take(cursor, names[i]):
                return meanings[i]
        return -1
    high = read_hex(cursor)
    if not 0xD800 <= high < 0xE000:
        return high
    if high >= 0xDC00 or not take(cursor, c'\\') or not take(cursor, c'u'):
        return -1
    low = read_hex(cursor)
    return 0x10000 + ((high - 0xD800) << 10) + low - 0xDC00 if 0xDC00 <= low < 0xE000 else -1


cdef inline void write_utf8(Row *row, int code) noexcept nogil:
    cdef int i, more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    row.next[0] = <uint8_t>((0xFF80 >> more) | (code >> 6 * more) if more else code)
    for i in range(1, more + 1):
        row.next[i] = 0x80 | ((code >> 6 * (more - i)) & 0x3F)
    row.next += more + 1


cdef inline uint64_t special_bytes(uint64_t eight) noexcept nogil:
    """The lowest set bit lies in the first byte that is a quote, a backslash or beyond ASCII."""
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t quotes = (eight ^ (ones * 0x22)) - ones, slashes = (eight ^ (ones * 0x5C)) - ones
    return (eight | quotes | slashes) & (ones * 0x80)


cdef inline bint read_key(Cursor *cursor, Row *row) noexcept nogil:
    """Write out the letters of the string whose opening quote has been read."""
    cdef uint64_t special
    cdef int code, plain
    while True:
        if cursor.end - cursor.at >= 8:
            memcpy(row.next, cursor.at, 8)
            special = special_bytes(load(cursor.at))
            plain = trailing_zeros(special) >> 3 if special else 8
            cursor.at += plain
            row.next += plain
            if not special:
                continue
        code = peek(cursor)
        if code < 0 or code >= 0xF8:
            return False
        cursor.at += 1
        if code == c'"':
            return True
        if code == c'\\':
            code = read_escape(cursor)
            if code < 0:
                return False
            write_utf8(row, code)
        else:
            row.next[0] = code
            row.next += 1
        cursor.beyond_ascii |= code >= 0x80


cdef inline bint read_counts(Cursor *cursor, Row *row, double largest) noexcept nogil:
    """Add the words of a JSON object of counts, or of an array of them. False to decline."""
    cdef uint8_t *start
    cdef uint64_t index = 0
    cdef double count
    cdef bint named = take_token(cursor, c'{')
    if not named and not take(cursor, c'['):
        return False
    if take_token(cursor, c'}' if named else c']'):
        return True
    while True:
        start = row.next
        if named and not (
            take_token(cursor, c'"') and read_key(cursor, row) and take_token(cursor, c':')
        ):
            return False
        count = read_count(cursor, largest)
        if count < 0:
            return False
        if named:
            add_word(row, start, count)
        elif count:
            add_index(row, index, count)
        index += 1
        if not take_token(cursor, c','):
            return take(cursor, c'}' if named else c']')
