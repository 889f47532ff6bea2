"""A kernel machine over remembered records, for dense vectors such as an image's visual words."""

import numpy as np

from streamer.arrays import Floats, Ints, Rows, grown
from streamer.batch import Batch
from streamer.kernels import margins
from streamer.state import State, Stateful

CAPACITY = 2048
# Vectors are rounded to whole numbers at this length. Their products are then exact in float32
# in any order of summing, so the likenesses need not be stored to come back the same.
LENGTH = 2048
SHARPNESS = 2.5  # the kernel falls by e to this power at the mean distance between records
VOTE_LIMIT = 3.0  # the machine's C
REVISITS = 24  # older records trained on again, for each new one
IDLE_AGEING = 8  # how much sooner a record goes if it casts no vote


class Exemplars(Stateful):
    """A class's score is the sum of the records' votes, each times exp(gamma * (cosine - 1))."""

    saved = ("labels", "limits", "ages", "gamma", "cursor")

    def __init__(self) -> None:
        self.labels: Ints = np.zeros(0, np.int32)
        self.limits: Floats = np.zeros(0, np.float32)
        self.ages: Floats = np.zeros(0, np.float32)
        self.gamma = 1.0
        self.cursor = 0  # the next record to revisit
        self._vectors: Floats = np.zeros((0, 0), np.float32)  # (records, words)
        self._votes: Floats = np.zeros((0, 0), np.float32)  # (classes, records)
        self._likeness: Floats | None = None  # of each pair of records; only learning needs it

    def __len__(self) -> int:
        return len(self.labels)

    def score(self, batch: Batch, out: Floats) -> None:
        """Fill in `out`, which holds (records, classes) zeros."""
        votes = self._votes[: out.shape[1], : len(self)]
        out[:, : len(votes)] = self._compare(self._dense(batch)) @ votes.T

    def learn(self, batch: Batch, labels: Ints, fade: float) -> None:
        """At most CAPACITY records. What was learned before is scaled by `fade`."""
        if fade < 1:
            self.limits *= np.float32(fade)
            self._votes *= np.float32(fade)
            self._votes[np.abs(self._votes) < 1e-9] = 0
        before = len(self)
        places = self._admit(labels)
        self._vectors = grown(self._vectors, len(self), batch.n_words)
        self._vectors[places] = self._dense(batch)
        self._votes = grown(self._votes, 0, len(self))
        if (missing := labels.max() + 1 - len(self._votes)) > 0:
            self._votes = np.pad(self._votes, ((0, missing), (0, 0)))
        self._votes[:, places] = 0
        if len(self).bit_length() > before.bit_length():
            self._choose_gamma()
        older = (self.cursor + np.arange(min(REVISITS * len(batch), 2 * len(self)))) % len(self)
        self.cursor = int(older[-1]) + 1
        visits = np.concatenate([places, older, places])
        classes = np.flatnonzero(np.bincount(self.labels))
        likeness = self._renew_likeness(places)
        margins.revisit(likeness, self._votes, self.labels, self.limits, visits, classes)

    def forget_words(self, slots: Ints) -> None:
        slots = slots[slots < self._vectors.shape[1]]
        holders = np.flatnonzero(self._vectors[:, slots].any(axis=1))
        if len(holders):
            self._vectors[:, slots] = 0
            self._renew_likeness(holders)

    def state(self) -> State:
        vectors = self._vectors[: len(self)].astype(np.int16)
        return {**super().state(), "vectors": vectors, "votes": self._votes[:, : len(self)].copy()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._vectors, self._votes = state["vectors"].astype(np.float32), state["votes"]

    def _admit(self, labels: Ints) -> Rows:
        """Places for new records. Those that make way are old, idle, and of a crowded class."""
        before = len(self)
        extra = min(len(labels), CAPACITY - before)
        places = np.arange(before, before + extra)
        self.ages += len(labels)
        if extra < len(labels):
            idle = self._votes[self.labels, np.arange(before)] < 1e-3
            spare = self.ages * np.bincount(self.labels)[self.labels] * (1 + IDLE_AGEING * idle)
            places = np.append(places, np.argsort(-spare, kind="stable")[: len(labels) - extra])
        if extra:
            self.labels = np.pad(self.labels, (0, extra))
            self.limits, self.ages = np.pad(self.limits, (0, extra)), np.pad(self.ages, (0, extra))
        self.labels[places], self.limits[places], self.ages[places] = labels, VOTE_LIMIT, 0
        return places

    def _dense(self, batch: Batch) -> Floats:
        width = self._vectors.shape[1]
        dense = np.zeros((len(batch), max(width, batch.n_words)), np.float32)
        starts = np.repeat(np.arange(len(batch)) * dense.shape[1], np.diff(batch.indptr))
        dense.ravel()[starts + batch.words] = np.rint(batch.weights * LENGTH)
        return dense[:, :width]

    def _compare(self, vectors: Floats) -> Floats:
        products = vectors @ self._vectors[: len(self)].T
        products -= LENGTH**2
        products *= np.float32(self.gamma / LENGTH**2)
        return np.exp(products, out=products)

    def _choose_gamma(self) -> None:
        centre = self._vectors[: len(self)].mean(axis=0, dtype=float) / LENGTH
        self.gamma = SHARPNESS / max(1 - float(np.square(centre).sum()), 0.05)
        self._likeness = None

    def _renew_likeness(self, changed: Rows) -> Floats:
        if self._likeness is None:
            self._likeness = self._compare(self._vectors[: len(self)])
        else:
            self._likeness = grown(self._likeness, len(self), len(self))
            rows = self._compare(self._vectors[changed])
            self._likeness[changed, : len(self)] = rows
            self._likeness[: len(self), changed] = rows.T
        return self._likeness
