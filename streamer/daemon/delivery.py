"""The stage after the model: the journal, the outputs and checkpoints, in the promised order."""

import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from streamer.checkpoint.format import Frame
from streamer.checkpoint.journal import Journal
from streamer.checkpoint.store import Manifest, Store, remember
from streamer.daemon.reader import Decoded
from streamer.daemon.rejects import RejectWriter
from streamer.daemon.status import Event, Tally
from streamer.daemon.worker import Worker
from streamer.model.model import Outcome
from streamer.records.encode import encode_predictions
from streamer.transport.interface import Sink, Source

BATCHES_BEHIND = 3


class Sinks(NamedTuple):
    predictions: Sink
    events: Sink
    rejects: Sink


@dataclass(frozen=True)
class Snapshot:
    manifest: Manifest
    model: Frame
    records_read: int
    last: bool  # the run ends with it


class Delivery:
    """Its public methods queue work and return. One thread does that work in order."""

    def __init__(
        self, store: Store, source: Source, sinks: Sinks, tally: Tally, keep_text: bool
    ) -> None:
        self._store, self._source, self._sinks, self._tally = store, source, sinks, tally
        self._rejects = RejectWriter(sinks.rejects, tally, keep_text)
        self._writer, self._saver = Worker("writer"), Worker("checkpoint")
        self._unwritten: deque[Future[None]] = deque()
        self._number = store.latest_number()
        self._journal: Journal | None = None
        self.saving = False  # a snapshot is on its way to the disk

    def reopen_journal(self) -> None:
        """Go on from the stored checkpoint. A run begins with this or with a new checkpoint."""
        self._writer.submit(self._open_journal)

    def batch(self, decoded: Decoded, outcome: Outcome, entry: bytes | None) -> None:
        self._unwritten.append(self._writer.submit(self._write_batch, decoded, outcome, entry))

    def change(self, entry: bytes | None, events: list[Event]) -> Future[None]:
        """For what happens between batches. The future is done when the entry is durable."""
        durable = self._writer.submit(self._record, entry)
        self._writer.submit(self._publish, events)
        return durable

    def checkpoint(self, snapshot: Snapshot) -> Future[None]:
        """The future is done when the checkpoint is durable."""
        self.saving = True
        flushed = self._writer.submit(self._flush, snapshot)
        return self._saver.submit(self._commit, snapshot, flushed)

    def keep_pace(self) -> None:
        """Wait while the outputs are behind. Raises if writing or saving has failed."""
        while len(self._unwritten) >= BATCHES_BEHIND:
            self._unwritten.popleft().result()
        self._writer.check()
        self._saver.check()

    def trouble(self) -> str | None:
        return next(filter(None, (sink.trouble for sink in self._sinks)), None)

    def finish(self) -> None:
        """Wait for all the work so far."""
        self._writer.wait()
        self._saver.wait()

    def close(self) -> None:
        self._writer.close()
        self._saver.close()
        self._close_journal()

    def _write_batch(self, decoded: Decoded, outcome: Outcome, entry: bytes | None) -> None:
        """No prediction names a branch, and no event goes out, that a crash could forget."""
        messages, records = decoded.messages, decoded.records
        with self._tally.timing("write"):
            self._record(entry)
            self._rejects.write(messages, sorted(records.rejects + outcome.rejects))
            if len(records):
                keys = messages.keys and [messages.keys[at] for at in records.positions]
                self._sinks.predictions.write(
                    encode_predictions(records, outcome.predictions), keys
                )
            self._publish(outcome.events)
        counts = self._tally.counts
        counts.predicted += len(records)
        counts.labelled += len(records) - records.labels.count(None)

    def _commit(self, snapshot: Snapshot, flushed: Future[tuple[int, Manifest]]) -> None:
        """After a crash at any step, outputs may repeat, but the model learns no record twice."""
        with self._tally.timing("checkpoint"):
            # 1. Every output from before the snapshot is acknowledged.
            number, manifest = flushed.result()
            # 2. The model, the offsets and any unpublished events become durable as one.
            size = self._store.save(number, manifest, snapshot.model)
            # 3. The group's offsets follow, for tools that show lag. A restart does not use them.
            self._source.commit(manifest.inputs[manifest.input])
            # 4. Only now may anything older than the previous checkpoint go.
            self._store.prune()
        self._tally.saved(manifest.time, size, snapshot.records_read)
        self.saving = False

    def _flush(self, snapshot: Snapshot) -> tuple[int, Manifest]:
        """Close the books on all that came before the snapshot, and open the next journal."""
        positions = {sink.name: sink.flush() for sink in self._sinks}
        self._close_journal()
        self._number += 1
        if not snapshot.last:
            self._open_journal()
        outputs = remember(snapshot.manifest.outputs, positions)
        return self._number, msgspec.structs.replace(
            snapshot.manifest, outputs=outputs, time=time.time()
        )

    def _record(self, entry: bytes | None) -> None:
        if entry is not None:
            assert self._journal
            self._journal.append(entry)

    def _publish(self, events: list[Event]) -> None:
        if events:
            self._sinks.events.write(msgspec.json.Encoder().encode_lines(events))
            self._tally.counts.events += len(events)
            self._tally.recent_events.extend(events)

    def _open_journal(self) -> None:
        self._journal = self._store.open_journal(self._number)

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal = None
