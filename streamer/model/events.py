"""Makes events of findings: gives each a time, and an id that a replay gives again."""

import hashlib
from datetime import UTC, datetime
from typing import Any

from streamer.records.records import Records
from streamer.state import Stateful

Event = dict[str, Any]

IDENTIFYING = ("type", "class_id", "label")


def iso_time(seconds: float) -> str:
    stamp = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    return stamp.replace("+00:00", "Z")


class Stamper(Stateful):
    """An id is a digest of the stream so far and of what happened.

    It holds no count of events: a replay under a later tree skips the births that are already in
    the tree, and must still give the other events their old ids.
    """

    saved = ("word_sum", "last_id")

    def __init__(self) -> None:
        self.word_sum = 0  # of the hashes of every word read, modulo 2^64
        self.last_id = ""

    def read(self, records: Records) -> None:
        self.word_sum = (self.word_sum + int(records.terms.hashes.sum())) % 2**64
        self.last_id = records.ids[-1]

    def stamp(self, findings: list[Event], moment: tuple[int, ...], now: float) -> list[Event]:
        """No two calls may have the same `moment`, unless one replays the other."""
        events: list[Event] = []
        said: list[list[Any]] = []
        for finding in findings:
            gist = [str(finding.get(name)) for name in IDENTIFYING]
            key = ascii((self.word_sum, self.last_id, moment, gist, said.count(gist)))
            said.append(gist)
            event_id = hashlib.blake2b(key.encode(), digest_size=16).hexdigest()
            head = {"type": finding["type"], "event_id": event_id, "time": iso_time(now)}
            events.append(head | finding)
        return events
