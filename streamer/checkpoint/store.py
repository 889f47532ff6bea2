"""The state directory. Journal N holds what happened after checkpoint N's snapshot."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from streamer.checkpoint import format, journal
from streamer.disk import attempting, lock, replacing, sync_directory, write_all
from streamer.errors import StreamerError
from streamer.model.model import Model
from streamer.options import ModelOptions
from streamer.state import State
from streamer.transport.interface import Position

log = logging.getLogger(__name__)

CHECKPOINTS_KEPT = 2
STREAMS_REMEMBERED = 1000  # inputs, and as many destinations


class Manifest(Struct, frozen=True, kw_only=True):
    """All that a checkpoint holds besides the model."""

    options: ModelOptions
    fields: dict[str, Any]  # how records were decoded
    input: str  # the name of the input being read
    destinations: list[str] = []  # the names of those for predictions, events and rejects
    time: float = 0.0
    inputs: dict[str, Position] = {}  # by name, the latest last
    outputs: dict[str, Position] = {}
    declared: list[str] = []  # labels from taxonomy files, which curation may since have changed
    unpublished: list[dict[str, Any]] = []  # events
    waiting: list[journal.Entry] = []  # late labels for records that are yet to be read again


@dataclass(frozen=True)
class Stored:
    manifest: Manifest
    model: State
    size_bytes: int
    entries: list[journal.Entry]  # what happened afterwards
    interrupted: bool  # the last run went on past this checkpoint
    damage: dict[Path, str]  # newer checkpoints that cannot be read, and why


class Store:
    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Create the directory if need be, and keep every other daemon out."""
        with attempting(f"use {self.directory} as the state directory"):
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds users' text
            sync_directory(self.directory.parent)
            file = (self.directory / "lock").open("ab")
        with file:
            lock(file, f"the state directory {self.directory}")
            yield

    def load(self, *, repair: bool = False) -> Stored | None:
        """The newest sound checkpoint; None for a new state. Only the owner may `repair`."""
        damage: dict[Path, str] = {}
        with attempting(f"read the state in {self.directory}"):
            for number, path in reversed(self._files("checkpoint").items()):
                try:
                    manifest, model, size = _read_checkpoint(path)
                except format.Damaged as error:
                    damage[path] = f"the checkpoint {path} is damaged: {error}"
                    continue
                journals = [file for n, file in self._files("journal").items() if n >= number]
                entries = [e for file in journals for e in journal.read(file, repair=repair)]
                return Stored(manifest, model, size, entries, bool(journals or damage), damage)
            if damage:
                raise StreamerError(f"{'; '.join(damage.values())}; and there is no other")
            # Only the very first checkpoint can be missing after a crash, with its empty journal.
            if any(n > 1 or file.stat().st_size for n, file in self._files("journal").items()):
                raise StreamerError(f"{self.directory} has a journal but has lost its checkpoints")
        return None

    def keeps(self, path: Path) -> bool:
        """Whether this resolved path is one that the store may write or remove."""
        ours = re.fullmatch(r"lock|checkpoint\.(tmp|damaged)|(checkpoint|journal)-\d+", path.name)
        return bool(ours) and path.parent == self.directory.resolve()

    def latest_number(self) -> int:
        """0 for a new state."""
        checkpoints = self._files("checkpoint")
        return max([*checkpoints, *self._files("journal")]) if checkpoints else 0

    def open_journal(self, number: int) -> journal.Journal:
        return journal.Journal(self._path("journal", number))

    def save(self, number: int, manifest: Manifest, model: format.Frame) -> int:
        """Write a checkpoint atomically, and return its size."""
        with (
            attempting(f"save a checkpoint in {self.directory} (the last one is kept)"),
            replacing(self._path("checkpoint", number), self.directory / "checkpoint.tmp") as file,
        ):
            write_all(file, format.encode(msgspec.to_builtins(manifest)))
            for piece in model.pieces():
                write_all(file, piece)
            return file.tell()

    def prune(self) -> None:
        with attempting(f"remove old checkpoints from {self.directory}"):
            oldest_kept = list(self._files("checkpoint"))[-CHECKPOINTS_KEPT:][0]
            for kind in ("checkpoint", "journal"):
                for number, path in self._files(kind).items():
                    if number < oldest_kept:
                        path.unlink()

    def set_aside(self, checkpoint: Path) -> None:
        with attempting(f"set {checkpoint} aside"):
            checkpoint.replace(self.directory / "checkpoint.damaged")

    def _path(self, kind: str, number: int) -> Path:
        return self.directory / f"{kind}-{number:08}"

    def _files(self, kind: str) -> dict[int, Path]:
        """By number, oldest first."""
        matches = (re.fullmatch(rf"{kind}-(\d+)", name) for name in os.listdir(self.directory))
        return {n: self._path(kind, n) for n in sorted(int(m[1]) for m in matches if m)}


def load_model(directory: str | Path) -> Model:
    """The stored model with its latest tree. Changes nothing, so a daemon may be running."""
    stored = Store(directory).load()
    if stored is None:
        raise StreamerError(f"{directory} holds no checkpoint")
    for cause in stored.damage.values():
        log.warning("%s; using the one before it", cause)
    model = Model(stored.manifest.options)
    model.restore(stored.model)
    adopt_latest(model, stored.entries)
    return model


def adopt_latest(model: Model, entries: list[journal.Entry]) -> None:
    if structures := [entry.structure for entry in entries if entry.structure is not None]:
        model.adopt(structures[-1])


def remember(known: dict[str, Position], latest: dict[str, Position]) -> dict[str, Position]:
    older = [(name, position) for name, position in known.items() if name not in latest]
    return dict([*older, *latest.items()][-STREAMS_REMEMBERED:])


def _read_checkpoint(path: Path) -> tuple[Manifest, State, int]:
    with path.open("rb") as file:
        manifest, model = msgspec.convert(format.read(file), Manifest), format.read(file)
        if file.read(1):
            raise format.Damaged("it goes on past its end")
        return manifest, model, file.tell()
