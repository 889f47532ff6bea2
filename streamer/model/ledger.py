"""The model's accounts: which class each label names, and how its prediction fared."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from streamer.arrays import Ints, Longs, grown
from streamer.batch import Batch
from streamer.classes.layout import Layout
from streamer.classes.tree import Tree, TreeError
from streamer.discovery.detector import NONE, Finding
from streamer.model.drift import DriftWatch
from streamer.model.history import History
from streamer.model.memory import Place, RecentRecords
from streamer.model.predictions import Predictions
from streamer.model.scoreboard import Scoreboard
from streamer.options import ModelOptions
from streamer.records.records import LateLabel, Records, Reject
from streamer.state import Stateful

UNMATCHED = (
    "no recent record has this label's id: it is too old or yet to come, "
    "or this is a record whose content field is misnamed"
)


class LateLessons(NamedTuple):
    places: list[Place]
    ids: list[str]
    labels: Ints


class Ledger(Stateful):
    saved = (
        *("history", "scoreboard", "drift", "recent"),
        *("labels", "labelled", "late", "unmatched", "corrected", "refused"),
    )

    def __init__(self, options: ModelOptions, tree: Tree) -> None:
        self.tree = tree
        self.history = History(options.topics)
        self.scoreboard = Scoreboard()
        self.drift = DriftWatch()
        self.recent = RecentRecords(options.late_label_records, options.late_label_megabytes << 20)
        self.labels = 0
        self.labelled: Longs = np.zeros(0, np.int64)  # labels per class
        self.late = self.unmatched = self.corrected = self.refused = 0
        self._layout = Layout(tree)

    @property
    def layout(self) -> Layout:
        if self._layout.version != self.tree.version:
            self._layout = Layout(self.tree)
        return self._layout

    @property
    def moment(self) -> tuple[int, ...]:
        """Differs after every step."""
        return self.history.records, self.late

    def has_labels(self, class_id: int) -> bool:
        return bool(self.layout.folded(self.labelled)[class_id])

    def enter(
        self, records: Records, batch: Batch, said: Predictions, now: float, rejects: list[Reject]
    ) -> tuple[Ints, list[Finding]]:
        """Each record's labelled class or NONE, creating classes as need be; and any drift."""
        first = self.history.records
        self.history.add(said.class_ids, said.topics, len(self.tree), now)
        labels = np.full(len(records), NONE, np.int32)
        serials = np.zeros(len(records), np.int64)
        findings: list[Finding] = []
        if rows := list(compress(range(len(records)), records.labels)):
            classes = self.tree.recall(filter(None, records.labels))
            if NONE in classes:
                classes = [
                    self._class(str(records.labels[i]), records.positions[i], rejects) for i in rows
                ]
            labels[rows] = classes
            (taken,) = (labels != NONE).nonzero()
            serials[taken], findings = self._score(
                first + taken, labels[taken], said.class_ids[taken], records.ids[-1]
            )
        self.recent.add(first, batch, records.ids, said.class_ids, labels.copy(), serials)
        return labels, findings

    def enter_late(
        self, arrived: Sequence[tuple[int, LateLabel]], first: int, rejects: list[Reject]
    ) -> tuple[LateLessons, list[Finding]]:
        """The records that have something new to teach, and any drift."""
        latest: dict[int, tuple[Place, int]] = {}
        for after, late in arrived:
            place = self.recent.find(late.id, first + after)
            if place is None:
                self.unmatched += 1
                rejects.append(Reject(late.position, UNMATCHED))
            elif (label := self._class(late.label, late.position, rejects)) != NONE:
                self.late += 1
                latest[place[0].first + place[1]] = place, label
        places, rows = [], []
        survivors = self.layout.survivors
        for number, ((page, row), label) in latest.items():
            if survivors[page.labels[row]] != label:  # a repeat teaches nothing
                places.append((page, row))
                rows.append((number, label, page.labels[row], page.guesses[row], page.serials[row]))
        numbers, labels, earlier, guesses, serials = np.array(rows, np.int64).reshape(-1, 5).T
        fresh = earlier == NONE
        serials[fresh], findings = self._score(
            numbers[fresh], labels[fresh], guesses[fresh], arrived[-1][1].id
        )
        if not fresh.all():
            self._correct(*(a[~fresh] for a in (numbers, labels, earlier, guesses, serials)))
        for (page, row), label, serial in zip(places, labels, serials, strict=True):
            page.labels[row], page.serials[row] = label, serial
        ids = [page.ids[row] for page, row in places]
        return LateLessons(places, ids, labels.astype(np.int32)), findings

    def _class(self, label: str, position: int, rejects: list[Reject]) -> int:
        try:
            return self.tree.ensure(label)
        except TreeError as error:
            self.refused += 1
            rejects.append(Reject(position, f"the label was not learned: {error}"))
            return NONE

    def _score(
        self, numbers: Longs, labels: Ints, guesses: Ints, trigger: str
    ) -> tuple[Longs, list[Finding]]:
        right = self.layout.right(labels, guesses)
        self._count(labels)
        self.history.score(numbers, right)
        drift = self.drift.observe(~right)
        return self.scoreboard.add(labels, guesses), [drift | {"trigger": trigger}] if drift else []

    def _correct(
        self, numbers: Longs, labels: Ints, earlier: Ints, guesses: Ints, serials: Longs
    ) -> None:
        self.corrected += len(labels)
        self._count(labels)
        np.subtract.at(self.labelled, earlier, 1)
        self.history.score(numbers, self.layout.right(earlier, guesses), weight=-1)
        self.history.score(numbers, self.layout.right(labels, guesses))
        self.scoreboard.correct(serials, labels)

    def _count(self, labels: Ints) -> None:
        self.labels += len(labels)
        self.labelled = grown(self.labelled, len(self.tree))
        np.add.at(self.labelled, labels, 1)
