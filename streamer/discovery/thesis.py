"""SOLHS as Bakhtiari 2014, chapter 3, defines it: a band of likelihoods for each dominant class.

It judges single records, so it also opens branches where nothing is new. It is here for comparison.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, structs

from streamer.arrays import Flags, Floats, Ints, Rows
from streamer.batch import Batch
from streamer.classes.tree import ROOT, Tree
from streamer.discovery.detector import NONE, Arrivals, Detector, Finding, Routing
from streamer.discovery.thesis_bands import Bands, lengths_of
from streamer.options import ModelOptions
from streamer.records.vocabulary import Vocabulary
from streamer.state import State

# The thesis gives none of these numbers.
ENOUGH = 50  # buffered records that become a branch
MOST_BRANCHES = 60
MOST_BUFFERS, BUFFER_WORDS = 512, 8192
BRANCH_WORDS = 1024  # in `branches()`
TOP_WORDS, EXAMPLES = 10, 5

OUTSIDE = math.erfc(math.sqrt(0.5))  # the share of a normal law beyond one standard deviation


class Buffer(Struct):
    """The records that a dominant class fitted best, but outside its band."""

    judged: int  # with those inside it
    words: Any
    counts: Any
    ids: list[str]
    lengths: list[float]
    examples: list[dict[str, str]]

    def add(self, batch: Batch, ids: list[str], excerpts: list[str]) -> None:
        words, places = np.unique(np.append(self.words, batch.words), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, batch.counts)).astype(np.float32)
        kept = np.argsort(-counts, kind="stable")[:BUFFER_WORDS]
        self.words, self.counts = words[kept], counts[kept]
        self.ids += ids
        self.lengths += lengths_of(batch).tolist()
        shown = [
            {"id": i, "text": t} if t else {"id": i} for i, t in zip(ids, excerpts, strict=True)
        ]
        self.examples = (self.examples + shown)[:EXAMPLES]


class Verdicts(NamedTuple):
    dominant: Rows  # each record's likeliest dominant class
    judged: Flags  # it has words, and no branch is likelier
    outside: Flags  # of that class's band


class ThesisDetector(Detector):
    """A record goes to its likeliest dominant class or branch. A branch has no band."""

    saved = ("bands", "born")
    watchful = True

    def __init__(self, options: ModelOptions, tree: Tree, vocabulary: Vocabulary) -> None:
        super().__init__(options, tree, vocabulary)
        self.bands = Bands(options, tree)
        self.born: list[dict[str, Any]] = []
        self._buffers: dict[int, Buffer] = {}

    def route(self, batch: Batch, guesses: Ints, certainty: Floats) -> Routing:
        dominant = np.flatnonzero(self.bands.dominant)
        if not len(dominant):
            return super().route(batch, guesses, certainty)
        rows, scores = np.arange(len(batch)), self.bands.likelihoods(batch)
        best = dominant[scores[:, dominant].argmax(axis=1)]
        distances = self.bands.distances(best, scores[rows, best])
        branches, lead = np.full(len(batch), NONE, np.int32), np.zeros(len(batch))
        filled = np.diff(batch.indptr) > 0
        if rivals := [branch["class_id"] for branch in self.born]:  # dismissed ones too
            rival = np.array(rivals)[scores[:, rivals].argmax(axis=1)]
            lead = scores[rows, rival] - scores[rows, best]
            branches = np.where(filled & (lead > 0), rival, NONE).astype(np.int32)
        return Routing(
            branch=branches,
            share=((1 + np.tanh(lead / 2)) / 2 * (branches != NONE)).astype(np.float32),
            novelty=(1 - 1 / (1 + distances**2)).astype(np.float32),  # a half at the band's edge
            working=Verdicts(best, filled & (branches == NONE), distances > 1),
        )

    def observe(self, arrivals: Arrivals) -> list[Finding]:
        labelled = arrivals.labels != NONE
        if labelled.any():
            self.bands.learn(
                arrivals.batch.take(np.flatnonzero(labelled)), arrivals.labels[labelled]
            )
        verdicts: Verdicts | None = arrivals.routing.working
        if verdicts is None:
            return []
        findings = []
        judged = verdicts.judged & ~labelled
        for dominant in np.unique(verdicts.dominant[judged]).tolist():
            if len(self.born) >= MOST_BRANCHES or self.tree.full:
                self._buffers.clear()
                break
            own = judged & (verdicts.dominant == dominant)
            buffer = self._buffer(dominant)
            buffer.judged += int(own.sum())
            if len(rows := np.flatnonzero(own & verdicts.outside)):
                ids, excerpts = (
                    [of[i] for i in rows.tolist()] for of in (arrivals.ids, arrivals.excerpts)
                )
                buffer.add(arrivals.batch.take(rows), ids, excerpts)
            if len(buffer.ids) >= ENOUGH:
                findings.append(self._open_branch(dominant, buffer, arrivals.ids[-1]))
        return findings

    def observe_late(self, batch: Batch, ids: Sequence[str], labels: Ints) -> list[Finding]:
        self.bands.learn(batch, labels)
        return []

    def forget_words(self, slots: Ints) -> None:
        self.bands.forget_words(slots)
        for buffer in self._buffers.values():
            kept = ~np.isin(buffer.words, slots)
            buffer.words, buffer.counts = buffer.words[kept], buffer.counts[kept]

    def branches(self) -> State:
        return {"born": self.born}

    def adopt(self, branches: State) -> None:
        for branch in branches.get("born", [])[len(self.born) :]:
            slots = self.vocabulary.admit(branch["hashes"], branch["spellings"])
            self._estimate(branch, slots[slots >= 0], branch["counts"][slots >= 0])

    def describe(self, class_id: int) -> dict[str, Any]:
        for branch in self.born:
            if branch["class_id"] == class_id:
                nearest = self.tree.label(self.tree.survivor(branch["dominant"]))
                words, examples = branch["top_words"], branch["examples"]
                return {"top_words": words, "examples": examples, "nearest": nearest}
        return {}

    def state(self) -> State:
        buffers = {str(owner): structs.asdict(buffer) for owner, buffer in self._buffers.items()}
        return super().state() | {"buffers": buffers}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._buffers = {int(owner): Buffer(**fields) for owner, fields in state["buffers"].items()}

    def _buffer(self, dominant: int) -> Buffer:
        if dominant not in self._buffers:
            if len(self._buffers) >= MOST_BUFFERS:
                del self._buffers[min(self._buffers, key=lambda i: (len(self._buffers[i].ids), i))]
            empty = np.zeros(0, np.int32), np.zeros(0, np.float32)
            self._buffers[dominant] = Buffer(0, *empty, [], [], [])
        return self._buffers[dominant]

    def _open_branch(self, dominant: int, buffer: Buffer, trigger: str) -> Finding:
        vocabulary, words, size = self.vocabulary, buffer.words, len(buffer.ids)
        parent = max(self.tree.nodes[self.tree.survivor(dominant)].parent, ROOT)
        class_id = self.tree.add_branch(parent)
        shown = vocabulary.informative[words]
        weights = (buffer.counts * vocabulary.rarity[words])[shown]
        top = words[shown][np.argsort(-weights, kind="stable")[:TOP_WORDS]]
        branch = {
            "class_id": class_id,
            "dominant": dominant,
            "hashes": vocabulary.hashes(words[:BRANCH_WORDS]),
            "spellings": vocabulary.spell(words[:BRANCH_WORDS]),
            "counts": buffer.counts[:BRANCH_WORDS].copy(),
            "lengths": np.array(buffer.lengths),
            "top_words": vocabulary.spell(top),
            "examples": buffer.examples,
        }
        self._estimate(branch, words, buffer.counts)
        excess = size - OUTSIDE * buffer.judged
        spread = math.sqrt(2 * buffer.judged * OUTSIDE * (1 - OUTSIDE))
        return {
            "type": "class_discovered",
            "class_id": class_id,
            "label": self.tree.label(class_id),
            "parent": self.tree.label(parent),
            "trigger": trigger,
            "size": size,
            **self.describe(class_id),
            "p_value": math.erfc(excess / spread) / 2,  # for the reader: the rule has no test
            "reason": f"{size} of {buffer.judged} records lay outside the nearest class's band",
            "records": buffer.ids,
        }

    def _estimate(self, branch: dict[str, Any], words: Ints, counts: Floats) -> None:
        indptr = np.array([0, len(words)], np.int32)
        pooled = Batch(indptr, words, counts, counts, self.vocabulary.size)
        self.bands.add_branch(branch["class_id"], pooled, branch["lengths"])
        self._buffers.pop(branch["dominant"], None)
        self.born = [*self.born, branch]
