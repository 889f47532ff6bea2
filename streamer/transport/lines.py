"""Cuts a stream of bytes into batches of lines, in bounded memory."""

import codecs
import io
import os
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from streamer.disk import attempting
from streamer.errors import StreamerError
from streamer.records.limits import MAX_RECORD_BYTES
from streamer.transport.interface import Oversized

BATCH_RECORDS = 2048
BATCH_BYTES = 8 * 2**20
CHUNK_BYTES = 2**20
HELD_LINE_BYTES = MAX_RECORD_BYTES + len(b"\r\n")  # a longer line goes to a temporary file
LONGEST_LINE_BYTES = 2**30  # an input that goes this far without a line break has no lines

# Gives up to CHUNK_BYTES; b"" at the end; None if nothing more has arrived yet.
Fetch = Callable[[], bytes | None]


class Lines:
    """Where a batch ends depends on the lines alone, never on how `fetch` happens to cut them."""

    def __init__(self, name: str, spool_directory: Path | None) -> None:
        self.count = self.offset = self.checksum = 0  # of all that has been handed out
        self.ended = False
        self._name = name
        self._spool_directory = spool_directory
        self._block = b""  # whole lines
        self._cursor = io.BytesIO()
        self._partial = b""  # the beginning of the line after them
        self._spool: IO[bytes] | None = None

    def take(self, fetch: Fetch) -> tuple[list[bytes], list[str], list[Oversized]]:
        """The next lines that are not blank, their sources, and at most one over-long line."""
        payloads: list[bytes] = []
        numbers: list[int] = []
        oversized: list[Oversized] = []
        size = 0
        while True:
            start = self._cursor.tell()
            for line in self._cursor:
                self.count += 1
                if not line.isspace():
                    payloads.append(line)
                    numbers.append(self.count)
                    size += len(line)
                    if size >= BATCH_BYTES or len(payloads) == BATCH_RECORDS:
                        break
            self.advance(memoryview(self._block)[start : self._cursor.tell()])
            full = size >= BATCH_BYTES or len(payloads) == BATCH_RECORDS
            if full or self.ended or (chunk := fetch()) is None:
                break
            if long_line := self._refill(chunk):
                oversized.append(long_line)
                break
        return payloads, [f"{self._name}:{number}" for number in numbers], oversized

    def advance(self, content: bytes | memoryview) -> None:
        self.offset += len(content)
        self.checksum = zlib.crc32(content, self.checksum)

    def _refill(self, chunk: bytes) -> Oversized | None:
        self.ended = not chunk
        content = self._partial + chunk
        if not self.offset and content.startswith(codecs.BOM_UTF8):
            self.advance(codecs.BOM_UTF8)
            content = content.removeprefix(codecs.BOM_UTF8)
        first_end = content.find(b"\n") + 1
        long_line = None
        if self._spool or (first_end or len(content)) > HELD_LINE_BYTES:
            cut = first_end or len(content)
            long_line = self._set_aside(content[:cut], last=bool(first_end) or self.ended)
            content = content[cut:]
        end = len(content) if self.ended else content.rfind(b"\n") + 1
        self._block, self._partial = content[:end], content[end:]
        self._cursor = io.BytesIO(self._block)
        return long_line

    def _set_aside(self, piece: bytes, *, last: bool) -> Oversized | None:
        source = f"{self._name}:{self.count + 1}"
        self.advance(piece)
        with attempting(f"set aside the over-long line at {source}"):
            spool = self._spool or tempfile.TemporaryFile(dir=self._spool_directory)  # noqa: SIM115
            spool.write(piece.removesuffix(b"\n"))
            spool.flush()
        if spool.tell() > LONGEST_LINE_BYTES:
            raise StreamerError(f"{source} runs on for over 1 GiB: the input is not JSON Lines")
        self._spool = None if last else spool
        if not last:
            return None
        self.count += 1
        cause = f"the record has {spool.tell():,} bytes; the limit is {MAX_RECORD_BYTES:,}"
        return Oversized(source, cause, spool, os.pread(spool.fileno(), 8, 0))
