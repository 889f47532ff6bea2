"""Snapshots of the model for metrics and pages: plain values that any thread may read."""

from typing import Any

from msgspec import Struct


class Branch(Struct, frozen=True):
    """A discovered class that awaits review."""

    class_id: int
    label: str
    parent: str  # the parent's label; "" at the top level
    time: str | None  # of its discovery, ISO 8601


class Figures(Struct, frozen=True):
    """What metrics need. Counts cover the model's whole life, restarts included."""

    records: int
    labels: int  # learned, late ones included
    late_labels: int  # those that found their record
    unmatched_labels: int
    corrected_labels: int
    refused_labels: int  # the tree could not take them
    remembered_records: int  # what a late label can still find
    accuracy: dict[str, float]  # over the latest labels, by level: "1", "2", ... and "leaf"
    scored: int  # how many labels `accuracy` rests on
    drifts: int
    classes: dict[str, int]  # how many have each status
    branches_added: int  # discoveries that raised an alert
    awaiting_review: tuple[Branch, ...]  # the oldest first
    words: int
    evicted_words: int
    perplexity: float | None
    tree_version: int
    stage_seconds: dict[str, float]  # spent in each stage since this process began


class ClassRow(Struct, frozen=True):
    """Counts are the class's own, with the classes merged into it but without its children."""

    class_id: int
    name: str
    label: str
    parent_id: int  # 0 at the top level
    status: str  # see classes.tree.Status
    discovered: bool
    discovered_time: str | None  # ISO 8601, for a branch that raised an alert
    labelled: int  # labels learned
    predicted: int  # records routed here
    traffic: float  # its share of recent records
    scored: int  # recent labels of this class
    accuracy: float | None  # the share of those that were predicted rightly


class Confusion(Struct, frozen=True):
    class_id: int
    label: str
    predicted_id: int
    predicted: str
    records: int


class Period(Struct, frozen=True):
    """A stretch of the stream. All but the latest hold equally many records."""

    end: int  # records seen by its end
    time: str  # of its last record, ISO 8601
    records: int
    scored: int
    accuracy: float | None


class Topic(Struct, frozen=True):
    topic: int
    share: float
    words: tuple[str, ...]
    trend: tuple[float, ...]  # its share in each of the view's periods


class View(Struct, frozen=True):
    figures: Figures
    classes: tuple[ClassRow, ...]  # depth first, without the root and merged classes
    confusions: tuple[Confusion, ...]  # the most frequent first
    periods: tuple[Period, ...]  # the oldest first
    topics: tuple[Topic, ...]  # the largest first
    undo: str | None  # what Undo would take back, in words


class ClassDetail(Struct, frozen=True):
    """One class's page. For a merged class it is the survivor's."""

    row: ClassRow
    periods: tuple[Period, ...]
    arrivals: tuple[int, ...]  # records routed to it or below it in each period
    confusions: tuple[Confusion, ...]  # those in which it takes either part
    description: dict[str, Any]  # a branch's `top_words`, `examples` and `nearest`; else empty


class Evidence(Struct, frozen=True):
    word: str
    weight: float  # how far the log-odds of the prediction fall without it; negative: against


class Explanation(Struct, frozen=True):
    class_id: int | None
    label: str | None
    confidence: float
    words: tuple[Evidence, ...]  # the most supportive first
    alternatives: tuple[tuple[str, float], ...]  # the next likeliest labels, with probabilities
