"""The online update of the topics."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from streamer.estimators.matrices import bags_of
from streamer.kernels.topics import Result
from streamer.topics.model import MEMORY, TopicModel
from streamer.topics.table import Memory, empty_records, rows_of
from tests.support.model import stored
from tests.topics import twin
from tests.topics.samples import (
    MODELS,
    assert_same_state,
    block_topics,
    counts_in,
    draw,
    every_model,
    fit_of,
    priors_of,
    table_of,
    trained,
)

TOPICS = block_topics()
N_WORDS = TOPICS.shape[1]
RECORDS = draw(TOPICS, 5000)  # enough for the prior to be learning
UNSEEN = draw(TOPICS, 200, seed=1)


@every_model
@pytest.mark.parametrize("n_topics", [5, 64, 70])
@pytest.mark.parametrize("memory", [MEMORY, Memory(0, 8, 8)], ids=["usual", "rescaled"])
def test_the_update_matches_its_twin(name, n_topics, memory):
    rng, tree = np.random.default_rng(0), twin.Tree(name, n_topics)
    start = rng.gamma(1, 5, (n_topics, N_WORDS))
    prior = tree.below.sum(axis=1) * rng.uniform(0.8, 1.6, len(tree.below))
    records = RECORDS[:150].copy()
    records[[3, 70]] = 0
    records[100] *= 50  # past the weight that one record may have
    table = table_of(start, 4, 0.5, memory)
    table.learn(bags_of(records), priors_of(name, n_topics, prior), flush=True)
    expected = twin.Learner(tree, prior, start, 0.5, memory, 4)
    expected.learn(records)
    assert table.seen == expected.seen == 148
    assert_allclose(counts_in(table, N_WORDS), expected.counts, rtol=2e-3, atol=1e-5)
    assert_allclose(table.scale * table.totals, expected.counts.sum(axis=1), rtol=2e-3, atol=1e-5)


@every_model
def test_the_true_topics_are_found(name):
    found = trained(name, RECORDS).table.probabilities(slice(N_WORDS))
    assert_allclose(found.sum(axis=0), 1, rtol=1e-4)
    assert ((TOPICS > 0) @ found).max(axis=1).min() > 0.95


@every_model
def test_topics_follow_a_stream_that_changes_its_words(name):
    before, after = np.hstack([RECORDS, 0 * RECORDS]), np.hstack([0 * RECORDS, RECORDS])
    model = trained(name, np.vstack([before, *[after] * 8]))
    assert fit_of(model, after[:200]) > fit_of(trained(name, after), after[:200]) - 0.2


def test_a_stream_that_starts_with_one_record_repeated_still_finds_its_topics():
    model = trained("lda", np.vstack([np.tile(RECORDS[0], (100, 1)), RECORDS, RECORDS]))
    assert fit_of(model, UNSEEN) > fit_of(trained("lda", RECORDS), UNSEEN) - 0.2


def test_an_update_touches_only_the_batch_s_words():
    model = trained("lda", RECORDS[:500])
    model.table.flush(model.priors)
    before = model.table.rows.copy()
    model.table.learn(bags_of([[0, 2, 0, 1]]), model.priors, flush=True)
    assert np.flatnonzero((model.table.rows != before).any(axis=1)).tolist() == [1, 3]


@every_model
def test_inference_and_empty_records_teach_nothing(name):
    model, untouched = trained(name, RECORDS), trained(name, RECORDS)
    model.infer(bags_of(np.ones((3, 2 * N_WORDS))))
    assert_same_state(model, untouched)
    for each in (model, untouched):
        each.table.flush(each.priors)
    model.learn(empty_records(1000))
    model.table.flush(model.priors)
    assert_same_state(model, untouched)


@every_model
def test_learning_reports_what_was_inferred_beforehand(name):
    model = trained(name, RECORDS)
    model.table.flush(model.priors)
    before = model.infer(bags_of(UNSEEN))
    assert_array_equal(model.learn(bags_of(UNSEEN)), before)


@every_model
@pytest.mark.parametrize("place", [0, 20, 3000, 4700])
def test_one_enormous_count_does_not_wreck_the_model(name, place):
    records = RECORDS.copy()
    records[place, 7] = np.finfo(np.float32).max
    model = trained(name, records)
    assert np.isfinite(model.table.rows).all() and np.isfinite(model.priors.parameters).all()
    assert fit_of(model, UNSEEN) > fit_of(trained(name, RECORDS), UNSEEN) - 0.05


@every_model
def test_the_seed_alone_decides_the_outcome(name):
    first, again, other = (trained(name, RECORDS[:300], seed=seed) for seed in (1, 1, 2))
    assert_same_state(first, again)
    assert not np.array_equal(first.table.rows, other.table.rows)


@every_model
@pytest.mark.parametrize("n_threads", [2, 3, 100])
def test_threads_change_nothing(name, n_threads):
    alone, bags = TopicModel(name, 20, 0), bags_of(RECORDS)
    expected = alone.learn(bags)
    for _ in range(2):
        shared = TopicModel(name, 20, 0)
        assert_array_equal(shared.learn(bags, n_threads=n_threads), expected)
        assert_same_state(shared, alone)


cuts = st.lists(st.integers(0, 40) | st.integers(0, len(RECORDS)), min_size=1, max_size=6)


@settings(max_examples=30)
@given(st.sampled_from(MODELS), cuts, st.booleans())
def test_neither_batch_boundaries_nor_restores_change_the_outcome(name, cuts, restoring):
    model, bags = TopicModel(name, 16, 0), bags_of(RECORDS)
    for start, stop in pairwise([0, *sorted(cuts), len(RECORDS)]):
        model.learn(rows_of(bags, start, stop), result=Result.NOTHING)
        if restoring:
            state, model = stored(model.state()), TopicModel(name, 16, 0)
            model.restore(state)
    assert_same_state(model, trained(name, RECORDS))


def test_a_forgotten_word_is_like_one_never_seen():
    model = trained("lda", RECORDS[:1000])
    assert model.table.pool.size  # so that some of the word's counts are still on their way
    model.forget_words(np.array([3, 3, 50, 10**6], np.int32))
    model.table.flush(model.priors)
    assert not model.table.rows[[3, 50]].any()
    assert model.table.n_known == N_WORDS - 2
    kept = np.flatnonzero(model.table.known).astype(np.int32)
    assert_allclose(model.table.probabilities(kept).sum(axis=0), 1, rtol=1e-4)


def test_added_topics_start_empty():
    model = trained("lda", RECORDS[:300], n_topics=5)
    model.table.flush(model.priors)
    before = counts_in(model.table, N_WORDS)
    for n_topics in (6, 20):
        model.table.widen(n_topics)
        assert_array_equal(
            counts_in(model.table, N_WORDS), np.pad(before, ((0, n_topics - 5), (0, 0)))
        )
