"""The default detector: it judges groups of records, never single ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.discovery import space
from streamer.discovery.detector import NONE, Arrivals, Detector, Finding, Routing
from streamer.discovery.drift import Drift
from streamer.discovery.first_groups import FIRST_STRETCH
from streamer.discovery.known import Known
from streamer.discovery.life import Life
from streamer.discovery.nursery import Nursery
from streamer.discovery.prototypes import Match, Prototypes
from streamer.discovery.sample import ANCHORS, Sample
from streamer.discovery.schedule import Schedule
from streamer.discovery.scout import Scout
from streamer.discovery.space import Points, Space
from streamer.discovery.surges import Surges
from streamer.options import ModelOptions
from streamer.records.vocabulary import Vocabulary
from streamer.state import State

GLANCE_RECORDS = 64  # arrivals are tallied once this many have come
FIRST_STUDY, STUDY_GROWTH, LONGEST_STUDY_WAIT = 256, 2.0, 131_072  # records
LABEL_GROWTH = 1.25  # in labels, that calls for a study, until there are plenty
FEWEST_LABELS = 16  # with fewer than this, the first stretch is grouped


class Located(NamedTuple):
    """A batch in the space, and how each record stands to the classes and the branches."""

    points: Points
    cells: Ints
    fits: Floats
    match: Match


class GroupDetector(Detector):
    saved = (
        *("space", "known", "sample", "surges", "schedule", "scout", "drift", "prototypes", "life"),
        *("now", "untallied", "next_study", "labels", "labels_studied"),
    )

    def __init__(self, options: ModelOptions, tree: Tree, vocabulary: Vocabulary) -> None:
        super().__init__(options, tree, vocabulary)
        self.space, self.known, self.sample = Space(), Known(), Sample()
        self.surges, self.schedule, self.drift = Surges(), Schedule(), Drift()
        self.prototypes, self.life = Prototypes(), Life(tree)
        self.nursery = Nursery(
            self.sample, self.space, self.known, self.prototypes, self.life, vocabulary
        )
        self.scout = Scout(self.nursery, self.surges, self.drift, options.false_alerts_per_million)
        self.now = 0  # records so far: the detector's only clock
        self.untallied = 0  # rows at the end of the sample
        self.next_study = FIRST_STUDY
        self.labels = self.labels_studied = 0

    @property
    def watchful(self) -> bool:
        return self.schedule.watchful

    def route(self, batch: Batch, guesses: Ints, certainty: Floats) -> Routing:
        located = self._locate(batch)
        match, typical = located.match, np.float32(self.known.typical_fit)
        novelty = np.maximum(typical - np.maximum(located.fits, match.likeness), 0)
        novelty /= typical or 1
        return Routing(match.classes, match.shares, novelty, located)

    def observe(self, arrivals: Arrivals) -> list[Finding]:
        times = np.arange(self.now, self.now + len(arrivals.batch))
        self.now += len(times)
        return self._remember(
            arrivals.batch,
            arrivals.routing.working,
            arrivals.labels,
            times=times,
            settled=False,
            guesses=arrivals.guesses,
            certainty=arrivals.certainty,
            ids=arrivals.ids,
            excerpts=arrivals.excerpts,
        )

    def observe_late(self, batch: Batch, ids: Sequence[str], labels: Ints) -> list[Finding]:
        columns = {
            "times": self.now,
            "settled": True,
            "guesses": labels,
            "certainty": 1,
            "ids": ids,
        }
        return self._remember(batch, self._locate(batch), labels, excerpts="", **columns)

    def forget_words(self, slots: Ints) -> None:
        gone = np.zeros(self.vocabulary.size, np.bool_)
        gone[slots] = True
        self.sample.forget_words(gone)

    def branches(self) -> State:
        return {"prototypes": self.prototypes.state(), "life": self.life.state()}

    def adopt(self, branches: State) -> None:
        self.prototypes.restore(branches["prototypes"])
        self.life.restore(branches["life"])
        match = self._match(self.sample.points, self.sample.fits)
        self.sample.owners[:], self.sample.likeness[:] = match.owners, match.likeness

    def routing_state(self) -> State:
        return self.state() | {"sample": Sample().state(), "untallied": 0}

    def describe(self, class_id: int) -> dict[str, Any]:
        return self.nursery.describe(class_id) if class_id in self.life.branches else {}

    def _locate(self, batch: Batch) -> Located:
        points = space.fold(self.vocabulary, batch.indptr, batch.words, batch.weights)
        cells, fits = self.known.fit(self.space.normalise(points))
        return Located(points, cells, fits, self._match(points, fits))

    def _match(self, points: Points, fits: Floats) -> Match:
        return self.prototypes.match(points, fits, self.life.awake(self.prototypes))

    def _remember(
        self, batch: Batch, located: Located, labels: Ints, **columns: Any
    ) -> list[Finding]:
        points, cells, fits, match = located
        owners = match.owners
        columns |= {"cells": cells, "fits": fits, "owners": owners, "likeness": match.likeness}
        self.sample.add(batch, points, labels=labels, homes=labels, **columns)
        self.untallied += len(batch)
        # Someone who labels a branch's records should see the effect, however quiet the stream.
        if self.untallied < GLANCE_RECORDS and np.minimum(labels, owners).max() == NONE:
            return []
        findings = self._tally()
        self.sample.thin(self.now)
        random = np.random.default_rng([self.options.seed, self.now])
        # While every record has a label, nothing new can be among them.
        hopeful = (self.sample.labels[-GLANCE_RECORDS:] == NONE).any()
        searching = self.schedule.due(self.now, self.surges.strongest * hopeful)
        if self.now >= self.next_study or (searching and self._has_news()):
            self._study(random)
        self.nursery.tend()
        if searching and self.known.cohesion:
            found, warmth = self.scout.look(self.now, self.schedule.thorough, random)
            self.schedule.note(self.now, warmth, len(found))
            findings += found
        return findings

    def _tally(self) -> list[Finding]:
        sample, prototypes = self.sample, self.prototypes
        first, self.untallied = len(sample) - self.untallied, 0
        labels, owners = sample.labels[first:], sample.owners[first:]
        labelled, timed = labels != NONE, ~sample.settled[first:]
        self.labels += int(labelled.sum())
        self.drift.advance(int(timed.sum()))
        self.life.advance(int(timed.sum()), int(labelled.sum()))
        self.surges.watch(sample, first)
        taken = owners[timed & (owners != NONE)]
        prototypes.taken += np.bincount(taken, minlength=len(prototypes))
        self.life.count(prototypes.classes[taken])
        findings = self.life.label(labels[labelled], prototypes.classes_of(owners[labelled]))
        self.drift.subjects += sum(finding["type"] == "class_merged" for finding in findings)
        return findings + self.life.retire_silent(self.now, prototypes)

    def _has_news(self) -> bool:
        """Whether so many labels have come that the known classes' centres are out of date."""
        growth = LABEL_GROWTH if self.labels_studied < ANCHORS else STUDY_GROWTH
        return self.now >= FIRST_STUDY and self.labels > growth * self.labels_studied

    def _study(self, random: np.random.Generator) -> None:
        """Bring the space and the known classes up to date, and the sample with them."""
        sample = self.sample
        self.next_study = min(int(STUDY_GROWTH * self.now), self.now + LONGEST_STUDY_WAIT)
        if self.now < FIRST_STRETCH:
            self.next_study = min(self.next_study, FIRST_STRETCH)
        self.labels_studied = self.labels
        weights = self.vocabulary.weigh(sample.indptr, sample.words, sample.counts)
        points = sample.refold(space.fold(self.vocabulary, sample.indptr, sample.words, weights))
        self.space.study(points, random)
        sample.values[:] = self.space.normalise(points).values
        if self.now >= FIRST_STRETCH and self.labels < FEWEST_LABELS and not self.life.branches:
            self.nursery.group_first_stretch(self.now, random)
        self.nursery.house_first_records()
        self.known.study(sample, self.space, self.tree.survivors())
