"""The learner's stage after the model. What a lost disk must not undo goes to Kafka first."""

from concurrent.futures import Future
from itertools import chain

import msgspec

from streamer.checkpoint import format
from streamer.checkpoint.format import Frame
from streamer.checkpoint.journal import Entry, SentLabel
from streamer.checkpoint.store import Manifest, Store
from streamer.cluster import parcels
from streamer.cluster.editions import Kind, Origin
from streamer.cluster.publisher import Content, Publisher
from streamer.cluster.transactions import Outgoing
from streamer.daemon.delivery import Delivery, Sinks
from streamer.daemon.reader import Decoded
from streamer.daemon.status import Event, Tally
from streamer.model.model import Outcome
from streamer.settings import Settings
from streamer.transport.interface import Keys, Position, Sink, Source

LABELS_PER_PARCEL = 50  # so that even the longest fit a message


class Nowhere(Sink):
    """Stands in for an output that the learner does not write through a sink."""

    name = ""

    def start(self, position: Position | None, rewind: bool) -> None:
        pass

    def write(self, lines: bytes, keys: Keys | None = None) -> None:
        pass

    def flush(self) -> Position:
        return Position()

    def close(self) -> None:
        pass


class LearnerDelivery(Delivery):
    """A change to the tree, its events and the API's labels are committed as one."""

    def __init__(
        self,
        store: Store,
        source: Source,
        sinks: Sinks,
        tally: Tally,
        keep_text: bool,
        *,
        publisher: Publisher,
        settings: Settings,
        events_topic: str,
        learner_topic: str,
    ) -> None:
        super().__init__(store, source, sinks, tally, keep_text)
        self._publisher, self._fields = publisher, settings.fields
        self._events_topic, self._learner_topic = events_topic, learner_topic

    def change(self, entry: bytes | None, events: list[Event]) -> Future[None]:
        return self._writer.submit(self._announce, entry, events)

    def tree(self, structure: Frame) -> Future[None]:
        """For branches that have only grown. That is not worth the journal's while."""
        return self._writer.submit(self._publisher.announce, structure.pieces)

    def weights(self, weights: Frame, origin: Origin) -> Future[Future[None]]:
        return self._writer.submit(self._hand_over, "weights", weights.pieces, origin)

    def state(self, manifest: Manifest, model: Frame, origin: Origin) -> Future[Future[None]]:
        """In the form of a checkpoint file."""
        opening = format.encode(msgspec.to_builtins(manifest))
        content = lambda: chain([opening], model.pieces())  # noqa: E731
        return self._writer.submit(self._hand_over, "state", content, origin)

    def keep_pace(self) -> None:
        super().keep_pace()
        self._publisher.check()

    def trouble(self) -> str | None:
        return self._publisher.trouble or super().trouble()

    def _hand_over(self, kind: Kind, content: Content, origin: Origin) -> Future[None]:
        """By now, every branch that it holds is committed."""
        self._sinks.rejects.flush()
        return self._publisher.publish(kind, content, origin)

    def _write_batch(self, decoded: Decoded, outcome: Outcome, entry: bytes | None) -> None:
        records, counts = decoded.records, self._tally.counts
        with self._tally.timing("write"):
            self._announce(entry, outcome.events)
            self._rejects.write(decoded.messages, sorted(records.rejects + outcome.rejects))
        counts.predicted += len(records)
        counts.labelled += len(records) - records.labels.count(None)

    def _announce(self, encoded: bytes | None, events: list[Event]) -> None:
        entry = msgspec.convert(format.decode(encoded), Entry) if encoded else Entry(Position())
        messages = [
            Outgoing(self._events_topic, None, None, msgspec.json.encode(e)) for e in events
        ]
        for start in range(0, len(entry.labels), LABELS_PER_PARCEL):
            messages.append(self._parcel(entry.labels[start : start + LABELS_PER_PARCEL]))
        if entry.structure is not None:
            self._publisher.announce(Frame.of(entry.structure).pieces, messages)
            # Without its events, which a restart would send again.
            self._record(Entry(entry.position, structure=entry.structure).encode())
        elif messages:
            self._publisher.announce(None, messages)
        self._publish(events)

    def _parcel(self, labels: list[SentLabel]) -> Outgoing:
        """For a later learner's replay. This one has learned them, and will pass over it."""
        fields = self._fields
        payloads = [
            msgspec.json.encode({fields.id: x.id, fields.label: x.label, fields.source: x.source})
            for x in labels
        ]
        parcel = parcels.Parcel(
            sources=["api"] * len(labels),
            payloads=[*payloads],
            keys=[None] * len(labels),
            author=self._publisher.author,
        )
        return Outgoing(self._learner_topic, 0, None, parcels.encode(parcel))
