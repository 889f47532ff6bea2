"""The daemon's own figures. The model's are in its view."""

import bisect
import copy
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from streamer.cluster.options import Role

STAGES = ("decode", "model", "write", "snapshot", "checkpoint")
BUCKET_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0)
RECENT = 100  # events and rejects kept for display

Event = dict[str, Any]


class Timing(Struct, frozen=True):
    """How long a stage took for each batch."""

    seconds: float = 0.0
    # Not cumulative: one count for each of BUCKET_SECONDS, then one for anything slower.
    buckets: tuple[int, ...] = (0,) * (len(BUCKET_SECONDS) + 1)


class RecentReject(Struct, frozen=True):
    time: float
    source: str
    cause: str


class Counts(Struct):
    """Since this process started."""

    predicted: int = 0
    labelled: int = 0  # of the predicted
    late_labels: int = 0
    rejected: int = 0
    events: int = 0
    checkpoints: int = 0


class Status(Struct, frozen=True, kw_only=True):
    """Times are in seconds since the epoch."""

    unready: str | None  # the reason, or None when records are flowing
    recovering: bool = False  # the model has yet to catch up with the journal
    role: Role = "single"
    started: float
    checkpoint_time: float | None
    checkpoint_bytes: int
    checkpoint_seconds: float  # the interval; an idle daemon takes no checkpoints
    unsaved_records: int  # read since the last checkpoint
    counts: Counts
    stages: dict[str, Timing]
    lag: dict[str, int]  # unread records by partition
    offsets: dict[str, int]  # the next offset that the model will see, by partition
    recent_events: list[Event]  # oldest first
    recent_rejects: list[RecentReject]
    # Of "weights" and "tree": what a learner has published, or what a scorer is using.
    model_versions: dict[str, int] = {}
    sample_share: float | None = None  # a learner's: of the unlabelled records
    learner_silence_seconds: float | None = None  # a scorer's: since the learner last wrote


class Tally:
    """What the stages note as they work. Each figure has one writer."""

    def __init__(self, checkpoint_seconds: float) -> None:
        self.started = time.time()
        self.checkpoint_seconds = checkpoint_seconds
        self.checkpoint_time: float | None = None
        self.checkpoint_bytes = 0
        self.records_read = 0
        self.records_saved = 0
        self.counts = Counts()
        self.stages = dict.fromkeys(STAGES, Timing())
        self.offsets: dict[str, int] = {}
        self.recent_events: deque[Event] = deque(maxlen=RECENT)
        self.recent_rejects: deque[RecentReject] = deque(maxlen=RECENT)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        buckets = list(self.stages[stage].buckets)
        buckets[bisect.bisect_left(BUCKET_SECONDS, seconds)] += 1
        self.stages[stage] = Timing(self.stages[stage].seconds + seconds, tuple(buckets))

    def saved(self, when: float, size_bytes: int, records_read: int) -> None:
        self.checkpoint_time, self.checkpoint_bytes = when, size_bytes
        self.records_saved = records_read
        self.counts.checkpoints += 1

    def status(self, unready: str | None, lag: dict[str, int], recovering: bool = False) -> Status:
        return Status(
            unready=unready,
            recovering=recovering,
            started=self.started,
            checkpoint_time=self.checkpoint_time,
            checkpoint_bytes=self.checkpoint_bytes,
            checkpoint_seconds=self.checkpoint_seconds,
            unsaved_records=self.records_read - self.records_saved,
            counts=copy.copy(self.counts),
            stages=dict(self.stages),
            lag=lag,
            offsets=self.offsets,
            recent_events=list(self.recent_events),
            recent_rejects=list(self.recent_rejects),
        )
