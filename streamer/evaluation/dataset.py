"""A file's labelled records, decoded once so that they can be replayed in any order."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from threading import Event
from typing import Any

import msgspec
import numpy as np

from streamer.classes.tree import Tree
from streamer.errors import StreamerError
from streamer.kernels import sparse
from streamer.options import ModelOptions
from streamer.records.decode import Decoder
from streamer.records.fields import FieldNames
from streamer.records.records import Records
from streamer.records.terms import Terms
from streamer.transport.catalogue import KAFKA, make_source
from streamer.transport.kafka.options import KafkaOptions

MOST_LINES = 500_000  # reading stops at the first batch that passes either
MOST_BYTES = 2**29


class _Split(msgspec.Struct):
    split: Any = None


@dataclass(frozen=True)
class Dataset:
    """Record i has `labels[i]`, and is row `rows[i]` of `decoded`."""

    decoded: Records
    rows: list[int]
    labels: list[str]
    training: list[bool]  # its `split` field says "train"
    noise: str | None  # the label of records that belong to no class
    notes: list[str]  # what was left out

    def __len__(self) -> int:
        return len(self.rows)

    def batch(self, numbers: Sequence[int], labelled: Sequence[bool], first: int) -> Records:
        """These records as the stream's `first` and following, with their positions for ids."""
        rows = [self.rows[number] for number in numbers]
        whole = self.decoded.terms
        indptr, entries = sparse.take_rows(whole.indptr, np.array(rows, np.intp))
        columns = whole.hashes[entries], whole.counts[entries], whole.starts[entries]
        ids = list(map(str, range(first, first + len(rows))))
        return Records(
            ids=ids,
            sources=ids,
            labels=[
                self.labels[n] if on else None for n, on in zip(numbers, labelled, strict=True)
            ],
            excerpts=[self.decoded.excerpts[row] for row in rows],
            positions=list(range(len(rows))),
            terms=Terms(indptr, *columns, whole.letters),
        )


def read(address: str, fields: FieldNames, options: ModelOptions, noise: str | None) -> Dataset:
    payloads, sources, notes = _lines(address)
    decoded = Decoder(fields, options.keep_text).decode(payloads, sources)
    given = _with_late_labels(decoded)
    rows = [row for row, label in enumerate(given) if label is not None]
    if decoded.rejects:
        position, cause = decoded.rejects[0]
        count = len(decoded.rejects)
        notes.append(f"Bad records left out: {count:,}. The first is {sources[position]}: {cause}.")
    if len(rows) < len(decoded):
        notes.append(f"Records left out for want of a label: {len(decoded) - len(rows):,}.")

    tree = Tree(options.max_classes)  # it gives each label the spelling that the model will use
    labels = [tree.label(tree.ensure(label)) for label in filter(None, given)]
    if len(set(labels)) < 2:
        raise StreamerError(" ".join([f"{address} needs records of two or more labels.", *notes]))
    if noise is not None:
        if (noise_id := tree.find(noise)) is None:
            raise StreamerError(f"no record of {address} has the noise label {noise}")
        noise = tree.label(noise_id)
    training = [_is_training(payloads[decoded.positions[row]]) for row in rows]
    return Dataset(decoded, rows, labels, training, noise, notes)


def _lines(address: str) -> tuple[list[bytes], list[str], list[str]]:
    if address.startswith(KAFKA):
        raise StreamerError("evaluate replays a file: export the topic as JSON Lines first")
    payloads: list[bytes] = []
    sources: list[str] = []
    notes = []
    size = oversized = 0
    with closing(make_source(address, KafkaOptions(), Event())) as source:
        source.start(None)
        while (messages := source.read()) is not None:
            if messages.payloads and (len(payloads) >= MOST_LINES or size >= MOST_BYTES):
                notes.append(f"Only the first {len(payloads):,} lines were read.")
                break
            payloads += messages.payloads
            sources += messages.sources
            size += sum(map(len, messages.payloads))
            for line in messages.oversized:
                oversized += 1
                line.content.close()
    if oversized:
        notes.append(f"Over-long lines left out: {oversized:,}.")
    return payloads, sources, notes


def _with_late_labels(decoded: Records) -> list[str | None]:
    labels = list(decoded.labels)
    rows: dict[str, int] = {}
    row = 0
    for late in decoded.late_labels:
        while row < len(decoded) and decoded.positions[row] < late.position:
            rows[decoded.ids[row]] = row
            row += 1
        if late.id in rows:
            labels[rows[late.id]] = late.label
    return labels


def _is_training(payload: bytes) -> bool:
    try:
        return msgspec.json.decode(payload, type=_Split).split == "train"
    except (msgspec.DecodeError, UnicodeDecodeError):  # the decoder is more forgiving than this
        return False
