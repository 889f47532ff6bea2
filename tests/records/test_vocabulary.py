import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.checkpoint import format
from streamer.kernels import lexicon
from streamer.records import vocabulary as module
from streamer.records.records import records_from_features
from streamer.records.vocabulary import Vocabulary


def terms(*features):
    return records_from_features(features).terms


def spelled(vocabulary, batch):
    words = vocabulary.spell(batch.words)
    spans = map(slice, batch.indptr[:-1], batch.indptr[1:])
    return [dict(zip(words[s], batch.counts[s].tolist(), strict=True)) for s in spans]


def churn(start, stop):
    """A word that stays, and twenty that are never seen again, in each record."""
    for step in range(start, stop):
        yield terms({"steady": 1} | {f"{step}-{i}": 1 for i in range(20)})


def knows(vocabulary, word):
    return len(vocabulary.lookup(terms({word: 1})).words) == 1


def test_weights_are_damped_counts_times_rarity_at_unit_length():
    vocabulary = Vocabulary(64)
    batch, _ = vocabulary.learn(terms({"a": 1, "b": 2.5}, {}, {"a": 100, "c": 3}))
    frequency = np.bincount(batch.words)
    assert vocabulary.rarity == pytest.approx(1 + np.log(4 / (1 + frequency)), rel=1e-4)
    raw = (np.log1p(batch.counts) * vocabulary.rarity[batch.words]).reshape(2, 2)
    assert batch.weights == pytest.approx((raw / np.linalg.norm(raw, axis=1)[:, None]).ravel())


def test_lookup_changes_nothing_and_weighs_as_learning_would():
    vocabulary = Vocabulary(64)
    vocabulary.learn(terms(*[{"a": 1, "b": 1}] * 99))
    before = format.encode(vocabulary.state())
    asked = terms({"new": 1}, {"a": 2, "other": 1})
    looked = vocabulary.lookup(asked)
    assert spelled(vocabulary, looked) == [{}, {"a": 2}]
    assert format.encode(vocabulary.state()) == before
    learned, _ = vocabulary.learn(asked)
    assert learned.weights[learned.words == looked.words[0]] == looked.weights


words = st.dictionaries(st.integers(0, 60).map(str), st.integers(1, 3), max_size=12)


@given(st.lists(st.lists(words, max_size=3), max_size=20))
def test_a_slot_changes_its_word_only_after_it_is_reported(stream):
    vocabulary, owners = Vocabulary(36), {}
    for features in stream:
        batch, evicted = vocabulary.learn(terms(*features))
        for slot in evicted:
            del owners[slot]
        for slot, word in zip(batch.words, vocabulary.spell(batch.words), strict=True):
            assert owners.setdefault(slot, word) == word
        assert len(owners) == len(vocabulary) <= batch.n_words <= 36
        assert max(Counter(owners.values()).values(), default=1) == 1
        assert spelled(vocabulary, batch) == features


def test_sweeps_are_rare_and_take_the_stale_and_rare_first():
    vocabulary = Vocabulary(1024)
    vocabulary.learn(terms(*[{"once common": 1}] * 10, {"once seen": 1}))
    sweeps = sum(len(vocabulary.learn(batch)[1]) > 0 for batch in churn(0, 100))
    assert sweeps == 4
    assert vocabulary.evictions == 1024
    assert knows(vocabulary, "once common")
    assert not knows(vocabulary, "once seen")
    for batch in churn(100, 600):
        vocabulary.learn(batch)
    assert not knows(vocabulary, "once common")
    assert vocabulary.lookup(terms({"steady": 1})).words.tolist() < [30]


def test_a_batch_larger_than_the_vocabulary_keeps_what_fits():
    vocabulary = Vocabulary(100)
    for prefix in "ab":
        batch, _ = vocabulary.learn(terms(*({f"{prefix}{i}": 1} for i in range(150))))
        kept = [{f"{prefix}{i}": 1} for i in range(100)]
        assert spelled(vocabulary, batch) == kept + [{}] * 50


def test_once_full_a_pair_needs_a_second_sighting():
    vocabulary = Vocabulary(1024)
    for batch in churn(0, 60):
        vocabulary.learn(batch)
    first, second = (vocabulary.learn(terms("card declined", ""))[0] for _ in range(2))
    assert spelled(vocabulary, first) == [{"card": 1, "declined": 1}, {}]
    assert spelled(vocabulary, second) == [{"card": 1, "declined": 1, "card declined": 1}, {}]


def test_frequencies_fade(monkeypatch):
    monkeypatch.setattr(module, "HALF_LIFE_RECORDS", 100)
    vocabulary = Vocabulary(8)
    for word in ("old", "new"):
        for _ in range(10):
            vocabulary.learn(terms(*[{word: 1}] * 50))
    assert vocabulary.rarity[0] > 3 * vocabulary.rarity[1]


@pytest.mark.parametrize("pickled", [False, True])
def test_a_restored_vocabulary_continues_identically(pickled):
    original, copy = Vocabulary(256), Vocabulary(256)
    for batch in [*churn(0, 40), terms("a pair")]:
        original.learn(batch)
    if pickled:
        copy = pickle.loads(pickle.dumps(original))
    else:
        copy.restore(format.decode(format.encode(original.state())))
    for batch in [terms("a pair"), *churn(35, 80)]:
        assert pickle.dumps(copy.learn(batch)) == pickle.dumps(original.learn(batch))
    assert format.encode(copy.state()) == format.encode(original.state())


def test_words_travel_between_vocabularies_by_hash():
    there, here = Vocabulary(8), Vocabulary(4)
    slots = there.learn(terms("card declined"))[0].words
    here.learn(terms("hello"))
    assert here.slots(there.hashes(slots)).tolist() == [-1] * 3
    admitted = here.admit(there.hashes(slots), there.spell(slots))
    assert here.spell(admitted) == there.spell(slots)
    assert set(here.spell(np.flatnonzero(here.informative))) >= {"card", "declined"}
    assert here.admit(terms("full").hashes, ["full"]).tolist() == [-1]


def test_without_text_no_word_is_stored():
    vocabulary = Vocabulary(8, keep_text=False)
    batch, _ = vocabulary.learn(terms("secret"))
    assert b"secret" not in format.encode(vocabulary.state())
    assert vocabulary.spell(batch.words) == [f"#{terms('secret').hashes[0]:016x}"[:9]]


def test_the_kernels_refuse_slots_out_of_range():
    keys, two = np.zeros(2, np.uint64), np.array([2], np.int32)
    floats, index = np.ones(2, np.float32), lexicon.build_index(keys)
    with pytest.raises(ValueError, match="outside"):
        lexicon.count(two, floats, np.zeros(2, np.int64), 0)
    with pytest.raises(ValueError, match="outside"):
        lexicon.weigh(np.array([0, 1], np.int32), two, floats[:1], floats, 1)
    with pytest.raises(ValueError, match="outside"):
        lexicon.insert(index, keys, two, keys[:1], -two)
    with pytest.raises(ValueError, match="power of two"):
        lexicon.find(index[:7], keys, keys)
