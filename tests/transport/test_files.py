import gzip
import threading
from contextlib import closing

import pytest

from streamer.errors import StreamerError
from streamer.transport.files import FileSink, FileSource
from streamer.transport.lines import BATCH_RECORDS

CONTENT = b"".join(b'{"id": %d}\n' % number for number in range(2 * BATCH_RECORDS + 5))


@pytest.fixture(params=["data.jsonl", "data.jsonl.gz"])
def path(request, tmp_path):
    return tmp_path / request.param


def put(path, content):
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def get(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def read(path, position=None):
    with closing(FileSource(path, None, threading.Event())) as source:
        source.start(position)
        return list(iter(source.read, None)), source


def write(path, position, lines, rewind=False):
    with closing(FileSink(path)) as sink:
        sink.start(position, rewind)
        for line in lines:
            sink.write(line)
        return sink.flush()


def test_a_resumed_file_gives_the_same_batches(path):
    put(path, CONTENT)
    whole, _ = read(path)
    rest, source = read(path, whole[0].position)
    assert len(whole) == 3 and rest == whole[1:] and source.repeats


def test_a_file_that_has_grown_is_read_on(path):
    put(path, CONTENT)
    whole, _ = read(path)
    put(path, CONTENT + b"more\n")
    rest, source = read(path, whole[-1].position)
    assert rest[0].payloads == [b"more\n"] and source.resumed and not source.repeats


def test_a_finished_file_that_was_replaced_is_a_new_input(path, caplog):
    put(path, CONTENT)
    whole, _ = read(path)
    put(path, CONTENT.replace(b"3000", b"9999"))
    again, source = read(path, whole[-1].position)
    assert again[0].payloads == whole[0].payloads and not source.resumed
    assert "was replaced" in caplog.text


def test_a_half_read_file_that_was_replaced_is_refused(path):
    put(path, CONTENT)
    whole, _ = read(path)
    put(path, CONTENT.replace(b"1000", b"9999"))
    with pytest.raises(StreamerError, match="replaced after 2,048 of its lines"):
        read(path, whole[0].position)


@pytest.mark.parametrize("content", [gzip.compress(CONTENT)[:-20], CONTENT], ids=["cut", "plain"])
def test_a_bad_gzip_file_is_named(tmp_path, content):
    (tmp_path / "bad.gz").write_bytes(content)
    with pytest.raises(StreamerError, match=r"cannot read .*bad\.gz"):
        read(tmp_path / "bad.gz")


def test_rewinding_takes_back_only_what_followed_the_position(path):
    position = write(path, None, [b"a\n"])
    write(path, position, [b"b\n"])
    write(path, position, [b"c\n"], rewind=True)
    assert get(path) == b"a\nc\n"


def test_without_rewinding_only_a_half_written_line_goes(path):
    position = write(path, None, [b"a\n"])
    write(path, position, [b"b\n", b"b" * 100_000 + b"\n", b"unfinished\n"])
    path.write_bytes(path.read_bytes()[:-4])
    write(path, position, [b"c\n"])
    assert get(path) == b"a\nb\n" + b"b" * 100_000 + b"\nc\n"


@pytest.mark.parametrize("known", [False, True])
def test_a_file_written_by_someone_else_is_left_alone(path, known):
    position = write(path, None, [b"ours\n"]) if known else None
    put(path, b"theirs, and longer\n")
    with pytest.raises(StreamerError, match="did not write"):
        write(path, position, [b"a\n"], rewind=True)
    assert get(path) == b"theirs, and longer\n"


def test_an_output_that_was_rotated_away_starts_afresh(path, caplog):
    position = write(path, None, [b"a\n"])
    path.unlink()
    write(path, position, [b"b\n"], rewind=True)
    assert get(path) == b"b\n" and "starting it afresh" in caplog.text


def test_two_writers_cannot_share_a_file(path):
    with closing(FileSink(path)) as first:
        first.start(None, False)
        with pytest.raises(StreamerError, match="in use"):
            write(path, None, [])
