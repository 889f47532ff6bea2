"""What each route of the HTTP API does. docs/console.md is its reference."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from streamer.classes.commands import Command
from streamer.daemon.handle import Handle
from streamer.daemon.status import Event, RecentReject
from streamer.errors import StreamerError
from streamer.model.view import ClassDetail, Explanation
from streamer.monitoring.reading import Reading
from streamer.records.encode import encode_predictions
from streamer.records.records import Records

T = TypeVar("T")

MAX_RECORDS = 1000  # in one request; the stream waits while the model answers it
MAX_LIST_ITEMS = 20  # of a list within an event; the events destination has all of it
CACHED_CLASSES = 32


class Api:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._topics = Reading(handle, lambda model: model.view().topics)
        self._forget_readings()

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "status", self.status),
            ("GET", "view", self.view),
            ("GET", "classes", lambda: self._view.get().classes),
            ("GET", "classes/<class_id:re:[0-9]{1,9}>", self.detail),
            ("GET", "topics", self._topics.get),
            ("GET", "events", self.events),
            ("GET", "rejects", self.rejects),
            ("POST", "curate", self.curate),
            ("POST", "classify", self.classify),
            ("POST", "explain", self.explain),
            ("POST", "labels", self.label),
        ]

    def status(self) -> dict[str, Any]:
        status = self._handle.status()
        return {
            "time": time.time(),
            "role": status.role,
            "started": status.started,
            "unready": status.unready,
            "counts": status.counts,
            "lag": status.lag,
            "checkpoint_time": status.checkpoint_time,
            "fields": self._handle.decoder.fields,
            "excerpt_characters": self._handle.decoder.excerpt_length,
        }

    def view(self) -> dict[str, Any]:
        parts = msgspec.structs.asdict(self._view.get())
        del parts["topics"]  # they cost far more than the rest, so they have their own route
        return parts

    def detail(self, class_id: str) -> ClassDetail:
        return self._detail(int(class_id)).get()

    def events(self) -> list[Event]:
        return [_abridged(event) for event in reversed(self._handle.status().recent_events)]

    def rejects(self) -> list[RecentReject]:
        return self._handle.status().recent_rejects[::-1]

    def curate(self, body: bytes) -> dict[str, list[Event]]:
        events = self._handle.curate(_parsed(body, Command))
        self._forget_readings()
        return {"events": events}

    def classify(self, body: bytes) -> Any:
        records = self._records(body)
        predictions = self._handle.call(lambda model: model.predict(records))
        lines = encode_predictions(records, predictions).splitlines()
        return _shaped_like(body, [msgspec.Raw(line) for line in lines])

    def explain(self, body: bytes) -> Explanation:
        if _is_array(body):
            raise StreamerError("explain takes one record, not an array")
        records = self._records(body)
        return self._handle.call(lambda model: model.explain(records))[0]

    def label(self, body: bytes) -> Any:
        causes = self._handle.label(_payloads(body))
        if not _is_array(body) and causes[0] is not None:
            raise StreamerError(causes[0])
        return _shaped_like(body, [{"learned": cause is None, "error": cause} for cause in causes])

    def _records(self, body: bytes) -> Records:
        payloads = _payloads(body)
        records = self._handle.decoder.decode(payloads, [f"api:{i}" for i in range(len(payloads))])
        faults = [(late.position, "it has a label but no content") for late in records.late_labels]
        if faults := faults + list(records.rejects):
            position, cause = min(faults)
            raise StreamerError(f"record {position}: {cause}" if _is_array(body) else cause)
        return records

    def _forget_readings(self) -> None:
        """Whoever changed the tree must see the change in the very next answer."""
        self._view = Reading(self._handle, lambda model: model.view(topics=False))
        self._detail = lru_cache(CACHED_CLASSES)(self._detail_reading)

    def _detail_reading(self, class_id: int) -> Reading[ClassDetail]:
        return Reading(self._handle, lambda model: model.detail(class_id))


def _parsed(body: bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StreamerError(f"the request's body is not valid: {error}") from None


def _is_array(body: bytes) -> bool:
    return body.lstrip().startswith(b"[")


def _payloads(body: bytes) -> list[bytes]:
    """The records of a body that is one JSON object, or an array of them."""
    items = _parsed(body, list[msgspec.Raw]) if _is_array(body) else [_parsed(body, msgspec.Raw)]
    if not 1 <= len(items) <= MAX_RECORDS:
        raise StreamerError(f"send 1 to {MAX_RECORDS:,} records in a request, not {len(items):,}")
    return [bytes(item) for item in items]


def _shaped_like(body: bytes, answers: list[T]) -> list[T] | T:
    return answers if _is_array(body) else answers[0]


def _abridged(event: Event) -> Event:
    return {k: v[:MAX_LIST_ITEMS] if isinstance(v, list) else v for k, v in event.items()}
