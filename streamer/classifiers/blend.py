"""The default classifier: several scores that fail in different ways, weighted by how they do."""

from collections.abc import Iterator

import numpy as np

from streamer.arrays import Doubles, Flags, Floats, Ints, grown
from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.classifier import Classifier
from streamer.classifiers.evidence import WordEvidence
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
    "frequency": 0.3,
    "topics": 0.1,
    "exemplars": 2.0,
}
LINEAR, FREQUENCY, TOPICS, EXEMPLARS = 0, 3, 4, 5
WORDS = slice(0, 3)

SCORES_AT_ONCE = 2**17  # records by classes
LABELS_AT_ONCE = 256

# Exemplars cost as much as a dense vector does, so they are kept only for records that nearly are.
DENSE_WORDS = 4096  # in the vocabulary, at most
DENSE_SHARE = 1 / 32  # of the vocabulary in a mean record, at least
DENSE_CLASSES = 512
TRIAL_LABELS = 1024  # exemplars are reviewed this often
LEAST_GAIN = 0.01  # nats of log loss a record, for them to stay on
REST_LABELS = 65_536  # before they are tried again


class Blend(Classifier):
    saved = (
        *("words", "profiles", "exemplars", "mixer", "fading"),
        *("sizes", "length", "trial", "gain"),
    )

    def __init__(self, options: ModelOptions, tree: Tree, without: str = "") -> None:
        """`without` names a part to leave out, so that its worth can be measured."""
        super().__init__(options, tree)
        self.words = WordEvidence(tree)
        self.profiles = TopicProfiles(options.topics, options.half_life)
        self.exemplars = Exemplars()
        self.mixer = Mixer(np.array(list(PARTS.values())))
        self.fading = Fading(options.half_life)
        self.sizes: Doubles = np.zeros(0)  # each class's labelled records, faded
        self.length = 0.0  # the words of all those records
        self.trial = 0  # labels since the exemplars' last review; negative while they rest
        self.gain = 0.0  # the log loss that they have saved since
        self._wanted = np.array([name != without for name in PARTS])

    def score(self, batch: Batch) -> Floats:
        used = self._used(batch)
        scores = None if used[EXEMPLARS] else self.words.fused_score(batch)
        if scores is None:
            scores = np.empty((len(batch), len(self.tree)), np.float32)
            for rows, piece in self._pieces(batch, 1024):
                scores[rows] = self.mixer.mix(self._parts(piece, used), used)
            return scores
        weights = self.mixer.weights_of(used)
        scores += weights[FREQUENCY] * self._frequencies()
        if batch.topics is not None and weights[TOPICS]:
            profiled = self.profiles.score(batch.topics)
            scores[:, : profiled.shape[1]] += weights[TOPICS] * profiled
        return scores

    def learn(self, batch: Batch, labels: Ints) -> None:
        for rows, piece in self._pieces(batch, LABELS_AT_ONCE):
            self._learn_piece(piece, labels[rows])

    def forget_words(self, slots: Ints) -> None:
        self.words.forget_words(slots)
        self.exemplars.forget_words(slots)

    def _parts(self, batch: Batch, used: Flags) -> Floats:
        """Each part's scores: (parts, records, classes)."""
        parts = np.zeros((len(PARTS), len(batch), len(self.tree)), np.float32)
        self.words.score(batch, parts[WORDS])
        parts[FREQUENCY] = self._frequencies()
        if batch.topics is not None:
            profiled = self.profiles.score(batch.topics)
            parts[TOPICS, :, : profiled.shape[1]] = profiled
        if used[EXEMPLARS]:
            self.exemplars.score(batch, parts[EXEMPLARS])
        return parts

    def _learn_piece(self, batch: Batch, labels: Ints) -> None:
        used = self._used(batch)
        parts = self._parts(batch, used)
        self._judge(parts, used, labels)
        fade = self.fading.advance(len(batch))
        weights = self.mixer.weights_of(_but_exemplars(used))[WORDS]
        self.words.learn(batch, labels, parts[LINEAR], fade, weights)
        if batch.topics is not None:
            self.profiles.learn(batch.topics, labels)
        self.sizes = self._class_sizes() * fade + np.bincount(labels, minlength=len(self.tree))
        self.length = self.length * fade + len(batch.words)
        self.trial += len(batch)
        if self.trial >= TRIAL_LABELS:
            self.trial = 0 if self.gain > LEAST_GAIN * self.trial else -REST_LABELS
            self.gain = 0.0
        if self._suits_exemplars(batch):
            self.exemplars.learn(batch, labels, fade)
        elif len(self.exemplars):
            self.exemplars = Exemplars()

    def _judge(self, parts: Floats, used: Flags, labels: Ints) -> None:
        """Weigh the parts by the records whose class they could have known."""
        taught = self._class_sizes() > 0
        known = taught[labels]
        if not known.all():
            parts, labels = np.ascontiguousarray(parts[:, known]), labels[known]
        if not len(labels):
            return
        if used[EXEMPLARS]:
            others = _but_exemplars(used)
            worse, better = (self.mixer.losses(parts, u, labels, taught) for u in (others, used))
            self.gain += float((worse - better).sum())
        self.mixer.learn(parts, used, labels, taught)

    def _used(self, batch: Batch) -> Flags:
        used = self._wanted.copy()
        used[TOPICS] &= batch.topics is not None
        used[EXEMPLARS] = len(self.exemplars) > 0 and self._suits_exemplars(batch)
        return used

    def _suits_exemplars(self, batch: Batch) -> bool:
        return bool(
            self._wanted[EXEMPLARS]
            and self.trial >= 0
            and batch.n_words <= DENSE_WORDS
            and len(self.tree) <= DENSE_CLASSES
            and self.length >= DENSE_SHARE * batch.n_words * self.sizes.sum()
        )

    def _class_sizes(self) -> Doubles:
        return grown(self.sizes, len(self.tree))[: len(self.tree)]

    def _frequencies(self) -> Floats:
        return np.log1p(self._class_sizes(), dtype=np.float32)

    def _pieces(self, batch: Batch, most: int) -> Iterator[tuple[slice, Batch]]:
        stride = max(1, min(most, max(32, SCORES_AT_ONCE // len(self.tree))))
        for start in range(0, len(batch), stride):
            rows = slice(start, min(start + stride, len(batch)))
            yield rows, batch if stride >= len(batch) else batch.take(np.arange(start, rows.stop))


def _but_exemplars(used: Flags) -> Flags:
    others = used.copy()
    others[EXEMPLARS] = False
    return others
