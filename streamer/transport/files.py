"""Regular files, plain or gzipped. They can be resumed, which makes delivery exactly once."""

import gzip
import logging
import os
import threading
import zlib
from pathlib import Path
from typing import IO

from streamer.disk import attempting, lock, sync_directory, write_all
from streamer.errors import StreamerError
from streamer.transport.interface import Keys, Messages, Position, Sink, Source, Stopped
from streamer.transport.lines import CHUNK_BYTES, Lines

log = logging.getLogger(__name__)

MARK_BYTES = 4096  # how much of a file is summed to recognise it
EMPTY_GZIP = gzip.compress(b"", 1, mtime=0)
GZIP_WINDOW = 31  # zlib's code for a gzip header and trailer


class FileSource(Source):
    def __init__(self, path: Path, spool_directory: Path | None, stop: threading.Event) -> None:
        self.name = str(path.resolve())
        self._path, self._stop = path, stop
        self._label = os.fsencode(path.name).decode(errors="replace")
        self._spool_directory = spool_directory
        self._lines = Lines(self._label, spool_directory)
        with attempting(f"read {path}"):
            self._file = path.open("rb")
        self._content = gzip.GzipFile(fileobj=self._file) if path.suffix == ".gz" else self._file
        self._found = os.fstat(self._file.fileno())
        self._head = self._head_mark(self._found.st_size)

    def start(self, position: Position | None) -> Position:
        if position is not None:
            self.resumed = self._skip_to(position)
            self.repeats = self.resumed and position.marks["version"] == self._version()
            if self.repeats:
                if position.marks["extent"] == "whole":
                    log.warning("%s has already been read to its end by this state", self._path)
                return position
            if not self.resumed:
                self._begin_again(position)
        return self._position()

    def read(self) -> Messages | None:
        if self._lines.ended or self._stop.is_set():
            return None
        payloads, sources, oversized = self._lines.take(self._fetch)
        return Messages(payloads, sources, self._position(), oversized=oversized)

    def progress(self) -> float:
        done = os.lseek(self._file.fileno(), 0, os.SEEK_CUR)
        return min(1.0, done / max(1, self._found.st_size))

    def close(self) -> None:
        self._file.close()

    def _fetch(self, size: int = CHUNK_BYTES) -> bytes:
        try:
            with attempting(f"read {self._path}"):
                return self._content.read(size)
        except (EOFError, zlib.error) as error:
            raise StreamerError(f"cannot read {self._path}: {error}") from error

    def _skip_to(self, position: Position) -> bool:
        """False if the file no longer begins with the bytes that were read from it."""
        offset = position.offsets["bytes"]
        if not offset:
            head = position.marks["head"]
            return self._head_mark(int(head.partition(":")[0])) == head
        while chunk := self._fetch(min(CHUNK_BYTES, offset - self._lines.offset)):
            if self._stop.is_set():
                raise Stopped(f"stopped while finding its place in {self._path}")
            self._lines.advance(chunk)
        self._lines.count = position.offsets["lines"]
        return (self._lines.offset, str(self._lines.checksum)) == (offset, position.marks["read"])

    def _begin_again(self, position: Position) -> None:
        if position.offsets["bytes"] and position.marks["extent"] != "whole":
            raise StreamerError(
                f"{self._path} was replaced after {position.offsets['lines']:,} of its lines had "
                "been read: put the old file back to finish it, or give the new one another name"
            )
        log.warning("%s was replaced since it was read: reading it as a new input", self._path)
        self._content.seek(0)
        self._lines = Lines(self._label, self._spool_directory)

    def _position(self) -> Position:
        marks = {
            "head": self._head,
            "read": str(self._lines.checksum),
            "extent": "whole" if self._lines.ended else "part",
            "version": self._version(),
        }
        return Position({"bytes": self._lines.offset, "lines": self._lines.count}, marks)

    def _head_mark(self, size: int) -> str:
        head = os.pread(self._file.fileno(), min(size, MARK_BYTES), 0)
        return f"{len(head)}:{zlib.crc32(head)}"

    def _version(self) -> str:
        return f"{self._found.st_size}:{self._found.st_mtime_ns}"


class FileSink(Sink):
    """Only ever appends, or takes back what it wrote after the checkpoint."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.name = name or str(path.resolve())
        self._path = path
        self._gzipped = path.suffix == ".gz"
        self._file: IO[bytes] | None = None

    def start(self, position: Position | None, rewind: bool) -> None:
        with attempting(f"write to {self._path}"):
            self._file = self._path.open("a+b", buffering=0)
            lock(self._file, str(self._path))
            sync_directory(self._path.parent)
            if self._read(0, MARK_BYTES) in (b"", EMPTY_GZIP):
                if position is not None and position.offsets["bytes"] > self.size():
                    log.warning("%s was emptied or moved: starting it afresh", self._path)
                return
            if position is None or self._position(position.offsets["bytes"]) != position:
                raise StreamerError(
                    f"{self._path} holds data that this state did not write: "
                    "move it away, or name another file"
                )
            offset = position.offsets["bytes"]
            self._file.truncate(offset if rewind else self._end_of_whole_writes(offset))

    def write(self, lines: bytes, keys: Keys | None = None) -> None:
        assert self._file
        with attempting(f"write to {self._path}"):
            # Each write is a whole gzip member, so that the file can be cut back between any two.
            write_all(self._file, gzip.compress(lines, 1, mtime=0) if self._gzipped else lines)

    def flush(self) -> Position:
        assert self._file
        if self._gzipped and not self.size():
            self.write(b"")  # an empty file is not valid gzip
        with attempting(f"write to {self._path}"):
            os.fsync(self._file.fileno())
            return self._position(self.size())

    def size(self) -> int:
        assert self._file
        return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _read(self, start: int, stop: int) -> bytes:
        assert self._file
        return os.pread(self._file.fileno(), stop - start, start)

    def _position(self, offset: int) -> Position:
        tail = self._read(max(0, offset - MARK_BYTES), offset)
        return Position({"bytes": offset}, {"tail": f"{len(tail)}:{zlib.crc32(tail)}"})

    def _end_of_whole_writes(self, offset: int) -> int:
        """Where the file ends without the line or gzip member that a crash left half written."""
        end, size = offset, self.size()
        member = zlib.decompressobj(GZIP_WINDOW)
        while chunk := self._read(offset, min(size, offset + MARK_BYTES * 16)):
            start, offset = offset, offset + len(chunk)
            if not self._gzipped:
                end = start + chunk.rfind(b"\n") + 1 if b"\n" in chunk else end
                continue
            try:
                member.decompress(chunk)
            except zlib.error:
                break
            if member.eof:
                end = offset = offset - len(member.unused_data)
                member = zlib.decompressobj(GZIP_WINDOW)
        if end < size:
            log.warning("%s ended in a half-written line, which was removed", self._path)
        return end
