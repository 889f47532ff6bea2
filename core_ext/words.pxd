# A batch's words as they are collected: spelled, hashed, and gathered into sorted rows.

from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport qsort, realloc
from libc.string cimport memcpy, memset

cdef extern from * nogil:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "words are read eight bytes at a time, in little-endian order"
    #endif
    """
    int trailing_zeros "__builtin_ctzll"(uint64_t bits)
    int leading_zeros "__builtin_clzll"(uint64_t bits)

cdef enum:
    END = 0xFF  # follows each spelling; UTF-8 never holds it
    PAIR = 1  # the bit of a hash that marks a pair of words
    SLACK = 64  # spare bytes in every buffer, since letters move eight at a time

cdef struct Buffer:
    uint8_t *data
    Py_ssize_t used, room  # in bytes

cdef struct Word:
    uint64_t hash
    float count
    unsigned int start  # of its spelling, counted from the row's first letter

cdef struct Row:
    uint8_t *first  # letter
    uint8_t *next  # where the next letter goes
    Word *words
    Py_ssize_t size


cdef inline bint reserve(Buffer *buffer, Py_ssize_t extra) noexcept nogil:
    """Make room for `extra` more bytes. False if memory has run out."""
    cdef Py_ssize_t need = buffer.used + extra + SLACK
    cdef uint8_t *larger
    if need > buffer.room:
        need = max(need, 2 * buffer.room)
        larger = <uint8_t *>realloc(buffer.data, need)
        if larger == NULL:
            return False
        buffer.data, buffer.room = larger, need
    return True


cdef inline uint64_t load(const uint8_t *at) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, at, 8)
    return eight


cdef inline uint64_t stir(uint64_t bits) noexcept nogil:
    bits *= 0x9E3779B97F4A7C15ULL
    bits ^= bits >> 32
    bits *= 0xD6E8FEB86659FD93ULL
    return bits ^ (bits >> 29)


cdef inline uint64_t hash_letters(const uint8_t *at, Py_ssize_t length) noexcept nogil:
    """Stored models hold these hashes, so this must never change. The result is not 0."""
    cdef uint64_t bits = 0x243F6A8885A308D3ULL * <uint64_t>(length + 1)
    while length >= 8:
        bits = stir(bits ^ load(at))
        at += 8
        length -= 8
    bits = stir(bits ^ (load(at) & ((1ULL << (8 * length)) - 1)))
    return (bits | 2) & ~<uint64_t>PAIR


cdef inline void add_word(Row *row, uint8_t *start, float count) noexcept nogil:
    """Take the letters written since `start` as a word."""
    row.words[row.size] = Word(hash_letters(start, row.next - start), count, start - row.first)
    row.size += 1
    row.next[0] = END
    row.next += 1


cdef inline void write_decimal(Row *row, uint64_t number) noexcept nogil:
    cdef uint8_t *start = row.next
    cdef uint64_t rest = number // 10
    cdef Py_ssize_t i, length = 1
    while rest:
        length += 1
        rest //= 10
    for i in range(length):
        start[length - 1 - i] = c'0' + number % 10
        number //= 10
    row.next += length


cdef inline void add_index(Row *row, uint64_t index, float count) noexcept nogil:
    """An index is the word that spells it."""
    cdef uint8_t *start = row.next
    write_decimal(row, index)
    add_word(row, start, count)


cdef inline int compare_words(const void *left, const void *right) noexcept nogil:
    cdef uint64_t a = (<const Word *>left).hash, b = (<const Word *>right).hash
    return (a > b) - (a < b)


cdef inline void sort_words(const Row *row, Word *out, int *buckets) noexcept nogil:
    """Order by hash, so that the order of the input has no effect. Takes 4 buckets a word."""
    cdef Py_ssize_t i, j, patience = 8 * row.size
    cdef int total = 0, held, shift
    cdef Word word
    if row.size == 0:
        return
    shift = leading_zeros(row.size) - 1
    memset(buckets, 0, sizeof(int) << (64 - shift))
    for i in range(row.size):
        buckets[row.words[i].hash >> shift] += 1
    for i in range(1 << (64 - shift)):
        held = buckets[i]
        buckets[i] = total
        total += held
    for i in range(row.size):
        j = row.words[i].hash >> shift
        out[buckets[j]] = row.words[i]
        buckets[j] += 1
    for i in range(1, row.size):
        if out[i - 1].hash <= out[i].hash:
            continue
        word, j = out[i], i
        while j and out[j - 1].hash > word.hash:
            out[j] = out[j - 1]
            j -= 1
        out[j] = word
        patience -= i - j
        if patience < 0:  # crowded buckets would make insertion quadratic
            qsort(out, row.size, sizeof(Word), compare_words)
            return
