"""What the daemon's topic model says of itself."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamer.estimators.matrices import bags_of
from streamer.topics.online import OnlineTopics
from tests.support.model import stored
from tests.topics.samples import assert_same_state, block_topics, draw, every_model

TOPICS = block_topics()
RECORDS = draw(TOPICS, 6000, alpha=0.02)
EVERY_WORD = np.ones(TOPICS.shape[1], np.bool_)


def taught(records, topics=None, mask=None):
    topics = topics or OnlineTopics("lda", 16, 0)
    for start in range(0, len(records), 100):
        topics.learn(bags_of(records[start : start + 100]), mask)
    return topics


def test_a_new_model_has_nothing_to_report():
    topics = OnlineTopics("lda", 4, 0)
    assert topics.perplexity is None
    assert topics.shares() == pytest.approx([0.25] * 4)
    assert [len(words) for words in topics.top_words(5, EVERY_WORD)] == [0] * 4


def test_perplexity_is_near_the_number_of_words_that_a_record_chooses_from():
    assert 20 < taught(RECORDS).perplexity < 32
    assert 120 < taught(draw(TOPICS, 6000, alpha=1000)).perplexity < 160


def test_an_enormous_record_does_not_take_over_the_perplexity():
    records = RECORDS.copy()
    records[127::1280, 5] = 1e30  # among those that are tested
    assert 1 < taught(records).perplexity < 100


@pytest.mark.parametrize("sampled", [2, 30, 2048])
def test_top_words_are_allowed_ones_of_one_theme_with_the_most_frequent_first(monkeypatch, sampled):
    monkeypatch.setattr("streamer.topics.online.SAMPLED_WORDS", sampled)
    topics, allowed = taught(RECORDS), np.arange(len(EVERY_WORD)) % 2 == 0
    largest = topics.shares().argmax()
    words = topics.top_words(5, allowed)[largest]
    assert len(words) == 5 and allowed[words].all() and len(set(words // 20)) == 1
    weights = topics.table.rows[: len(allowed), largest]
    assert_array_equal(weights[words], np.sort(weights[allowed])[:-6:-1])


def test_masked_words_are_not_learned():
    mask = np.arange(len(EVERY_WORD)) >= 10
    assert_array_equal(taught(RECORDS[:500], mask=mask).table.known[: len(mask)], mask)


@every_model
def test_a_restored_model_continues_identically(name):
    original, copy = taught(RECORDS[:3100], OnlineTopics(name, 16, 0)), OnlineTopics(name, 16, 0)
    copy.restore(stored(original.state()))
    assert_same_state(taught(RECORDS[3100:], original), taught(RECORDS[3100:], copy))
