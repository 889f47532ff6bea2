"""The daemon's and the model's figures as Prometheus metrics. None of them holds record text."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from streamer.daemon.handle import Handle, Unavailable
from streamer.daemon.status import BUCKET_SECONDS, Status
from streamer.model.view import Figures
from streamer.monitoring.reading import Reading
from streamer.printable import printable

MAX_BRANCHES = 100  # the oldest, so that a newcomer never displaces an alert that is firing
MAX_PARTITIONS = 1000
MAX_LABEL_CHARACTERS = 200

Series = Iterable[tuple[Mapping[str, str], float | None]]


class DaemonCollector(Collector):
    def __init__(self, handle: Handle, console_url: str | None) -> None:
        self._handle = handle
        self._console_url = console_url or ""
        self._figures = Reading(handle, lambda model: model.figures())

    def collect(self) -> Iterator[Metric]:
        status = self._handle.status()
        yield _gauge("info", "The part that this process plays.", _by("role", {status.role: 1}))
        yield from _traffic(status)
        if status.role != "single":
            yield from _cluster(status)
        if status.role == "scorer":  # its model is a copy: the learner reports on the original
            return
        yield from _checkpoints(status)
        labels = status.counts.labelled + status.counts.late_labels
        yield _counter("labels", "Labels read, late ones included.", labels)
        yield _refusal(status)
        if status.recovering:  # an older tree would resolve alerts, only to raise them again
            return
        with suppress(Unavailable):
            figures = self._figures.get()
            yield from _learning(figures)
            yield from _branches(figures, self._console_url)


def _traffic(status: Status) -> Iterator[Metric]:
    counts = status.counts
    outcomes = {
        "predicted": counts.predicted,
        "late_label": counts.late_labels,
        "rejected": counts.rejected,
    }
    yield _gauge("ready", "1 while records can flow.", float(status.unready is None))
    yield _counter("records", "Records read, by outcome.", _by("outcome", outcomes))
    yield _gauge("consumer_lag_records", "Unread records.", _by_partition(status.lag))
    offsets = {part: at for part, at in status.offsets.items() if part in status.lag}
    yield _gauge("consumer_offset", "The next offset to process.", _by_partition(offsets))
    stages = HistogramMetricFamily(
        "streamer_stage_duration_seconds", "Time that a stage takes for a batch.", labels=["stage"]
    )
    bounds = [*map(str, BUCKET_SECONDS), "+Inf"]
    for stage, timing in status.stages.items():
        buckets = list(zip(bounds, itertools.accumulate(timing.buckets), strict=True))
        stages.add_metric([stage], buckets, timing.seconds)
    yield stages


def _cluster(status: Status) -> Iterator[Metric]:
    versions, silence = _by("part", status.model_versions), status.learner_silence_seconds
    yield _gauge("model_version", "Published by a learner, or in use by a scorer.", versions)
    yield _gauge("sample_share", "Of unlabelled records, how many to forward.", status.sample_share)
    yield _gauge("learner_silence_seconds", "Time since the learner was heard.", silence)


def _checkpoints(status: Status) -> Iterator[Metric]:
    age = time.time() - (status.checkpoint_time or status.started)
    yield _gauge("checkpoint_age_seconds", "Time since the last checkpoint, or start-up.", age)
    yield _gauge("checkpoint_interval_seconds", "The set interval.", status.checkpoint_seconds)
    yield _gauge("checkpoint_size_bytes", "Size of the last checkpoint.", status.checkpoint_bytes)
    yield _gauge("unsaved_records", "Records read since that checkpoint.", status.unsaved_records)


def _refusal(status: Status) -> Metric:
    times = [e["time"] for e in status.recent_events if e["type"] == "discovery_refused"]
    latest = datetime.fromisoformat(times[-1]).timestamp() if times else None
    about = "When a new class last got no branch, for want of room."
    return _gauge("discovery_refused_timestamp_seconds", about, latest)


def _learning(figures: Figures) -> Iterator[Metric]:
    unused = {"unmatched": figures.unmatched_labels, "refused": figures.refused_labels}
    accuracy = _by("level", figures.accuracy)
    yield _gauge("accuracy", "Rolling test-then-train accuracy, by tree level.", accuracy)
    yield _gauge("accuracy_labels", "How many labels the accuracy rests on.", figures.scored)
    yield _counter("labels_unused", "Labels that taught nothing.", _by("reason", unused))
    yield _counter("drifts", "Changes detected in the error rate.", figures.drifts)
    yield _gauge("perplexity", "Rolling perplexity of the topic model.", figures.perplexity)
    yield _gauge("vocabulary_words", "Words in the vocabulary.", figures.words)
    yield _counter("vocabulary_evictions", "Stale words dropped.", figures.evicted_words)
    yield _counter("model_seconds", "Time in each part.", _by("part", figures.stage_seconds))


def _branches(figures: Figures, console_url: str) -> Iterator[Metric]:
    yield _gauge("classes", "Classes in the tree, by status.", _by("status", figures.classes))
    yield _counter("branches_added", "New classes discovered.", figures.branches_added)
    branches = figures.awaiting_review[:MAX_BRANCHES]
    described = [
        {
            "class_id": str(branch.class_id),
            "label": _label_value(branch.label),
            "parent": _label_value(branch.parent),
            "discovered": branch.time or "",
            "console": console_url,
        }
        for branch in branches
    ]
    yield _gauge("branch_info", "A new class that awaits review.", [(d, 1) for d in described])
    times = {
        str(b.class_id): datetime.fromisoformat(b.time).timestamp() for b in branches if b.time
    }
    yield _gauge(
        "branch_discovered_timestamp_seconds", "When it was found.", _by("class_id", times)
    )


def _label_value(label: str) -> str:
    """A long path keeps its end, which tells it from its neighbours."""
    text = printable(label)
    return text if len(text) <= MAX_LABEL_CHARACTERS else "…" + text[1 - MAX_LABEL_CHARACTERS :]


def _by(name: str, values: Mapping[str, float]) -> Series:
    return [({name: key}, value) for key, value in values.items()]


def _by_partition(values: Mapping[str, int]) -> Series:
    for key in sorted(values)[:MAX_PARTITIONS]:
        topic, _, partition = key.rpartition(":")
        yield {"topic": topic, "partition": partition}, values[key]


def _gauge(name: str, about: str, series: Series | float | None) -> Metric:
    return _filled(GaugeMetricFamily(f"streamer_{name}", about), "", series)


def _counter(name: str, about: str, series: Series | float | None) -> Metric:
    return _filled(CounterMetricFamily(f"streamer_{name}", about), "_total", series)


def _filled(family: Metric, suffix: str, series: Series | float | None) -> Metric:
    """A value that is not known is left out, never given as zero."""
    for labels, value in series if isinstance(series, Iterable) else [({}, series)]:
        if value is not None:
            family.add_sample(family.name + suffix, dict(labels), value)
    return family
