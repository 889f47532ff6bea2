"""A scorer's way to the learner: every label, and a sample of the records that have none."""

import time
from itertools import compress

import msgspec
import numpy as np

from streamer.cluster import parcels
from streamer.cluster.parcels import Parcel
from streamer.cluster.topics import MESSAGE_BYTES
from streamer.records.fields import FieldNames
from streamer.records.records import Records
from streamer.transport.interface import Messages
from streamer.transport.kafka.sink import KafkaSink

ENTRY_BYTES = 16  # of MessagePack around a record
# The rest is for the parcel's other fields.
RECORDS_BYTES = MESSAGE_BYTES * 7 // 8


class RecentSources:
    """Where the latest records came from, by id: at least `count` of them, and under twice that."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._newer: dict[str, str] = {}
        self._older: dict[str, str] = {}

    def add(self, ids: list[str], sources: list[str]) -> None:
        self._newer.update(zip(ids, sources, strict=True))
        if len(self._newer) >= self._count:
            self._older, self._newer = self._newer, {}

    def find(self, record_id: str) -> str | None:
        return self._newer.get(record_id) or self._older.get(record_id)


class Forwarder:
    def __init__(self, sink: KafkaSink, fields: FieldNames, remembered: int, keys: bool) -> None:
        """`keys` says whether the learner needs those of records, which it does to use as ids."""
        self._sink, self._fields, self._keys = sink, fields, keys
        self._recent = RecentSources(remembered)

    def forward(self, messages: Messages, records: Records, share: float) -> None:
        size, rows = len(messages.payloads), np.array(records.positions, np.intp)
        unlabelled = np.zeros(size, np.bool_)
        unlabelled[rows] = [label is None for label in records.labels]
        chosen = np.zeros(size, np.bool_)
        chosen[rows] = True
        if share < 1:
            chosen &= ~unlabelled | parcels.in_sample(messages.sources, share)
        chosen[[late.position for late in records.late_labels]] = True
        self._recent.add(records.ids, records.sources)
        taken = chosen.tolist()
        keys = messages.keys if self._keys and messages.keys else [None] * size
        whole = Parcel(
            sources=list(compress(messages.sources, taken)),
            payloads=list(compress(self._with_sources(messages.payloads, records), taken)),
            keys=list(compress(keys, taken)),
            sampled=unlabelled[chosen].tolist(),
            topic_id=messages.position.marks["topic_id"],
            reached=messages.position.offsets,
            unlabelled=int(unlabelled.sum()),
            share=share,
            time=time.time(),
        )
        self._send(_split(whole))

    def ask_for_weights(self, later_than: int) -> None:
        self._send([Parcel(waiting_on=later_than)])

    def _send(self, outgoing: list[Parcel]) -> None:
        self._sink.send(list(map(parcels.encode, outgoing)), [None] * len(outgoing))

    def _with_sources(self, payloads: list[bytes], records: Records) -> list[bytes]:
        """A late label that names no source is given its record's, if that passed through here."""
        fields, payloads = self._fields, payloads.copy()
        for late in records.late_labels:
            if not late.source_of_record and (source := self._recent.find(late.id)):
                label = {fields.id: late.id, fields.label: late.label, fields.source: source}
                payloads[late.position] = msgspec.json.encode(label)
        return payloads


def _split(whole: Parcel) -> list[Parcel]:
    """Into parcels that fit a message. Only the last says how far the scorer has got."""
    sizes = np.fromiter(map(len, whole.payloads), np.int64)  # type: ignore[arg-type]
    sizes += np.fromiter(map(len, whole.sources), np.int64) + ENTRY_BYTES
    if any(whole.keys):
        sizes += [len(key or b"") for key in whole.keys]
    for at in np.flatnonzero(sizes > RECORDS_BYTES).tolist():
        whole.payloads[at] = whole.keys[at] = None
        sizes[at] = len(whole.sources[at]) + ENTRY_BYTES
    ends, parts, start = np.cumsum(sizes), [], 0
    while True:
        stop = int(np.searchsorted(ends, RECORDS_BYTES + (start and ends[start - 1]), "right"))
        part = msgspec.structs.replace(
            whole,
            sources=whole.sources[start:stop],
            payloads=whole.payloads[start:stop],
            keys=whole.keys[start:stop],
            sampled=whole.sampled[start:stop],
        )
        parts.append(part)
        if stop == len(ends):
            return parts
        part.reached, part.unlabelled, start = {}, 0, stop
