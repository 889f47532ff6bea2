"""What has happened since a checkpoint that a crash must not undo."""

import io
import logging
import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from streamer.checkpoint import format
from streamer.classes.commands import Command
from streamer.disk import attempting, sync_directory, write_all
from streamer.errors import StreamerError
from streamer.state import State
from streamer.transport.interface import Position

log = logging.getLogger(__name__)


class SentLabel(Struct):
    """A late label that came through the API, where no input will bring it again."""

    id: str
    label: str
    source: str | None


class Entry(Struct):
    position: Position  # of the input, when it happened
    events: list[dict[str, Any]] = []
    structure: State | None = None  # the model's, afterwards; None if it did not change
    command: Command | None = None
    labels: list[SentLabel] = []

    def encode(self) -> bytes:
        described = msgspec.to_builtins(msgspec.structs.replace(self, structure=None))
        return format.encode(described | {"structure": self.structure})


class Journal:
    """A file of entries, open for appending."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with attempting(f"write the journal {path}"):
            self._file = path.open("ab", buffering=0)
            sync_directory(path.parent)

    def append(self, encoded_entry: bytes) -> None:
        """The entry is durable when this returns."""
        with attempting(f"write the journal {self._path}"):
            write_all(self._file, encoded_entry)
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def read(path: Path, *, repair: bool) -> list[Entry]:
    """Every whole entry. `repair` removes a last one that a crash left half written."""
    content = path.read_bytes()
    file, entries = io.BytesIO(content), []
    while (start := file.tell()) < len(content):
        try:
            entries.append(msgspec.convert(format.read(file), Entry))
        except format.Damaged as error:
            if content.find(format.SIGNATURE, start + 1) >= 0:
                raise StreamerError(
                    f"the journal {path} is damaged: {error}. Restore it, or delete it to go on "
                    "without the branches and curation that it holds"
                ) from error
            if repair:
                log.warning("%s ended in an unfinished entry, which was removed", path)
                os.truncate(path, start)
            break
    return entries
