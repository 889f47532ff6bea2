import io
import zlib
from itertools import cycle
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from streamer.transport import lines

SMALL_LIMITS = {"BATCH_RECORDS": 4, "BATCH_BYTES": 40, "HELD_LINE_BYTES": 20}
contents = st.lists(
    st.sampled_from([b"\n", b"\r\n", b" ", b"record", b"x" * 30, b"a\n"]), max_size=40
).map(b"".join)


def batches(content, chunk_sizes):
    file, sizes, cutter = io.BytesIO(content), cycle(chunk_sizes), lines.Lines("in", None)
    found = []
    with patch.multiple(lines, **SMALL_LIMITS):
        while not cutter.ended:
            payloads, sources, oversized = cutter.take(lambda: file.read(next(sizes)))
            for record in oversized:
                with record.content as spool:
                    spool.seek(0)
                    payloads, sources = [*payloads, spool.read()], [*sources, record.source]
            found.append((payloads, sources, cutter.offset, cutter.checksum))
    return found


@given(contents, st.lists(st.integers(1, 20), min_size=1), st.booleans())
def test_batches_do_not_depend_on_how_the_bytes_arrive(content, chunk_sizes, marked):
    content = b"\xef\xbb\xbf" * marked + content
    assert batches(content, chunk_sizes) == batches(content, [20])


@given(contents)
def test_every_line_is_handed_out_once_under_its_number(content):
    found = batches(content, [7])
    given_out = {
        source: payload.removesuffix(b"\n")
        for payloads, sources, *_ in found
        for payload, source in zip(payloads, sources, strict=True)
        if payload.strip()
    }
    numbered = enumerate(content.split(b"\n"), 1)
    assert given_out == {f"in:{number}": line for number, line in numbered if line.strip()}
    assert all(checksum == zlib.crc32(content[:offset]) for *_, offset, checksum in found)
    assert found[-1][2] == len(content)


def test_a_batch_is_bounded_in_records_and_in_bytes():
    assert [len(batch[0]) for batch in batches(b"a\n" * 9, [20])] == [4, 4, 1]
    assert [len(batch[0]) for batch in batches((b"a" * 19 + b"\n") * 5, [20])] == [2, 2, 1]
