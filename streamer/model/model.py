"""Joins the stages: each record is predicted first, and only then learned."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from streamer.arrays import Floats, Ints
from streamer.batch import Batch
from streamer.classes.commands import Command
from streamer.classes.curation import Curator
from streamer.classes.tree import Tree
from streamer.classifiers.calibration import Calibrated
from streamer.classifiers.catalogue import make_classifier
from streamer.discovery.catalogue import make_detector
from streamer.discovery.detector import NONE, Arrivals, Finding, Routing
from streamer.model import explanation, reports, steps
from streamer.model.chooser import Chooser
from streamer.model.events import Event, Stamper
from streamer.model.ledger import Ledger
from streamer.model.predictions import Predictions, joined
from streamer.model.stopwatch import Stopwatch
from streamer.model.view import ClassDetail, Explanation, Figures, View
from streamer.options import ModelOptions
from streamer.records.labels import clean_label
from streamer.records.records import LateLabel, Records, Reject
from streamer.records.vocabulary import Vocabulary
from streamer.state import State, Stateful
from streamer.topics.online import OnlineTopics


class Outcome(NamedTuple):
    predictions: Predictions
    events: list[Event]
    rejects: list[Reject]  # labels that could not be learned; the decoder's are not repeated


class Opinion(NamedTuple):
    """What the classifier and the detector make of a batch."""

    chances: Floats
    guesses: Ints
    certainty: Floats
    routing: Routing


class Model(Stateful):
    """One thread at a time may use a model. `clock` gives seconds since 1970, for events."""

    saved = (
        *("tree", "vocabulary", "topics", "classifier", "detector"),
        *("ledger", "curator", "stamper"),
    )

    def __init__(self, options: ModelOptions, clock: Callable[[], float] = time.time) -> None:
        self.options = options
        self.clock = clock
        self.tree = Tree(options.max_classes)
        self.vocabulary = Vocabulary(options.max_words, options.keep_text)
        self.topics = OnlineTopics(options.model, options.topics, options.seed)
        self.classifier = Calibrated(make_classifier(options, self.tree))
        self.detector = make_detector(options, self.tree, self.vocabulary)
        self.ledger = Ledger(options, self.tree)
        self.curator = Curator(self.tree, self.ledger.has_labels)
        self.stamper = Stamper()
        self.stopwatch = Stopwatch()
        self._choosers: dict[tuple[int, int], Chooser] = {}

    def process(self, records: Records) -> Outcome:
        """Predict each record, then learn from it, its label and the late labels."""
        parts: list[Predictions] = []
        events: list[Event] = []
        rejects: list[Reject] = []
        remaining = steps.Steps(records)
        while remaining:
            self.stopwatch.start()
            first = self.ledger.history.records
            start, stop, late_labels = remaining.take(*self.step_limits())
            findings: list[Finding] = []
            if start < stop:
                step = records if stop - start == len(records) else records.slice(start, stop)
                parts.append(self._step(step, findings, rejects))
            if late_labels:
                findings += self._learn_late(late_labels, first, rejects)
            self.ledger.recent.trim()
            if findings:
                events += self._announce(findings)
            self.stopwatch.lap("bookkeeping")
        return Outcome(joined(parts) if parts else self._no_predictions(), events, sorted(rejects))

    def step_limits(self) -> tuple[int, int]:
        """The most records, and the most labels, that the next step may hold."""
        seen = self.ledger.history.records
        return (
            steps.records_per_step(seen, len(self.tree), self.detector.watchful),
            steps.labels_per_step(self.ledger.labels),
        )

    def predict(self, records: Records) -> Predictions:
        """Changes nothing, and looks at no label."""
        parts = []
        size = steps.records_at_once(len(self.tree))
        for start in range(0, len(records), size):
            terms = records.terms
            if len(records) > size:
                terms = terms.slice(start, min(start + size, len(records)))
            self.stopwatch.start()
            batch = self.vocabulary.lookup(terms)
            self.stopwatch.lap("vocabulary")
            topics = self._infer(batch)
            self.stopwatch.lap("topics")
            chances, guesses, _, routing = self._consider(_with_topics(batch, topics))
            parts.append(self._chooser().decide(chances, guesses, routing, topics))
        return joined(parts) if parts else self._no_predictions()

    def probabilities(self, batch: Batch) -> np.ndarray:
        """Every class's final probability, (records, len(tree)). Changes nothing."""
        self.stopwatch.start()
        opinion = self._consider(_with_topics(batch, self._infer(batch)))
        return self._chooser().blend(opinion.chances, opinion.routing)

    def explain(self, records: Records) -> list[Explanation]:
        """Which words decided each record. Changes nothing."""
        return explanation.explain(self, records)

    def declare(self, labels: Iterable[str]) -> None:
        """Create classes before any record has them. Declaring one again changes nothing."""
        for label in filter(None, map(clean_label, labels)):
            self.tree.declare(label)

    def curate(self, command: Command) -> list[Event]:
        """A refusal raises TreeError and changes nothing."""
        finding = self.curator.apply(command)
        return self.stamper.stamp([finding], (self.tree.version,), self.clock())

    def figures(self) -> Figures:
        return reports.figures(self)

    def view(self, topics: bool = True) -> View:
        """Finding the topics' words is most of the cost."""
        return reports.view(self, topics)

    def detail(self, class_id: int) -> ClassDetail:
        return reports.detail(self, class_id)

    def structure(self) -> State:
        """The small part of the state that births, curation and drift events change."""
        return {
            "tree": self.tree.state(),
            "curator": self.curator.state(),
            "branches": self.detector.branches(),
            "drift": self.ledger.drift.announcements(),
        }

    def adopt(self, structure: State) -> None:
        """Take on the `structure()` of a later self. That of an earlier one is ignored."""
        if structure["tree"]["version"] >= self.tree.version:
            self.tree.restore(structure["tree"])
            self.curator.restore(structure["curator"])
            self.detector.adopt(structure["branches"])
            self.ledger.drift.adopt(structure["drift"])

    def _step(
        self, records: Records, findings: list[Finding], rejects: list[Reject]
    ) -> Predictions:
        lap = self.stopwatch.lap
        batch, evicted = self.vocabulary.learn(records.terms)
        if len(evicted):
            for part in (self.topics, self.classifier, self.detector):
                part.forget_words(evicted)
            self.ledger.recent.forget_words(evicted, self.ledger.history.records)
        lap("vocabulary")
        topics = self.topics.learn(batch, self.vocabulary.informative)
        batch = _with_topics(batch, topics)
        lap("topics")
        chances, guesses, certainty, routing = self._consider(batch)
        predictions = self._chooser().decide(chances, guesses, routing, topics)

        # The predictions are final, so the labels may now be read.
        self.stamper.read(records)
        labels, drift = self.ledger.enter(records, batch, predictions, self.clock(), rejects)
        (rows,) = (labels != NONE).nonzero()
        lap("bookkeeping")
        if len(rows) == len(batch):
            self.classifier.learn(batch, labels, chances)
        elif len(rows):
            self.classifier.learn(batch.take(rows), labels[rows], chances[rows])
        lap("classifier")
        excerpts = records.excerpts if self.options.keep_text else [""] * len(records)
        findings += drift + self.detector.observe(
            Arrivals(batch, records.ids, excerpts, labels, guesses, certainty, routing)
        )
        lap("discovery")
        return predictions

    def _infer(self, batch: Batch) -> Floats:
        return self.topics.infer(batch, self.vocabulary.informative)

    def _consider(self, batch: Batch) -> Opinion:
        chances = np.ascontiguousarray(self.classifier.probabilities(batch), np.float32)
        guesses, certainty = self._chooser().guess(chances)
        self.stopwatch.lap("classifier")
        routing = self.detector.route(batch, guesses, certainty)
        self.stopwatch.lap("discovery")
        return Opinion(chances, guesses, certainty, routing)

    def _learn_late(
        self, arrived: list[tuple[int, LateLabel]], first: int, rejects: list[Reject]
    ) -> list[Finding]:
        numbers, labels, findings = self.ledger.enter_late(arrived, first, rejects)
        if not len(numbers):
            return findings
        indptr, words, counts = self.ledger.recent.contents(numbers)
        weights = self.vocabulary.weigh(indptr, words, counts)
        batch = Batch(indptr, words, counts, weights, self.vocabulary.size)
        self.stopwatch.lap("bookkeeping")
        batch = _with_topics(batch, self._infer(batch))
        self.stopwatch.lap("topics")
        self.classifier.learn(batch, labels)
        self.stopwatch.lap("classifier")
        findings += self.detector.observe_late(batch, self.ledger.recent.ids(numbers), labels)
        self.stopwatch.lap("discovery")
        return findings

    def _announce(self, findings: list[Finding]) -> list[Event]:
        events = self.stamper.stamp(findings, self.ledger.moment, self.clock())
        for event in events:
            if event["type"] == "class_discovered":
                self.tree.nodes[event["class_id"]].alerted = event["time"]
        return events

    def _chooser(self) -> Chooser:
        taught = self.classifier.taught
        key = self.tree.version, int(np.count_nonzero(taught))
        if key not in self._choosers:
            self._choosers = {key: Chooser(self.tree, self.ledger.layout, taught)}
        return self._choosers[key]

    def _no_predictions(self) -> Predictions:
        ids, values = np.zeros(0, np.int32), np.zeros(0, np.float32)
        topics = np.zeros((0, self.options.topics), np.float32)
        labels = self.ledger.layout.labels
        return Predictions(ids, ids, labels, values, values.reshape(0, 0), values, topics)


def _with_topics(batch: Batch, topics: Floats) -> Batch:
    return Batch(batch.indptr, batch.words, batch.counts, batch.weights, batch.n_words, topics)
