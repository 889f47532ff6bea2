"""The default classifier: several scores that fail in different ways, weighted by how they do."""

from collections.abc import Iterator

import numpy as np

from streamer.arrays import Flags, Floats, Ints, grown
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.classifier import MANY_CLASSES, SHORTLIST, Classifier
from streamer.classifiers.evidence import Lesson, WordEvidence
from streamer.classifiers.exemplars import Exemplars
from streamer.classifiers.fading import Fading
from streamer.classifiers.mixer import Mixer
from streamer.classifiers.profiles import TopicProfiles
from streamer.options import ModelOptions

# Each part's first weight, which is also how far that weight is expected to move.
PARTS = {
    "linear": 3.0,
    "hierarchy": 0.3,
    "complement": 1.0,
    "topics": 0.1,
    "exemplars": 2.0,
}
LINEAR, TOPICS, EXEMPLARS = 0, 3, 4
WORDS = slice(0, 3)

RECORDS_AT_ONCE = 256  # so that their scores stay in the cache
EXPECTED = 0.9  # a label that was given a lower probability is a surprise

# Exemplars cost as much as a dense vector does, so they are kept only for records that nearly are.
DENSE_WORDS = 4096  # in the vocabulary, at most
DENSE_SHARE = 1 / 32  # of the vocabulary in a mean record, at least
DENSE_CLASSES = 512
TRIAL_LABELS = 1024  # exemplars are reviewed this often
LEAST_GAIN = 0.01  # nats of log loss a record, for them to stay on
REST_LABELS = 65_536  # before they are tried again


