"""Gives each word a slot: its row in every table of the model. Stale words make room."""

from collections.abc import Callable, Sequence
from math import log

import numpy as np

from streamer.arrays import Flags, Floats, Hashes, Ints, Rows
from streamer.batch import Batch
from streamer.kernels import lexicon
from streamer.records.stop_words import RecentRecords, stop_words
from streamer.records.terms import PAIR, Terms
from streamer.state import State, Stateful

HALF_LIFE_RECORDS = 1_000_000  # of a word's frequency
REVIEW_RECORDS = 16_384  # the longest wait before rarities are brought up to date
SWEEP_SHARE = 4  # a sweep empties one slot in this many, so that sweeps are rare
COLUMNS = ("keys", "spellings", "frequency", "last_seen", "rarities", "telling")


class Vocabulary(Stateful):
    saved = ("size", "records", "faded_records", "reviewed_at", "evictions", "recent", "door")
    _vacant: Ints  # the empty slots, in rising order

    def __init__(self, max_words: int, keep_text: bool = True) -> None:
        self.keep_text = keep_text
        self.size = 0  # slots ever handed out; after a sweep, some are vacant
        self.records = 0
        self.faded_records = 0.0  # as of the last review
        self.reviewed_at = 0
        self.evictions = 0
        self.recent = RecentRecords()
        # Most pairs never recur. Once slots are scarce, a pair gets one when it is seen again.
        self.door = np.zeros(max_words // 2 + 1, np.uint16)
        self.keys = np.zeros(max_words, np.uint64)  # each word's hash; 0 in a vacant slot
        self.spellings = np.full(max_words, "", object)
        self.frequency = np.zeros(max_words, np.float32)  # records that held the word, faded
        self.last_seen = np.zeros(max_words, np.int64)
        self.rarities = np.zeros(max_words, np.float32)
        self.telling = np.zeros(max_words, np.bool_)
        self._reindex()

    def __len__(self) -> int:
        return len(self.keys) - len(self._vacant)

    @property
    def rarity(self) -> Floats:
        """Smoothed inverse document frequency, by slot."""
        return self.rarities[: self.size]

    @property
    def informative(self) -> Flags:
        """By slot: is it worth showing? Pairs and stop words are not."""
        return self.telling[: self.size]

    def learn(self, terms: Terms) -> tuple[Batch, Ints]:
        """The batch, and the slots whose old words every part must forget before using it."""
        slots, missing = lexicon.find(self._index, self.keys, terms.hashes)
        evicted = np.empty(0, np.int32)
        if missing and self.size == len(self.keys):
            lexicon.turn_away(self.door, terms.hashes, slots)
        if missing and self._enter(terms.hashes, slots, terms.spell):
            evicted = self._sweep(slots[slots >= 0], len(np.unique(terms.hashes[slots == -1])))
            self._enter(terms.hashes, slots, terms.spell)
        self.records += len(terms)
        lexicon.count(slots, self.frequency, self.last_seen, self.records)
        if self.records - self.reviewed_at > min(self.reviewed_at // 16, REVIEW_RECORDS):
            self._review()
        batch = self._batch(terms, slots, missing)
        if self.recent.add(batch, self.records):
            self._mark_stop_words()
        return batch, evicted

    def lookup(self, terms: Terms) -> Batch:
        """Changes nothing. Unknown words are dropped, but keep their share of a row's length."""
        return self._batch(terms, *lexicon.find(self._index, self.keys, terms.hashes))

    def admit(self, hashes: Hashes, spellings: Sequence[str]) -> Ints:
        """The slots of these words, new ones included; -1 where no slot is vacant."""
        hashes = np.ascontiguousarray(hashes, np.uint64)
        slots = self.slots(hashes)
        self._enter(hashes, slots, lambda entries: [spellings[entry] for entry in entries])
        return slots

    def slots(self, hashes: Hashes) -> Ints:
        """-1 for an unknown word."""
        return lexicon.find(self._index, self.keys, np.ascontiguousarray(hashes, np.uint64))[0]

    def hashes(self, slots: Ints | Rows) -> Hashes:
        return self.keys[slots]

    def spell(self, slots: Ints | Rows | Sequence[int]) -> list[str]:
        """Where text is not kept, a word is shown by its hash."""
        rows = np.asarray(slots, np.intp)
        pairs = zip(self.spellings[rows].tolist(), self.keys[rows].tolist(), strict=True)
        return [word or f"#{key >> 32:08x}" for word, key in pairs]

    def weigh(self, indptr: Ints, words: Ints, counts: Floats) -> Floats:
        """`Batch.weights`: log(1 + count) times rarity, each row scaled to unit length."""
        return lexicon.weigh(indptr, words, counts, self.rarities, self._new_word_rarity())

    def state(self) -> State:
        columns = {name: getattr(self, name)[: self.size] for name in COLUMNS}
        return {**super().state(), **columns, "spellings": columns["spellings"].tolist()}

    def restore(self, state: State) -> None:
        super().restore(state)
        for name in COLUMNS:
            getattr(self, name)[: self.size] = state[name]
        if not self.keep_text:
            self.spellings[: self.size] = ""
        self._reindex()

    def _batch(self, terms: Terms, slots: Ints, missing: int) -> Batch:
        rows = terms.indptr, slots, terms.counts, self.weigh(terms.indptr, slots, terms.counts)
        return Batch(*(lexicon.drop_unknown(*rows) if missing else rows), self.size)

    def _enter(self, hashes: Hashes, slots: Ints, spell: Callable[[Rows], list[str]]) -> int:
        """Fill in the slots that are -1 while vacant ones last. Returns how many are left."""
        firsts, missing = lexicon.insert(self._index, self.keys, self._vacant, hashes, slots)
        if len(firsts):
            taken, self._vacant = self._vacant[: len(firsts)], self._vacant[len(firsts) :]
            self.size = max(self.size, int(taken[-1]) + 1)
            self.last_seen[taken] = self.records
            self.rarities[taken] = self._new_word_rarity()
            self.telling[taken] = hashes[firsts] & PAIR == 0
            if self.keep_text:
                self.spellings[taken] = spell(firsts)
        return missing

    def _sweep(self, in_use: Ints, needed: int) -> Ints:
        """Evict the words that have been seen least for the time that they have been away."""
        worth = (self.frequency + 1e-3) / (self.records - self.last_seen + 1)
        worth[in_use] = np.inf
        wanted = min(max(len(worth) // SWEEP_SHARE, needed), len(worth))
        bar = np.partition(worth, wanted - 1)[wanted - 1]
        doomed = worth < bar
        if bar < np.inf:  # ties go by slot, since the order of a partition varies by processor
            doomed[np.flatnonzero(worth == bar)[: wanted - doomed.sum()]] = True
        evicted = np.flatnonzero(doomed).astype(np.int32)
        self.keys[evicted] = self.frequency[evicted] = self.telling[evicted] = 0
        self.spellings[evicted] = ""
        self.evictions += len(evicted)
        self._reindex()
        return evicted

    def _review(self) -> None:
        """Fade the frequencies, and work out the rarities again."""
        elapsed, self.reviewed_at = self.records - self.reviewed_at, self.records
        fade = 0.5 ** (elapsed / HALF_LIFE_RECORDS)
        self.faded_records = (self.faded_records + elapsed) * fade
        frequency = self.frequency[: self.size]
        frequency *= fade
        self.rarity[:] = 1 + np.log((1 + self.faded_records) / (1 + frequency))

    def _mark_stop_words(self) -> None:
        keys = self.keys[: self.size]
        self.informative[:] = (keys != 0) & (keys & PAIR == 0)
        frequency = self.frequency[: self.size] * self.informative
        records = self.faded_records + self.records - self.reviewed_at
        self.informative[stop_words(self.recent, frequency, self.rarity, records)] = False

    def _new_word_rarity(self) -> float:
        return 1 + log(max(1, (1 + self.faded_records) / 2))

    def _reindex(self) -> None:
        self._index = lexicon.build_index(self.keys)
        self._vacant = np.flatnonzero(self.keys == 0).astype(np.int32)
