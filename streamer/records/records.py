"""A decoded batch: the records with content, the late labels and the rejects."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from streamer.records import characters
from streamer.records.labels import Name, clean_label
from streamer.records.limits import MAX_EXCERPT_CHARACTERS, RecordError
from streamer.records.terms import Content, Terms, content_of, read_terms

# Text, counts by word, or what `content_of` made of such counts.
Features = str | Mapping[Any, Any] | bytes


class LateLabel(NamedTuple):
    id: str
    label: str
    source_of_record: str | None
    position: int


class Reject(NamedTuple):
    position: int
    cause: str


Placed = TypeVar("Placed", LateLabel, Reject)


@dataclass(frozen=True, slots=True)
class Records:
    """Row i of `terms` goes with item i of the first five lists. Positions index the payloads."""

    ids: list[str]
    sources: list[str]
    labels: list[str | None]
    excerpts: list[str]  # the start of each text; "" for counts, or where text is not kept
    positions: list[int]
    terms: Terms
    late_labels: list[LateLabel] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    def slice(self, start: int, stop: int) -> "Records":
        """These rows, with the late labels and rejects that follow them.

        The slice from row 0 also takes those that come before any row, so adjacent slices share
        everything out exactly once.
        """
        stop = min(stop, len(self))
        rows = slice(start, stop)
        return Records(
            self.ids[rows],
            self.sources[rows],
            self.labels[rows],
            self.excerpts[rows],
            self.positions[rows],
            self.terms.slice(start, stop),
            self._following(self.late_labels, start, stop),
            self._following(self.rejects, start, stop),
        )

    def _following(self, items: list[Placed], start: int, stop: int) -> list[Placed]:
        def before(row: int) -> int:
            if row >= len(self):
                return len(items)
            return bisect_left(items, self.positions[row], key=lambda item: item.position)

        return items[before(start) if start else 0 : before(stop)]


def records_from_features(
    features: Sequence[Features], labels: Sequence[Name | None] | None = None, first_id: int = 0
) -> Records:
    """For callers in Python. Raises RecordError if any record is bad."""
    texts = [item if isinstance(item, str) else "" for item in features]
    try:
        terms, faults = read_terms(list(map(_content, features)), all(map(str.isascii, texts)))
    except UnicodeEncodeError:
        raise RecordError("the text holds half of a surrogate pair") from None
    if faults:
        raise RecordError(faults[min(faults)])
    given = [None] * len(features) if labels is None else labels
    cleaned = [None if label is None else clean_label(label) for label in given]
    if len(cleaned) != len(features):
        raise RecordError(f"there are {len(features)} records but {len(cleaned)} labels")
    positions = list(range(len(features)))
    ids = list(map(str, range(first_id, first_id + len(features))))
    excerpts = [text[:MAX_EXCERPT_CHARACTERS] for text in texts]
    return Records(ids, ids, cleaned, excerpts, positions, terms)


def _content(item: Features) -> Content:
    if isinstance(item, str):
        return characters.fold(item)
    return item if isinstance(item, bytes) else content_of(item)
