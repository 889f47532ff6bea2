"""Builds the snapshots in view.py from a live model."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, get_args

import numpy as np

from streamer.classes.tree import ROOT, Status, UnknownClass
from streamer.model.events import iso_time
from streamer.model.history import History
from streamer.model.scoreboard import ROLLING
from streamer.model.view import (
    Branch,
    ClassDetail,
    ClassRow,
    Confusion,
    Figures,
    Period,
    Topic,
    View,
)

if TYPE_CHECKING:
    from streamer.model.model import Model

TRAFFIC_PERIODS = 10
CONFUSIONS = 20
TOPIC_WORDS = 10


def figures(model: "Model") -> Figures:
    tree, ledger = model.tree, model.ledger
    statuses = Counter(node.status for node in tree.nodes[1:])
    return Figures(
        records=ledger.history.records,
        labels=ledger.labels,
        late_labels=ledger.late,
        unmatched_labels=ledger.unmatched,
        corrected_labels=ledger.corrected,
        refused_labels=ledger.refused,
        remembered_records=len(ledger.recent),
        accuracy=ledger.scoreboard.by_level(ledger.layout),
        scored=min(ledger.scoreboard.count, ROLLING),
        drifts=ledger.drift.drifts,
        classes={status: statuses[status] for status in get_args(Status)},
        branches_added=sum(node.alerted is not None for node in tree.nodes),
        awaiting_review=tuple(
            Branch(i, tree.label(i), tree.label(node.parent), node.alerted)
            for i, node in enumerate(tree.nodes)
            if node.status == "new"
        ),
        words=len(model.vocabulary),
        evicted_words=model.vocabulary.evictions,
        perplexity=model.topics.perplexity,
        tree_version=tree.version,
        stage_seconds=dict(model.stopwatch.seconds),
    )


def view(model: "Model", topics: bool) -> View:
    layout = model.ledger.layout
    paths = layout.lineage[layout.upward]
    depth_first = layout.upward[np.lexsort(paths.T[::-1])].tolist()
    return View(
        figures=figures(model),
        classes=_rows(model, depth_first),
        confusions=_confusions(model),
        periods=_periods(model.ledger.history),
        topics=_topics(model) if topics else (),
        undo=model.curator.undoable,
    )


def detail(model: "Model", class_id: int) -> ClassDetail:
    if not ROOT < class_id < len(model.tree):
        raise UnknownClass(f"there is no class {class_id}")
    class_id = model.tree.survivor(class_id)
    layout, history = model.ledger.layout, model.ledger.history
    below = np.flatnonzero((layout.lineage[layout.survivors] == class_id).any(axis=1))
    arrivals = history.arrivals[:, below[below < history.arrivals.shape[1]]].sum(axis=1)
    return ClassDetail(
        row=_rows(model, [class_id])[0],
        periods=_periods(history),
        arrivals=tuple(arrivals[history.rows()].tolist()),
        confusions=_confusions(model, class_id),
        description=model.detector.describe(class_id),
    )


def _rows(model: "Model", class_ids: Iterable[int]) -> tuple[ClassRow, ...]:
    ledger, layout, history = model.ledger, model.ledger.layout, model.ledger.history
    labelled = layout.folded(ledger.labelled).tolist()
    predicted = layout.folded(history.predicted).tolist()
    recent = layout.folded(history.arrivals[history.rows()[-TRAFFIC_PERIODS:]].sum(axis=0))
    traffic = (recent / max(recent.sum(), 1)).tolist()
    scored, right = ledger.scoreboard.by_class(layout)
    nodes = model.tree.nodes
    return tuple(
        ClassRow(
            class_id=i,
            name=nodes[i].name,
            label=layout.labels[i],
            parent_id=nodes[i].parent,
            status=nodes[i].status,
            discovered=nodes[i].discovered,
            discovered_time=nodes[i].alerted,
            labelled=labelled[i],
            predicted=predicted[i],
            traffic=traffic[i],
            scored=scored[i],
            accuracy=right[i] / scored[i] if scored[i] else None,
        )
        for i in class_ids
    )


def _confusions(model: "Model", class_id: int | None = None) -> tuple[Confusion, ...]:
    layout = model.ledger.layout
    confusions = (
        Confusion(truth, layout.labels[truth], guess, layout.labels[guess], records)
        for (truth, guess), records in model.ledger.scoreboard.confusions(layout)
        if class_id in (None, truth, guess)
    )
    return tuple(islice(confusions, CONFUSIONS))


def _periods(history: History) -> tuple[Period, ...]:
    periods = []
    for period, row in zip(history.periods(), history.rows(), strict=True):
        start = period * history.width
        end = min(start + history.width, history.records)
        scored = int(history.scored[row])
        # A correction is judged by today's tree, so it may take back what was never counted.
        accuracy = min(max(int(history.right[row]) / scored, 0.0), 1.0) if scored else None
        periods.append(Period(end, iso_time(history.times[row]), end - start, scored, accuracy))
    return tuple(periods)


def _topics(model: "Model") -> tuple[Topic, ...]:
    history = model.ledger.history
    if not history.records:
        return ()
    totals = history.topics[history.rows()].astype(np.float64)
    trends = (totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-9)).round(4).T.tolist()
    shares = model.topics.shares().tolist()
    top_words = model.topics.top_words(TOPIC_WORDS, model.vocabulary.informative)
    topics = (
        Topic(topic, shares[topic], tuple(model.vocabulary.spell(slots)), tuple(trends[topic]))
        for topic, slots in enumerate(top_words)
    )
    return tuple(sorted(topics, key=lambda topic: -topic.share))
