"""Makes branches and prototypes of groups, looks after them, and announces them."""

import math
from typing import Any

import numpy as np

from streamer.arrays import Flags, Rows
from streamer.classes.tree import ROOT
from streamer.discovery import growth
from streamer.discovery.detector import NONE, Finding
from streamer.discovery.first_groups import FIRST_STRETCH, first_groups
from streamer.discovery.known import Known
from streamer.discovery.life import Branch, Life
from streamer.discovery.placement import place
from streamer.discovery.portrait import EXAMPLES, portray
from streamer.discovery.prototypes import MOST_PROTOTYPES, Prototypes
from streamer.discovery.sample import Sample
from streamer.discovery.search import Candidate
from streamer.discovery.space import Space
from streamer.discovery.verdict import Kind, Verdict, closeness
from streamer.records.vocabulary import Vocabulary

MOST_PER_BRANCH = 8  # prototypes
MOST_LISTED = 1000  # ids in an alert
FIRST_FITS = 2
FEWEST_BORN = 4  # records that a new branch must take


class Nursery:
    def __init__(
        self,
        sample: Sample,
        space: Space,
        known: Known,
        prototypes: Prototypes,
        life: Life,
        vocabulary: Vocabulary,
    ) -> None:
        self.sample, self.space, self.known, self.prototypes = sample, space, known, prototypes
        self.life, self.tree, self.vocabulary = life, life.tree, vocabulary

    def admit(self, accepted: list[tuple[Candidate, Verdict]], now: int) -> list[Finding]:
        """Open a branch for each new class, and widen the branch of each other group."""
        findings: list[Finding] = []
        for candidate, verdict in accepted:
            class_id, rows = verdict.class_id, candidate.rows
            if np.count_nonzero(self.prototypes.classes == class_id) >= MOST_PER_BRANCH:
                findings += self.life.wake(class_id, now, len(rows))
                self.sample.settled[rows] = True
            elif (verdict.kind is Kind.NEW and self.tree.full) or not self._make_room(class_id):
                findings.append(self._refusal(candidate))
                self.sample.settled[rows] = True
            elif verdict.kind is Kind.NEW:
                findings += self._give_birth(candidate, now)
            else:
                findings += self.life.wake(class_id, now, len(rows))
                prototype = self._raise(candidate)
                self.prototypes.classes[prototype] = class_id
        return findings

    def group_first_stretch(self, now: int, random: np.random.Generator) -> None:
        first = len(self.prototypes)
        for rows in first_groups(self.sample.points, self.space, random):
            if not self.tree.full:
                class_id = self.tree.add_branch(ROOT, "unnamed")
                self._add(rows, 1.0, classes=class_id, cohesion=1)
        self._fit(np.arange(first, len(self.prototypes)))
        for class_id in self.prototypes.classes[first:].tolist():
            self._register(class_id, NONE, now)

    def house_first_records(self) -> None:
        """Let the first stretch stand for its groups, as labelled records do for their classes."""
        sample, firsts = self.sample, np.flatnonzero(self.prototypes.onsets == 0)
        homeless = sample.homes == NONE
        # The groups are made later if the stream begins with records that give none.
        grouped = np.isin(sample.owners, firsts)
        early = sample.times < FIRST_STRETCH
        if homeless.all() and not (early & grouped).any():
            early = homeless
        rows = np.flatnonzero(early & homeless & grouped)
        sample.homes[rows] = self.prototypes.classes[sample.owners[rows]]

    def grow(self) -> list[Rows]:
        young = growth.due(self.prototypes, self.life.awake(self.prototypes))
        return growth.grow(self.prototypes, young, self.sample, self.space, self.known)

    def tend(self) -> None:
        """Drop the prototypes whose records the classifier has learned to route."""
        done = [class_id for class_id, branch in self.life.branches.items() if branch.handed_over]
        for class_id in done:
            self.life.branches[class_id].handed_over = False
            self._keep(self.prototypes.classes != class_id)

    def describe(self, class_id: int) -> dict[str, Any]:
        branch, rows = self.life.branches[class_id], self._rows(class_id)
        portrait = self._portray(rows) if len(rows) >= EXAMPLES else branch.portrait
        return portrait | {"nearest": self._label(branch.nearest)}

    def _give_birth(self, candidate: Candidate, now: int) -> list[Finding]:
        prototype = self._raise(candidate)
        rows = self._own_rows(self.sample.owners == prototype)
        if len(rows) < FEWEST_BORN:  # the group fell apart when it was fitted
            self.sample.likeness[self.sample.owners == prototype] = 0
            self._keep(np.arange(len(self.prototypes)) != prototype)
            return []
        voters = np.union1d(rows, candidate.rows)
        parent, nearest = place(voters, closeness(candidate, self.sample), self.sample, self.tree)
        class_id = self.prototypes.classes[prototype] = self.tree.add_branch(parent)
        branch = self._register(class_id, nearest, now)
        span = now - int(self.prototypes.onsets[prototype])
        alert = {
            "type": "class_discovered",
            "class_id": class_id,
            "label": self.tree.label(class_id),
            "parent": self.tree.label(self.tree.nodes[class_id].parent),
            "trigger": self.sample.ids[np.flatnonzero(self.sample.times < now)[-1]],
            "size": len(rows),
            **branch.portrait,
            "nearest": self._label(nearest),
            "p_value": max(math.exp(-candidate.evidence), 1e-300),
            "reason": f"{len(rows)} of the last {span:,} records form a group that is new",
            "records": self.sample.ids[rows[-MOST_LISTED:]].tolist(),
        }
        return [alert]

    def _refusal(self, candidate: Candidate) -> Finding:
        limit = "max_classes is reached" if self.tree.full else "too many branches are awake"
        reason = f"a new group has no branch: {limit}"
        ids = self.sample.ids[candidate.rows].tolist()
        return {"type": "discovery_refused", "reason": reason, "records": ids}

    def _raise(self, candidate: Candidate) -> int:
        """A fitted prototype for the candidate, as yet of no class."""
        onset = max(int(self.sample.times[candidate.onset]), 1)
        columns = {"onsets": onset, "cohesion": candidate.cohesion}
        # Every member shapes the first fit, however rough the centre that it was chosen by.
        prototype = self._add(candidate.rows, candidate.cohesion, **columns)
        self._fit(np.array([prototype]))
        return prototype

    def _add(self, rows: Rows, likeness: float, **columns: float) -> int:
        prototype = self.prototypes.add(**{"classes": NONE, "taken": len(rows)} | columns)
        self.sample.owners[rows], self.sample.likeness[rows] = prototype, likeness
        return prototype

    def _fit(self, prototypes: Rows) -> None:
        for _ in range(FIRST_FITS):
            growth.grow(self.prototypes, prototypes, self.sample, self.space, self.known)

    def _register(self, class_id: int, nearest: int, now: int) -> Branch:
        rows = self._rows(class_id)
        span = now - self.prototypes.onsets[self.prototypes.classes == class_id].min()
        branch = Branch(nearest, self._portray(rows), now, float(len(rows) / span))
        self.life.branches[class_id] = branch
        return branch

    def _make_room(self, class_id: int) -> bool:
        """At the limit, forget the oldest retired branch other than this one."""
        if len(self.prototypes) < MOST_PROTOTYPES:
            return True
        classes = self.prototypes.classes
        retired = classes[~self.life.awake(self.prototypes) & (classes != class_id)]
        if len(retired):
            self._keep(classes != retired[0])
        return len(retired) > 0

    def _keep(self, kept: Flags) -> None:
        self.sample.owners[:] = self.prototypes.keep(kept)[self.sample.owners]

    def _rows(self, class_id: int) -> Rows:
        return self._own_rows(self.prototypes.classes_of(self.sample.owners) == class_id)

    def _own_rows(self, owned: Flags) -> Rows:
        """Without those that only resemble the class: the labelled, and any before its onset."""
        sample = self.sample
        rows = np.flatnonzero(owned & (sample.labels == NONE))
        return rows[sample.times[rows] >= self.prototypes.onsets[sample.owners[rows]]]

    def _portray(self, rows: Rows) -> dict[str, Any]:
        return portray(rows, self.sample, self.prototypes, self.vocabulary)

    def _label(self, class_id: int) -> str | None:
        return None if class_id == NONE else self.tree.label(self.tree.survivor(class_id))
