"""Writes predictions as JSON Lines. Every string arrives already encoded by msgspec."""

from libc.stdlib cimport free
from libc.string cimport memchr, memcpy, strlen

from words cimport Buffer, Row, reserve, write_decimal

cdef enum:
    MOST_TOPICS = 3
    LINE_BYTES = 256  # enough for a line's names and numbers, ancestors aside

cdef float LEAST_SHARE = 0.02  # of any topic but the first

cdef struct Piece:
    const char *at
    const char *end


cdef inline Piece next_piece(Piece *rest, char separator) noexcept nogil:
    """Cut off what precedes the separator, or all that is left."""
    cdef const char *end = <const char *>memchr(rest.at, separator, rest.end - rest.at)
    cdef Piece piece = rest[0]
    if end == NULL:
        rest.at = rest.end
    else:
        piece.end, rest.at = end, end + 1
    return piece


cdef inline void put_piece(Row *line, Piece piece) noexcept nogil:
    memcpy(line.next, piece.at, piece.end - piece.at)
    line.next += piece.end - piece.at


cdef inline void put(Row *line, const char *text) noexcept nogil:
    put_piece(line, Piece(text, text + strlen(text)))


cdef inline void put_share(Row *line, float share) noexcept nogil:
    """A number from 0 to 1, to at most four places."""
    cdef int rest = <int>(min(share, 1.0) * 10000.0 + 0.5) if share > 0 else 0
    put(line, b"1." if rest == 10000 else b"0.")
    while True:
        rest = rest % 10000 * 10
        line.next[0] = c'0' + rest // 10000
        line.next += 1
        if rest % 10000 == 0:
            return


cdef inline void put_topics(Row *line, const float *shares, Py_ssize_t n_topics) noexcept nogil:
    cdef Py_ssize_t best[MOST_TOPICS + 1]
    cdef Py_ssize_t topic, place, found = 0
    cdef float bar = 0
    for topic in range(n_topics):
        if not shares[topic] > bar:
            continue
        place = found
        while place and shares[best[place - 1]] < shares[topic]:
            best[place] = best[place - 1]
            place -= 1
        best[place] = topic
        found = min(found + 1, MOST_TOPICS)
        bar = shares[best[found - 1]] if found == MOST_TOPICS else 0
        bar = max(bar, min(shares[best[0]], LEAST_SHARE))
    for place in range(found):
        if place and shares[best[place]] <= LEAST_SHARE:
            return
        put(line, b',"' if place else b'"')
        write_decimal(line, best[place])
        put(line, b'":')
        put_share(line, shares[best[place]])


cdef Piece whole(bytes block):
    cdef const char *first = block
    return Piece(first, first + len(block))


def prediction_lines(
    bytes ids not None, bytes paths not None, bytes sources not None, bytes ending not None,
    const int[::1] class_ids, const float[::1] confidence, const float[:, ::1] ancestors,
    const float[::1] novelty, const float[:, ::1] topics,
):
    """The first three hold a line per record; a path is a label and its ancestors, between tabs.

    `ending` closes each line. Twin: tests/records/test_encode.py.
    """
    cdef Py_ssize_t row, depth, n_rows = class_ids.shape[0]
    if {confidence.shape[0], ancestors.shape[0], novelty.shape[0], topics.shape[0]} != {n_rows}:
        raise ValueError("the predictions' arrays differ in length")
    cdef Piece more_ids = whole(ids), more_paths = whole(paths), more_sources = whole(sources)
    cdef Piece name, path, source, last = whole(ending)
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef Row line
    try:
        with nogil:
            for row in range(n_rows):
                name, source = next_piece(&more_ids, c'\n'), next_piece(&more_sources, c'\n')
                path = next_piece(&more_paths, c'\n')
                if name.at == name.end or source.at == source.end or path.at == path.end:
                    raise ValueError("there are more predictions than records")
                if not reserve(
                    &out,
                    LINE_BYTES + 8 * ancestors.shape[1] + (last.end - last.at)
                    + (name.end - name.at) + (path.end - path.at) + (source.end - source.at),
                ):
                    raise MemoryError
                line.next = out.data + out.used
                put(&line, b'{"id":')
                put_piece(&line, name)
                put(&line, b',"label":')
                put_piece(&line, next_piece(&path, c'\t'))
                put(&line, b',"class_id":')
                if class_ids[row] < 0:
                    put(&line, b"null")
                else:
                    write_decimal(&line, class_ids[row])
                put(&line, b',"confidence":')
                put_share(&line, confidence[row])
                put(&line, b',"ancestors":{')
                for depth in range(ancestors.shape[1]):
                    if path.at == path.end:
                        break
                    put(&line, b"," if depth else b"")
                    put_piece(&line, next_piece(&path, c'\t'))
                    put(&line, b":")
                    put_share(&line, ancestors[row, depth])
                put(&line, b'},"novelty":')
                put_share(&line, novelty[row])
                put(&line, b',"topics":{')
                put_topics(&line, &topics[row, 0], topics.shape[1])
                put(&line, b'},"source":')
                put_piece(&line, source)
                put_piece(&line, last)
                out.used = line.next - out.data
        return (<char *>out.data)[:out.used] if n_rows else b""
    finally:
        free(out.data)
