"""Standard input and output, named pipes and devices. None of them can be resumed."""

import contextlib
import fcntl
import os
import select
import sys
import threading
import time
from pathlib import Path
from typing import IO

from streamer.disk import attempting, write_all
from streamer.transport.interface import Keys, Messages, Position, Sink, Source
from streamer.transport.lines import CHUNK_BYTES, Lines

IDLE_SECONDS = 0.1
LINGER_SECONDS = 0.01  # how long a batch stays open, so that a busy pipe fills it
STDIN, STDOUT = 0, 1


class PipeSource(Source):
    """`path` is None for standard input."""

    rereads = False

    def __init__(
        self, path: Path | None, spool_directory: Path | None, stop: threading.Event
    ) -> None:
        self.name = os.fsencode(path.name).decode(errors="replace") if path else "stdin"
        self._stop = stop
        self._lines = Lines(self.name, spool_directory)
        self._deadline: float | None = None
        with attempting(f"read {path or self.name}"):
            # Without O_NONBLOCK, opening a named pipe would wait for its writer.
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK) if path else os.dup(STDIN)
        if sys.platform == "linux":
            with contextlib.suppress(OSError):  # a terminal or a redirected file has no such size
                fcntl.fcntl(self._descriptor, fcntl.F_SETPIPE_SZ, CHUNK_BYTES)

    def start(self, position: Position | None) -> Position:
        # Numbering goes on from the last run, so that a line's source stays its own.
        self._lines.count = position.offsets["lines"] if position else 0
        return self._position()

    def read(self) -> Messages | None:
        if self._lines.ended:
            return None
        self._deadline = None
        payloads, sources, oversized = self._lines.take(self._fetch)
        return Messages(payloads, sources, self._position(), oversized=oversized)

    def close(self) -> None:
        os.close(self._descriptor)

    def _fetch(self) -> bytes | None:
        if self._stop.is_set():
            return b""  # what has left the pipe is handed out first, or it would be lost
        wait = IDLE_SECONDS if self._deadline is None else self._deadline - time.monotonic()
        if wait < 0 or not select.select([self._descriptor], [], [], wait)[0]:
            return None
        self._deadline = self._deadline or time.monotonic() + LINGER_SECONDS
        with attempting(f"read {self.name}"):
            return os.read(self._descriptor, CHUNK_BYTES)

    def _position(self) -> Position:
        return Position({"lines": self._lines.count})


class PipeSink(Sink):
    """`path` is None for standard output."""

    def __init__(self, path: Path | None) -> None:
        self.name = str(path or "stdout")
        self._path = path
        self._file: IO[bytes] | None = None

    def start(self, position: Position | None, rewind: bool) -> None:
        with attempting(f"write to {self.name}"):
            self._file = open(self._path or os.dup(STDOUT), "wb", buffering=0)  # noqa: SIM115

    def write(self, lines: bytes, keys: Keys | None = None) -> None:
        assert self._file
        with attempting(f"write to {self.name}"):
            write_all(self._file, lines)

    def flush(self) -> Position:
        return Position()

    def close(self) -> None:
        if self._file:
            self._file.close()
