# Splits UTF-8 text into words. The caller has case-folded and normalised all but plain ASCII.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from words cimport END, PAIR, Row, add_word

cdef enum:  # what a character does; streamer/records/characters.py has the same numbers
    GAP = 0
    LETTER = 1
    DIGIT = 2
    MARK = 3  # stays with the character before it
    IGNORED = 4
    UNSPACED = 5  # of a script that does not mark where words end
    SYMBOL = 6  # a word by itself

cdef enum:
    MOST_DIGITS = 4  # years and error codes are words; longer numbers are ids and amounts

cdef struct Text:
    const uint8_t *at
    const uint8_t *end
    const uint8_t *roles  # by code point; the last one stands for all beyond it
    int last_code
    int width  # in bytes, of the character that `look` saw


cdef inline int look(Text *text) noexcept nogil:
    """The role of the next character. The text is a Python string's UTF-8, so ends in a NUL."""
    cdef int i, code = text.at[0]
    text.width = 1
    if code < 0x80:
        return text.roles[code]
    text.width = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> text.width
    for i in range(1, text.width):
        code = (code << 6) | (text.at[i] & 0x3F)
    return text.roles[min(code, text.last_code)]


cdef inline void copy_character(Text *text, Row *row) noexcept nogil:
    cdef int i
    for i in range(text.width):
        row.next[i] = text.at[i]
    row.next += text.width
    text.at += text.width


cdef inline void copy_with_marks(Text *text, Row *row) noexcept nogil:
    cdef int role = MARK
    while role == MARK or role == IGNORED:
        if role == MARK:
            copy_character(text, row)
        else:
            text.at += text.width
        role = look(text)


cdef inline void read_word(Text *text, Row *row) noexcept nogil:
    """A word with many digits becomes `#`, after its first letters if only digits follow them."""
    cdef uint8_t *start = row.next
    cdef uint8_t *stem_end = NULL
    cdef const uint8_t *source
    cdef uint8_t *target
    cdef int role, digits = 0
    while True:
        if not digits:  # the common case, in registers
            source, target = text.at, row.next
            while <uint8_t>((source[0] | 0x20) - c'a') < 26:
                target[0] = source[0] | 0x20
                source += 1
                target += 1
            text.at, row.next = source, target
        role = look(text)
        if role == GAP or role >= UNSPACED:
            break
        if role == IGNORED:
            text.at += text.width
            continue
        if role == DIGIT:
            stem_end = stem_end if digits else row.next
            digits += 1
        elif digits:
            stem_end = start
        target = row.next
        copy_character(text, row)
        if c'A' <= target[0] <= c'Z':
            target[0] |= 0x20
    if digits > MOST_DIGITS:
        stem_end[0] = c'#'
        row.next = stem_end + 1
    add_word(row, start, 1)


cdef inline void read_unspaced(Text *text, Row *row) noexcept nogil:
    """Each two neighbouring characters are a word. So is a character that has no neighbour."""
    cdef uint8_t *start = row.next
    cdef uint8_t *second
    cdef Py_ssize_t length
    copy_with_marks(text, row)
    while look(text) == UNSPACED:
        second = row.next
        copy_with_marks(text, row)
        if look(text) != UNSPACED:
            break
        length = row.next - second
        add_word(row, start, 1)
        start = row.next
        memcpy(start, second, length)
        row.next += length
    add_word(row, start, 1)


cdef inline void add_pair(Row *row, Py_ssize_t left, Py_ssize_t right) noexcept nogil:
    cdef uint8_t *start = row.next
    cdef const uint8_t *letter
    cdef int side
    for side in range(2):
        letter = row.first + row.words[right if side else left].start
        while letter[0] != END:
            row.next[0] = letter[0]
            row.next += 1
            letter += 1
        row.next[0] = c' '
        row.next += 1 - side
    add_word(row, start, 1)
    row.words[row.size - 1].hash |= PAIR


cdef inline void read_text(Text *text, Row *row, Py_ssize_t paired) noexcept nogil:
    """Add the text's words, and the pairs of neighbours among the first `paired` of them."""
    cdef Py_ssize_t previous = -1, current
    cdef uint8_t *start
    cdef int role
    while text.at < text.end:
        role = look(text)
        if role == LETTER or role == DIGIT:
            read_word(text, row)
            if paired > 0:
                paired -= 1
                current = row.size - 1
                if previous >= 0:
                    add_pair(row, previous, current)
                previous = current
        elif role == UNSPACED:
            read_unspaced(text, row)
            previous = -1
        elif role == SYMBOL:
            start = row.next
            copy_character(text, row)
            add_word(row, start, 1)
        else:
            text.at += text.width
