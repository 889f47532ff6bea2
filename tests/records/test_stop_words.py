from itertools import islice

import numpy as np
import pytest

from streamer.demo.tickets import tickets
from streamer.records.records import records_from_features
from streamer.records.vocabulary import Vocabulary
from tests import needs

TO_GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωϝχυζ")


def informative_words(features, batch_size=100):
    vocabulary = Vocabulary(2**17)
    for start in range(0, len(features), batch_size):
        vocabulary.learn(records_from_features(features[start : start + batch_size]).terms)
    return set(vocabulary.spell(np.flatnonzero(vocabulary.informative)))


@pytest.mark.parametrize("letters", [{}, TO_GREEK])
@pytest.mark.parametrize(("records", "batch_size"), [(300, 1), (3000, 2048)])
def test_fillers_go_and_equally_common_subjects_stay(letters, records, batch_size):
    texts = [ticket["text"].lower().translate(letters) for ticket in islice(tickets(), records)]
    words = informative_words(texts, batch_size)
    assert words.isdisjoint("the is my please hello thanks".translate(letters).split())
    assert words.issuperset("refund card invoice password".translate(letters).split())
    assert not any(" " in word for word in words)


def test_real_text():
    words = informative_words([record["text"] for record in needs.records("newsgroups")[:500]])
    assert words.isdisjoint({"the", "of", "and", "would", "about", "very"})
    assert words.issuperset({"hockey", "encryption", "space"})


@pytest.mark.parametrize("name", ["eth80", "scenes15"])
def test_every_dense_visual_word_is_informative(name):
    counts = [record["counts"] for record in needs.records(name)[:500]]
    assert informative_words(counts) == set().union(*counts)


def test_records_without_words_are_harmless():
    assert informative_words([""] * 300 + ["hello"]) == {"hello"}
