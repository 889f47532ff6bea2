"""What becomes of a branch: labels name it or merge it, silence retires it, and it may wake."""

import math
from typing import Any

import msgspec
import numpy as np

from streamer.arrays import Flags, Ints, grown
from streamer.classes.tree import Tree
from streamer.discovery.detector import NONE, Finding
from streamer.discovery.prototypes import Prototypes
from streamer.state import State, Stateful

FEWEST_LABELS = 3  # to name or merge a branch
HAND_OVER_LABELS = 32  # after which the classifier routes its records without help
REMEMBERED_LABELS = 128  # per branch; at this many, all count half
RATE_MEMORY = 2000  # records over which the label rate is averaged
SILENT_RECORDS = 50_000
UNDECIDED = ("new", "unnamed")


class Branch(msgspec.Struct):
    nearest: int  # a known class, or NONE
    portrait: dict[str, Any]  # as at birth, for when its records have left the sample
    since: int  # the time at which its traffic was last reviewed
    peak: float  # its highest share of the stream
    taken: int = 0  # records since that review
    labels: dict[int, float] = {}  # that its records have had
    expected: float = 0.0  # labels, were its records labelled like any others
    handed_over: bool = False


class Life(Stateful):
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.branches: dict[int, Branch] = {}
        self.labels = np.zeros(0, np.int64)  # of each class, wherever they landed
        self.label_rate = 0.0
        self._awake: tuple[int, bytes, Flags] = -1, b"", np.zeros(0, np.bool_)

    def advance(self, records: int, labels: int) -> None:
        kept = math.exp(-records / RATE_MEMORY)
        fresh = labels * ((1 - kept) / records if records else 1 / RATE_MEMORY)
        self.label_rate = min(self.label_rate * kept + fresh, 1.0)

    def count(self, taken: Ints) -> None:
        """Note the branch that took each of some records."""
        for class_id, records in zip(*np.unique(taken, return_counts=True), strict=True):
            self.branches[class_id].taken += int(records)
            self.branches[class_id].expected += float(records * self.label_rate)

    def label(self, labels: Ints, landings: Ints) -> list[Finding]:
        """Note labels, and the branch that each one's record fell to or NONE."""
        self.labels = grown(self.labels, len(self.tree))
        np.add.at(self.labels, labels, 1)
        landed = landings != NONE
        for class_id, label in zip(landings[landed].tolist(), labels[landed].tolist(), strict=True):
            tally = self.branches[class_id].labels
            tally[label] = tally.get(label, 0.0) + 1
        findings = [
            self._heed_labels(class_id) for class_id in np.unique(landings[landed]).tolist()
        ]
        return [finding for finding in findings if finding]

    def retire_silent(self, now: int, prototypes: Prototypes) -> list[Finding]:
        findings = []
        for class_id, branch in self.branches.items():
            if now - branch.since < SILENT_RECORDS:
                continue
            share = branch.taken / (now - branch.since)
            strangers = prototypes.background[prototypes.classes == class_id].sum()
            silent = share <= min(3 * strangers, branch.peak / 10)
            if silent and self.tree.nodes[class_id].status == "new":
                reason = f"it took {branch.taken:,} of the last {now - branch.since:,} records"
                findings.append(self._retire(class_id, reason))
            branch.since, branch.taken, branch.peak = now, 0, max(branch.peak, share)
        return findings

    def wake(self, class_id: int, now: int, size: int) -> list[Finding]:
        if self.tree.nodes[class_id].status != "retired":
            return []
        self.tree.set_status(class_id, "new")
        self.branches[class_id].since, self.branches[class_id].taken = now, 0
        return [self._finding("class_woken", class_id, f"{size} records like its own have come")]

    def awake(self, prototypes: Prototypes) -> Flags:
        key = self.tree.version, prototypes.classes.tobytes()
        if key != self._awake[:2]:
            nodes = [self.tree.nodes[self.tree.survivor(i)] for i in prototypes.classes.tolist()]
            self._awake = *key, np.array([node.status != "retired" for node in nodes], np.bool_)
        return self._awake[2]

    def state(self) -> State:
        branches = [[i, msgspec.to_builtins(b, str_keys=True)] for i, b in self.branches.items()]
        return {"branches": branches, "labels": self.labels, "label_rate": self.label_rate}

    def restore(self, state: State) -> None:
        stored = state["branches"]
        self.branches = {i: msgspec.convert(branch, Branch, str_keys=True) for i, branch in stored}
        self.labels, self.label_rate = np.array(state["labels"]), state["label_rate"]

    def _heed_labels(self, class_id: int) -> Finding | None:
        branch, tree = self.branches[class_id], self.tree
        tally: dict[int, float] = {}
        for label, count in branch.labels.items():
            if not tree.within(tree.nodes[class_id].parent, label := tree.survivor(label)):
                tally[label] = tally.get(label, 0) + count
        total, expected = sum(tally.values()), branch.expected
        if sum(branch.labels.values()) >= REMEMBERED_LABELS:
            branch.labels = {label: n / 2 for label, n in branch.labels.items() if n >= 1}
            branch.expected /= 2

        def explains(count: float) -> bool:
            """Are these the labels of most of its records, and not just of strangers in it?"""
            return count - 1.5 * math.sqrt(count) >= expected / 2

        status = tree.nodes[class_id].status
        if status not in UNDECIDED:
            own = tally.get(tree.survivor(class_id), 0)
            branch.handed_over |= own >= HAND_OVER_LABELS and explains(own)
            return None
        for label, count in sorted(tally.items(), key=lambda item: -item[1]):
            if count < max(FEWEST_LABELS, total / 4) or tree.children(label):
                continue
            reason = f"{count:.0f} of its {total:.0f} latest labels were {tree.label(label)}"
            if label == class_id or (
                count >= self.labels[label] / 2 and not self._is_branch(label)
            ):
                tree.name_after(class_id, label)
                return self._finding("class_named", class_id, reason)
            if count > total / 2 and (status == "unnamed" or explains(count)):
                finding = self._finding("class_merged", class_id, reason)
                tree.merge(class_id, label)
                return finding | {"into": tree.label(label), "into_id": label}
        if status == "unnamed" and total >= HAND_OVER_LABELS:
            branch.handed_over = True
            return self._retire(class_id, "its records are labelled as several classes")
        return None

    def _is_branch(self, class_id: int) -> bool:
        return self.tree.nodes[class_id].discovered

    def _retire(self, class_id: int, reason: str) -> Finding:
        self.tree.set_status(class_id, "retired")
        return self._finding("class_retired", class_id, reason)

    def _finding(self, kind: str, class_id: int, reason: str) -> Finding:
        label = self.tree.label(class_id)
        return {"type": kind, "class_id": class_id, "label": label, "reason": reason}
