"""The model's stage: takes batches and requests in turn, and says what must be made durable."""

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from streamer.checkpoint.format import Frame
from streamer.checkpoint.journal import Entry, SentLabel
from streamer.checkpoint.store import Manifest, adopt_latest
from streamer.classes.commands import Command
from streamer.daemon.delivery import Delivery, Snapshot
from streamer.daemon.handle import Unavailable
from streamer.daemon.reader import Decoded
from streamer.daemon.recovery import Beginning
from streamer.daemon.status import Event, Status, Tally
from streamer.daemon.turns import Turns
from streamer.model.model import Model, Outcome
from streamer.records.decode import Decoder
from streamer.records.records import LateLabel, Records
from streamer.state import State
from streamer.transport.interface import Position, Source

T = TypeVar("T")

PATIENCE_SECONDS = 10  # of a request
MAX_JOURNAL_BYTES = 64 * 2**20  # past this, a checkpoint comes early
STARTING, REPLAYING, STOPPING = "starting", "replaying the input after a crash", "stopping"


class Daemon:
    """Its first four public methods are the Handle. The rest belong to the thread that runs it."""

    _manifest: Manifest
    _position: Position  # how far the model has got

    def __init__(
        self, model: Model, decoder: Decoder, source: Source, delivery: Delivery, tally: Tally
    ) -> None:
        self.decoder = decoder
        self._model, self._source, self._delivery, self._tally = model, source, delivery, tally
        self._turns = Turns()
        self._phase: str | None = STARTING  # None while it takes changes
        self._replay: deque[Entry] = deque()
        self._waiting: deque[Entry] = deque()
        self._unsaved = False
        self._journal_bytes = 0
        self._checkpoint_due = 0.0

    def status(self) -> Status:
        unready = self._source.trouble or self._delivery.trouble() or self._phase
        return self._tally.status(unready, self._source.lag(), self._phase in (STARTING, REPLAYING))

    def call(self, function: Callable[[Model], T]) -> T:
        with self._turns.take(PATIENCE_SECONDS):
            return function(self._model)

    def curate(self, command: Command) -> list[Event]:
        with self._changing():
            events = self._model.curate(command)
            entry = self._entry(events, self._model.structure(), command=command)
            durable = self._delivery.change(entry, events)
        self._await(durable.done)
        durable.result()
        return events

    def label(self, payloads: list[bytes]) -> list[str | None]:
        records = self.decoder.decode(payloads, ["api"] * len(payloads))
        causes: list[str | None] = ["not a late label"] * len(payloads)
        for position, cause in records.rejects:
            causes[position] = cause
        late = records.late_labels
        if not late:
            return causes
        labels = [SentLabel(one.id, one.label, one.source_of_record) for one in late]
        with self._changing():
            version = self._model.tree.version
            outcome = self._learn_labels(labels)
            structure = self._structure_if_changed(version, outcome.events)
            entry = self._entry(outcome.events, structure, labels=labels)
            durable = self._delivery.change(entry, outcome.events)
            records_read = self._tally.records_read
            if not self._source.rereads:
                self._checkpoint_due = 0  # after a crash, only a checkpoint would hold the records
        self._await(durable.done)
        durable.result()
        if not self._source.rereads:
            self._await(lambda: self._tally.records_saved >= records_read)
        refused = dict(outcome.rejects)
        for index, one in enumerate(late):
            causes[one.position] = refused.get(index)
        return causes

    def start(self, beginning: Beginning) -> None:
        manifest = self._manifest = beginning.manifest
        self._position = manifest.inputs[manifest.input]
        self._tally.offsets = self._position.offsets
        self._waiting.extend(manifest.waiting)
        with self._turns.take():
            if beginning.exact:
                self._replay.extend(beginning.entries)
                self._delivery.reopen_journal()
            else:
                adopt_latest(self._model, beginning.entries)
                self._model.declare(beginning.new_labels)
                self._checkpoint()
                self._delivery.finish()  # the outputs are claimed before anything is put in them
            self._delivery.change(None, manifest.unpublished)
            self._manifest = msgspec.structs.replace(manifest, unpublished=[])
            self._unsaved = bool(manifest.unpublished)
            self._checkpoint_due = time.monotonic() + self._tally.checkpoint_seconds
            self._catch_up()

    def process(self, decoded: Decoded) -> Outcome | None:
        """None if the batch was empty."""
        messages, outcome = decoded.messages, None
        self._delivery.keep_pace()
        with self._turns.take():
            self._unsaved |= messages.position != self._position
            self._position = messages.position
            if messages.payloads or messages.oversized:
                outcome = self._predict_and_learn(decoded)
            self._tally.offsets = self._position.offsets
            self._catch_up()
            due = time.monotonic() >= self._checkpoint_due
            if due and self._unsaved and not self._replay and not self._delivery.saving:
                self._checkpoint()
        return outcome

    def stop(self, *, save: bool) -> None:
        """Take no more changes. Part-way through a replay, the journal is the better record."""
        with self._turns.take():
            self._phase = STOPPING
            if save and not self._replay:
                self._checkpoint(last=True)
            self._delivery.finish()

    def abandon(self) -> None:
        """After a failure: take no more changes, and leave the last checkpoint to stand."""
        with self._turns.take():
            self._phase = STOPPING

    def _predict_and_learn(self, decoded: Decoded) -> Outcome:
        records, version = decoded.records, self._model.tree.version
        with self._tally.timing("model"):
            outcome = self._learn(records)
        structure = self._structure_if_changed(version, outcome.events)
        entry = None if structure is None else self._entry(outcome.events, structure)
        self._delivery.batch(decoded, outcome, entry)
        self._tally.records_read += len(decoded.messages.payloads)
        refused = dict(outcome.rejects)
        self._tally.counts.late_labels += sum(
            x.position not in refused for x in records.late_labels
        )
        return outcome

    def _learn(self, records: Records) -> Outcome:
        return self._model.process(records)

    def _catch_up(self) -> None:
        """Redo what came through the API before a crash, at the place where it came."""
        while self._waiting and self._position.covers(self._waiting[0].position):
            version = self._model.tree.version
            events = self._learn_labels(self._waiting.popleft().labels).events
            structure = self._structure_if_changed(version, events)
            self._delivery.change(self._entry(events, structure) if structure else None, events)
        while self._replay and self._position.covers(self._replay[0].position):
            entry = self._replay.popleft()
            if entry.command is not None:
                self._delivery.change(None, self._model.curate(entry.command))
                self._unsaved = True
            elif entry.labels:
                self._delivery.change(None, self._learn_labels(entry.labels).events)
        self._phase = REPLAYING if self._replay else None

    def _learn_labels(self, labels: list[SentLabel]) -> Outcome:
        late = [LateLabel(one.id, one.label, one.source, at) for at, one in enumerate(labels)]
        self._unsaved = True
        self._tally.records_read += len(late)
        records = dataclasses.replace(self.decoder.decode([], []), late_labels=late)
        outcome = self._learn(records)
        self._tally.counts.late_labels += len(late) - len(outcome.rejects)
        return outcome

    def _structure_if_changed(self, version: int, events: list[Event]) -> State | None:
        return self._model.structure() if events or self._model.tree.version != version else None

    def _entry(self, events: list[Event], structure: State | None, **cause: Any) -> bytes | None:
        """None during a replay, when the journal already holds it."""
        if self._replay:
            return None
        entry = Entry(self._position, events, structure, **cause).encode()
        self._unsaved = True
        self._journal_bytes += len(entry)
        if self._journal_bytes > MAX_JOURNAL_BYTES:
            self._checkpoint_due = 0
        return entry

    def _manifest_now(self) -> Manifest:
        return msgspec.structs.replace(
            self._manifest,
            inputs=self._manifest.inputs | {self._manifest.input: self._position},
            waiting=list(self._waiting),
        )

    def _checkpoint(self, *, last: bool = False) -> None:
        manifest = self._manifest_now()
        with self._tally.timing("snapshot"):
            # Nothing changes the model after the last one, so that needs no copy.
            model = Frame.of(self._model.state(), copy=not last)
        self._delivery.checkpoint(Snapshot(manifest, model, self._tally.records_read, last))
        self._unsaved, self._journal_bytes = False, 0
        self._checkpoint_due = time.monotonic() + self._tally.checkpoint_seconds

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._turns.take(PATIENCE_SECONDS):
            if reason := self._phase or self._delivery.trouble():
                raise Unavailable(f"nothing was changed, as the daemon is not ready: {reason}")
            yield

    def _await(self, is_durable: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_durable():
            if time.monotonic() > deadline:
                raise Unavailable("the change was made, but is not yet safe from a crash")
            time.sleep(0.002)
