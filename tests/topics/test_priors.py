"""Priors are learned online."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from streamer.kernels import topics as kernel
from streamer.topics.model import ALPHA
from streamer.topics.priors import Priors
from tests.topics import twin
from tests.topics.samples import MODELS, REFERENCE, block_topics, draw, every_model, trained


def topic_counts_from(tree, prior, n_records, length=100):
    rng = np.random.default_rng(0)
    edges = rng.gamma(prior, size=(n_records, len(prior)))
    proportions = np.exp(np.log(edges / (edges @ tree.splits.T @ tree.splits)) @ tree.below)
    return rng.multinomial(length, proportions).astype(np.float32)


@given(st.sampled_from(MODELS), st.integers(2, 40), st.integers(0, 2**32))
def test_statistics_match_the_twin_over_the_whole_range(name, n_topics, seed):
    tree = twin.Tree(name, n_topics)
    prior = 10 ** np.random.default_rng(seed).uniform(-3, 6, len(tree.below))
    found = kernel.statistics(kernel.KINDS[name], n_topics, prior)
    assert_allclose(found, tree.statistics(prior), rtol=1e-10, atol=1e-10)


@every_model
def test_a_class_s_prior_is_recovered_and_the_others_stay(name):
    truth, priors = np.array(REFERENCE[name]["prior"]["params"]), Priors(name, 4, ALPHA)
    priors.ensure(3)
    start = priors.parameters.copy()
    priors.learn(topic_counts_from(twin.Tree(name, 4), truth, 20_000), np.ones(20_000, np.int32))
    assert_allclose(priors.parameters[1], truth, rtol=0.1)
    assert_array_equal(priors.parameters[[0, 2]], start[[0, 2]])


@every_model
def test_the_model_s_prior_waits_for_the_topics_and_then_learns_which_are_common(name):
    topics, tree = block_topics(4), twin.Tree(name, 8)
    records = draw(topics, 20_000, alpha=[0.5, 0.1, 0.1, 0.1])
    assert_array_equal(
        trained(name, records[:2000], 8).priors.parameters, Priors(name, 8, ALPHA).parameters
    )
    model = trained(name, records, 8)
    mean = tree.mean(model.priors.parameters[0])
    themes = (topics > 0) @ model.table.probabilities(slice(topics.shape[1]))
    assert_allclose(themes @ mean, [0.625, 0.125, 0.125, 0.125], atol=0.07)
    assert mean[themes[0] > 0.5].min() > 1.5 * mean[themes[0] < 0.5].min()


@given(st.sampled_from(MODELS), st.integers(2, 20), st.integers(0, 2**32))
def test_parameters_stay_within_their_limits(name, n_topics, seed):
    rng, priors = np.random.default_rng(seed), Priors(name, n_topics, ALPHA)
    priors.ensure(2)
    patterns = rng.choice([0, 1e-30, 1, 3000], (rng.integers(1, 4), n_topics))
    counts = rng.choice(patterns, 1000).astype(np.float32)
    priors.learn(counts, rng.integers(2, size=len(counts), dtype=np.int32))
    per_topic = priors.parameters[0] / twin.Tree(name, n_topics).below.sum(axis=1)
    assert 0.02 - 1e-9 <= per_topic.min() <= per_topic.max() <= 0.5 + 1e-9
    assert 1e-3 <= priors.parameters[1].min() <= priors.parameters[1].max() <= 1e6


@every_model
def test_widening_keeps_each_topic_s_own_parameter(name):
    priors, alpha = Priors(name, 3, ALPHA), [0.3, 0.5, 0.7]
    priors.parameters[0] = twin.Tree(name, 3).below @ alpha
    priors.widen(5)
    assert priors.parameters[0] == pytest.approx(twin.Tree(name, 5).below @ [*alpha, ALPHA, ALPHA])