class Blend(Classifier):
    tempered = True
    saved = (
        *("words", "profiles", "exemplars", "mixer", "fading"),
        *("taught", "records", "length", "trial", "gain"),
    )

    def __init__(self, options: ModelOptions, tree: Tree, without: str = "") -> None:
        """`without` names a part to leave out, so that its worth can be measured."""
        super().__init__(options, tree)
        self.words = WordEvidence(tree)
        self.profiles = TopicProfiles(options.topics, options.half_life)
        self.exemplars = Exemplars()
        self.mixer = Mixer(np.array(list(PARTS.values())))
        self.fading = Fading(options.half_life)
        self.taught: Flags = np.zeros(0, bool)
        self.records = 0.0  # labelled ones, faded
        self.length = 0.0  # the words of all those records
        self.trial = 0  # labels since the exemplars' last review; negative while they rest
        self.gain = 0.0  # the log loss that they have saved since
        self._wanted = np.array([name != without for name in PARTS])

    def score(self, batch: Batch) -> Floats:
        used = self._used(batch)
        scores = None if used[EXEMPLARS] else self.words.fused_score(batch)
        if scores is not None:
            if used[TOPICS] and batch.topics is not None:
                profiled = self.profiles.score(batch.topics)
                profiled *= self.mixer.weights_of(used)[TOPICS]
                scores[:, : profiled.shape[1]] += profiled
            return scores
        scores = np.full((len(batch), len(self.tree)), -np.inf, np.float32)
        for rows, piece in _pieces(batch):
            columns, parts = self._parts(piece, used, np.full(len(piece), -1, np.int32))
            if self._prunes:
                np.put_along_axis(scores[rows], columns, self.mixer.mix(parts, used), axis=1)
            else:
                scores[rows] = self.mixer.mix(parts, used)
        return scores

    def learn(self, batch: Batch, labels: Ints) -> None:
        for rows, piece in _pieces(batch):
            self._learn_piece(piece, labels[rows])

    def forget_words(self, slots: Ints) -> None:
        self.words.forget_words(slots)
        self.exemplars.forget_words(slots)

    @property
    def _prunes(self) -> bool:
        return len(self.tree) > MANY_CLASSES

    def _parts(self, batch: Batch, used: Flags, labels: Ints) -> tuple[Ints, Floats]:
        """The classes in play for each record, and each part's scores: (parts, records, those).

        A record's label is always in play, unless it is -1.
        """
        width = SHORTLIST if self._prunes else len(self.tree)
        parts = np.zeros((len(PARTS), len(batch), width), np.float32)
        topics = batch.topics if used[TOPICS] else None
        if self._prunes:
            mix = self.mixer.weights_of(used)[WORDS]
            columns = self.words.shortlist(batch, labels, self._taught(), mix, parts[WORDS])
            if topics is not None and len(self.profiles.sizes):
                parts[TOPICS] = self.profiles.score_some(topics, columns)
            return columns, parts
        self.words.score(batch, parts[WORDS])
        if topics is not None:
            profiled = self.profiles.score(topics)
            parts[TOPICS, :, : profiled.shape[1]] = profiled
        if used[EXEMPLARS]:
            self.exemplars.score(batch, parts[EXEMPLARS])
        return np.arange(width, dtype=np.int32)[None].repeat(len(batch), axis=0), parts

    def _learn_piece(self, batch: Batch, labels: Ints) -> None:
        used, self.taught = self._used(batch), self._taught()
        known = np.where(self.taught[labels], labels, -1)
        columns, parts = self._parts(batch, used, known)
        surprising = self._judge(columns, parts, used, known)
        fade = self.fading.advance(len(batch))
        weights = self.mixer.weights_of(_but_exemplars(used))[WORDS]
        self.words.learn(Lesson(batch, labels, columns, parts[LINEAR], surprising), fade, weights)
        if batch.topics is not None:
            self.profiles.learn(batch.topics, labels, urgent=bool(known.min() < 0))
        self.taught[labels] = True
        self.records = self.records * fade + len(batch)
        self.length = self.length * fade + len(batch.words)
        self.trial += len(batch)
        if self.trial >= TRIAL_LABELS:
            self.trial = 0 if self.gain > LEAST_GAIN * self.trial else -REST_LABELS
            self.gain = 0.0
        if self._suits_exemplars(batch):
            self.exemplars.learn(batch, labels, fade)
        elif len(self.exemplars):
            self.exemplars = Exemplars()

    def _judge(self, columns: Ints, parts: Floats, used: Flags, known: Ints) -> Flags:
        """Weigh the parts by the records whose class is known, not -1. Returns the surprises."""
        novel = known < 0
        if novel.all():
            return novel
        answers = known
        allowed = self.taught
        if self._prunes:
            places = (columns == known[:, None]).argmax(axis=1)
            answers, allowed = np.where(novel, -1, places).astype(np.int32), allowed[columns]
        right = np.arange(len(answers)), answers
        chances = self.mixer.chances(parts, used, allowed)
        if used[EXEMPLARS]:
            without = self.mixer.chances(parts, _but_exemplars(used), allowed)
            self.gain += float(np.log(chances[right][~novel] / without[right][~novel]).sum())
        self.mixer.learn(parts, used, chances, answers)
        return novel | (chances[right] < EXPECTED)

    def _used(self, batch: Batch) -> Flags:
        used = self._wanted.copy()
        used[TOPICS] = batch.topics is not None and used[TOPICS]
        used[EXEMPLARS] = len(self.exemplars) > 0 and self._suits_exemplars(batch)
        return used

    def _suits_exemplars(self, batch: Batch) -> bool:
        return bool(
            self._wanted[EXEMPLARS]
            and self.trial >= 0
            and batch.n_words <= DENSE_WORDS
            and len(self.tree) <= DENSE_CLASSES
            and self.length >= DENSE_SHARE * batch.n_words * self.records
        )

    def _taught(self) -> Flags:
        return grown(self.taught, len(self.tree))[: len(self.tree)]


def _pieces(batch: Batch) -> Iterator[tuple[slice, Batch]]:
    for start in range(0, len(batch), RECORDS_AT_ONCE):
        rows = slice(start, min(start + RECORDS_AT_ONCE, len(batch)))
        whole = len(batch) <= RECORDS_AT_ONCE
        yield rows, batch if whole else batch.take(np.arange(start, rows.stop))


def _but_exemplars(used: Flags) -> Flags:
    others = used.copy()
    others[EXEMPLARS] = False
    return others
