"""Making files durable and exclusive, and putting their faults in plain words."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from streamer.errors import StreamerError


@contextmanager
def attempting(action: str) -> Iterator[None]:
    """Turns an OSError into "cannot <action>: <cause>"."""
    try:
        yield
    except OSError as error:
        raise StreamerError(f"cannot {action}: {error.strerror or error}") from error


def write_all(file: IO[bytes], content: bytes | memoryview) -> None:
    """For unbuffered files, whose `write` may take only a part."""
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


def sync_directory(path: Path) -> None:
    """Make the names in a directory survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path, draft: Path) -> Iterator[IO[bytes]]:
    """An unbuffered file that takes the place of `path` durably and whole, or not at all."""
    try:
        with draft.open("wb", buffering=0) as file:
            yield file
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_directory(path.parent)


def lock(file: IO[bytes], what: str) -> None:
    """Held until the file is closed or the process dies."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StreamerError(f"{what} is in use by another streamer") from None
