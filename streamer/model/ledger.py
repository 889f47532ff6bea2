"""The model's accounts: which class each label names, and how its prediction fared."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from streamer.arrays import Ints, Longs, grown
from streamer.batch import Batch
from streamer.classes.layout import Layout
from streamer.classes.tree import Tree, TreeError
from streamer.discovery.detector import NONE, Finding
from streamer.model.drift import DriftWatch
from streamer.model.history import History
from streamer.model.memory import RecentRecords
from streamer.model.predictions import Predictions
from streamer.model.scoreboard import Scoreboard
from streamer.options import ModelOptions
from streamer.records.records import LateLabel, Records, Reject
from streamer.state import Stateful

UNMATCHED = (
    "no recent record has this label's id: it is too old or yet to come, "
    "or this is a record whose content field is misnamed"
)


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
            labels[rows] = self._classes(records.labels, records.positions, rejects)
            (taken,) = (labels != NONE).nonzero()
            serials[taken], findings = self._score(
                first + taken, labels[taken], said.class_ids[taken], records.ids[-1]
            )
        self.recent.add(first, batch, records.ids, said.class_ids, labels, serials)
        return labels, findings

    def enter_late(
        self, arrived: Sequence[tuple[int, LateLabel]], first: int, rejects: list[Reject]
    ) -> tuple[Longs, Ints, list[Finding]]:
        """The numbers of the records that have something new to teach, their labels, and drift."""
        afters, late_labels = zip(*arrived, strict=True)
        ids, names, _, positions = zip(*late_labels, strict=True)
        numbers = self.recent.numbers(ids, first + np.array(afters))
        matched = numbers >= 0
        self.unmatched += len(ids) - int(np.count_nonzero(matched))
        rejects += [Reject(at, UNMATCHED) for at in compress(positions, (~matched).tolist())]
        found = matched.tolist()
        classes = self._classes([*compress(names, found)], [*compress(positions, found)], rejects)
        labels = np.array(classes, np.int64)
        numbers, labels = numbers[matched][labels != NONE], labels[labels != NONE]
        self.late += len(labels)
        latest = dict(zip(numbers.tolist(), labels.tolist(), strict=True))
        table = np.array([list(latest), list(latest.values())], np.int64)
        table = np.concatenate([table, self.recent.outcomes(table[0])])
        news = self.layout.survivors[table[3]] != table[1]  # a repeat teaches nothing
        numbers, labels, guesses, earlier, serials = table.compress(news, axis=1)
        fresh = earlier == NONE
        serials[fresh], findings = self._score(
            numbers[fresh], labels[fresh], guesses[fresh], ids[-1]
        )
        if not fresh.all():
            self._correct(*(a[~fresh] for a in (numbers, labels, earlier, guesses, serials)))
        self.recent.relabel(numbers, labels, serials)
        return numbers, labels.astype(np.int32), findings

    def _classes(
        self, labels: Sequence[str | None], positions: Sequence[int], rejects: list[Reject]
    ) -> list[int]:
        """For each label that is not None."""
        classes = self.tree.recall(filter(None, labels))
        if NONE not in classes:
            return classes
        given = zip(labels, positions, strict=True)
        return [self._class(label, position, rejects) for label, position in given if label]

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
