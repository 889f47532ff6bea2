"""Turns the contents of a batch of records, in any of their forms, into rows of hashed words."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcpy

from scan_counts cimport Cursor, read_counts
from scan_text cimport Text, read_text
from words cimport END, Buffer, Row, Word, add_index, reserve, sort_words

import numpy as np

cpdef enum Verdict:
    READ = 0
    BEYOND_ASCII = 1  # read, but the caller must check its words' encoding and normal form
    DECLINED = 2  # the row is empty: a count is wrong, or the JSON needs a full decoder
    TOO_MANY_WORDS = 3  # the row is empty

cdef enum Form:
    TEXT, JSON, SPARSE

cdef struct Content:
    Form form
    const uint8_t *data
    Py_ssize_t size  # in bytes
    const double *values


@cython.final
cdef class Scanner:
    """Holds the memory of one call of `scan`."""

    cdef Content *contents
    cdef Py_buffer *views
    cdef Py_ssize_t n_views
    cdef Buffer letters, hashes, counts, starts, unsorted, ordered, buckets
    cdef const uint8_t[::1] roles
    cdef Py_ssize_t paired_words, most_words
    cdef double largest_count, largest_total

    def __dealloc__(self):
        for i in range(self.n_views):
            PyBuffer_Release(&self.views[i])
        free(self.views)
        free(self.contents)
        free(self.letters.data)
        free(self.hashes.data)
        free(self.counts.data)
        free(self.starts.data)
        free(self.unsorted.data)
        free(self.ordered.data)
        free(self.buckets.data)

    cdef Py_buffer *view(self, source) except NULL:
        PyObject_GetBuffer(source, &self.views[self.n_views], PyBUF_SIMPLE)
        self.n_views += 1
        return &self.views[self.n_views - 1]

    cdef int pin(self, tuple sources) except -1:
        """Find each content's bytes, so that they can be read without the GIL."""
        cdef Content *content
        cdef Py_buffer *view
        self.contents = <Content *>calloc(len(sources) + 1, sizeof(Content))
        self.views = <Py_buffer *>calloc(2 * len(sources) + 1, sizeof(Py_buffer))
        if self.contents == NULL or self.views == NULL:
            raise MemoryError
        content = self.contents
        for source in sources:
            if isinstance(source, str):
                content.form = TEXT
                content.data = <const uint8_t *>PyUnicode_AsUTF8AndSize(source, &content.size)
            else:
                content.form = SPARSE if isinstance(source, tuple) else JSON
                view = self.view(source[0] if content.form == SPARSE else source)
                content.data, content.size = <const uint8_t *>view.buf, view.len
            if content.form == SPARSE:
                view = self.view(source[1])
                if view.len != content.size:
                    raise ValueError("indices and values differ in length")
                content.values = <const double *>view.buf
            if content.size >= 1 << 27:
                raise ValueError("a record's content is too large to scan")
            content += 1
        return 0

    cdef int read(self, const Content *content) noexcept nogil:
        """Append a row, and return its verdict; -1 if memory has run out."""
        # Pairs aside, no form has more words than bytes. The most letters come from a dense
        # vector, where the two bytes "1," may spell eight digits and their end.
        cdef Py_ssize_t i, most = content.size + 1 + max(0, min(self.paired_words, content.size))
        cdef Row row
        cdef Text text
        cdef Cursor cursor = Cursor(content.data, content.data + content.size, False)
        if not (reserve(&self.letters, 5 * most) and reserve(&self.unsorted, most * sizeof(Word))):
            return -1
        row.first = row.next = self.letters.data + self.letters.used
        row.words, row.size = <Word *>self.unsorted.data, 0
        if content.form == TEXT:
            text = Text(cursor.at, cursor.end, &self.roles[0], self.roles.shape[0] - 1, 1)
            read_text(&text, &row, self.paired_words)
        elif content.form == SPARSE:
            for i in range(content.size // 8):
                if not 0 <= content.values[i] <= self.largest_count:
                    return DECLINED
                add_index(&row, (<const uint64_t *>content.data)[i], content.values[i])
        elif not read_counts(&cursor, &row, self.largest_count):
            return DECLINED
        i = self.keep(&row, content.form != JSON)
        return BEYOND_ASCII if i == READ and cursor.beyond_ascii else i

    cdef int keep(self, const Row *row, bint may_repeat) noexcept nogil:
        """Sort the row, add up its repeats, drop its zeros, and scale it down if it is huge."""
        cdef Py_ssize_t i, kept = 0
        cdef double total = 0
        cdef Word word
        if not (
            reserve(&self.ordered, row.size * sizeof(Word))
            and reserve(&self.buckets, row.size * 4 * sizeof(int))
            and reserve(&self.hashes, row.size * sizeof(uint64_t))
            and reserve(&self.counts, row.size * sizeof(float))
            and reserve(&self.starts, row.size * sizeof(int64_t))
        ):
            return -1
        cdef Word *words = <Word *>self.ordered.data
        cdef uint64_t *hashes = <uint64_t *>(self.hashes.data + self.hashes.used)
        cdef float *counts = <float *>(self.counts.data + self.counts.used)
        cdef int64_t *starts = <int64_t *>(self.starts.data + self.starts.used)
        sort_words(row, words, <int *>self.buckets.data)
        for i in range(row.size):
            word = words[i]
            if i and word.hash == words[i - 1].hash:
                if not may_repeat:
                    return DECLINED
                kept -= 1
                counts[kept] += word.count
            else:
                counts[kept] = word.count
            hashes[kept], starts[kept] = word.hash, self.letters.used + word.start
            total += word.count
            kept += 1
        cdef float scale = self.largest_total / total if total > self.largest_total else 1
        cdef Py_ssize_t distinct = kept
        kept = 0
        for i in range(distinct):
            hashes[kept], counts[kept], starts[kept] = hashes[i], counts[i] * scale, starts[i]
            kept += counts[kept] >= 1e-12  # smaller ones would underflow further on
        if kept > self.most_words:
            return TOO_MANY_WORDS
        self.letters.used += row.next - row.first
        self.hashes.used += kept * sizeof(uint64_t)
        self.counts.used += kept * sizeof(float)
        self.starts.used += kept * sizeof(int64_t)
        return READ


cdef copied(const Buffer *buffer, dtype):
    result = np.empty(buffer.used, np.uint8)
    cdef uint8_t[::1] out = result
    if buffer.used:
        memcpy(&out[0], buffer.data, buffer.used)
    return result.view(dtype)


def scan(
    contents, const uint8_t[::1] roles, Py_ssize_t paired_words, Py_ssize_t most_words,
    double largest_count, double largest_total,
):
    """Each row's verdict and first letter, and the arrays of `Terms`.

    A content is text (str), JSON counts (a buffer), or a tuple of uint64 indices and their
    float64 values. Twin: tests/records/twin.py.
    """
    cdef tuple sources = tuple(contents)
    cdef Py_ssize_t row, n_rows = len(sources)
    cdef int verdict = READ
    if roles.shape[0] < 128 or roles[0]:
        raise ValueError("roles must cover ASCII, with NUL as a gap")
    cdef Scanner scanner = Scanner()
    scanner.roles, scanner.paired_words, scanner.most_words = roles, paired_words, most_words
    scanner.largest_count, scanner.largest_total = largest_count, largest_total
    scanner.pin(sources)
    verdicts, indptr = np.empty(n_rows, np.uint8), np.zeros(n_rows + 1, np.int32)
    bounds = np.zeros(n_rows + 1, np.int64)
    cdef uint8_t[::1] verdict_of = verdicts
    cdef int[::1] word_ends = indptr
    cdef int64_t[::1] letter_ends = bounds
    with nogil:
        for row in range(n_rows):
            verdict = scanner.read(&scanner.contents[row])
            if verdict < 0 or scanner.counts.used >> 33:  # row pointers have 31 bits
                verdict = -1
                break
            verdict_of[row] = verdict
            word_ends[row + 1] = scanner.counts.used // sizeof(float)
            letter_ends[row + 1] = scanner.letters.used
    if verdict < 0:
        raise MemoryError("the batch has too many words")
    return verdicts, bounds, (
        indptr,
        copied(&scanner.hashes, np.uint64),
        copied(&scanner.counts, np.float32),
        copied(&scanner.starts, np.int64),
        (<char *>scanner.letters.data)[:scanner.letters.used] if n_rows else b"",
    )


def spell(bytes letters not None, const int64_t[::1] starts, Py_ssize_t longest):
    """The words that start at these places, each cut short after `longest` bytes."""
    cdef const char *first = letters
    cdef const char *start
    cdef const char *end
    cdef Py_ssize_t i, size = len(letters)
    words = []
    for i in range(starts.shape[0]):
        if not 0 <= starts[i] < size:
            raise IndexError(f"no word starts at {starts[i]}")
        start = first + starts[i]
        end = <const char *>memchr(start, END, min(longest + 1, size - starts[i]))
        if end == NULL:
            end = start + min(longest, size - starts[i])
            words.append(PyUnicode_DecodeUTF8(start, end - start, "ignore") + "…")
        else:
            words.append(PyUnicode_DecodeUTF8(start, end - start, "ignore"))
    return words
