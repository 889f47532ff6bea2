"""Properties of the E-step, on seeded random problems."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from streamer.estimators.matrices import bags_of
from streamer.kernels import topics as kernel
from streamer.kernels.topics import Result
from streamer.topics.table import Effort, empty_records
from tests.topics import twin
from tests.topics.samples import MODELS, every_model, priors_of, table_of

# Each unrolled width, with and without padding, and the general loop.
SIZES = (2, 3, 16, 17, 32, 41, 64, 65, 150)
RESULTS = (Result.TOPIC_COUNTS, Result.PROPORTIONS, Result.BOUND)

names, sizes, seeds = st.sampled_from(MODELS), st.sampled_from(SIZES), st.integers(0, 2**32)


class Problem(NamedTuple):
    tree: twin.Tree
    prior: np.ndarray
    topics: np.ndarray
    records: np.ndarray


def problem(name, n_topics, seed):
    rng, tree = np.random.default_rng(seed), twin.Tree(name, n_topics)
    prior = tree.below.sum(axis=1) * rng.uniform(0.2, 1.5, len(tree.below))
    topics = rng.gamma(0.3, size=(n_topics, 40)) + 1e-4
    records = rng.gamma(1, 3, (5, 40)) * (rng.random((5, 40)) < rng.random((5, 1)))
    return Problem(tree, prior, topics / topics.sum(axis=1, keepdims=True), records)


@every_model
@pytest.mark.parametrize("n_topics", SIZES)
@settings(max_examples=6)
@given(seed=seeds, iterations=st.integers(1, 8), tilted=st.booleans())
def test_the_kernel_matches_its_twin(name, n_topics, seed, iterations, tilted):
    tree, prior, topics, records = problem(name, n_topics, seed)
    rng, rows = np.random.default_rng(seed), [prior, 2 * prior]
    which = rng.integers(2, size=len(records), dtype=np.int32)
    tilt = rng.lognormal(0, tilted, (len(records), n_topics)).astype(np.float32)
    table, priors = table_of(topics, iterations), priors_of(name, n_topics, *rows)
    counts, proportions, bounds = (
        table.infer(bags_of(records), priors, result, which=which, tilt=tilt if tilted else None)
        for result in RESULTS
    )
    for i, record in enumerate(records):
        expected = twin.EStep(tree, rows[which[i]], topics, record, iterations, tilt[i])
        assert_allclose(counts[i], expected.topic_counts, rtol=1e-3, atol=1e-4)
        assert_allclose(proportions[i], expected.proportions, rtol=1e-3, atol=1e-6)
        assert_allclose(bounds[i], expected.bound, rtol=1e-5, atol=1e-4)


@given(names, sizes, seeds)
def test_the_bound_never_falls(name, n_topics, seed):
    _, prior, topics, records = problem(name, n_topics, seed)
    bags, priors = bags_of(records), priors_of(name, n_topics, prior)
    bounds = np.hstack(
        [table_of(topics, n).infer(bags, priors, Result.BOUND) for n in range(1, 20)]
    )
    assert (np.diff(bounds) >= 1e-6 * bounds[:, 1:] - 1e-5).all()
    assert bounds[:, -1].sum() > bounds[:, 0].sum()


@given(st.sampled_from(["lgda", "lbla"]), sizes, seeds)
def test_the_richer_priors_reduce_to_lda(name, n_topics, seed):
    _, alpha, topics, records = problem("lda", n_topics, seed)
    same = kernel.as_dirichlet(kernel.KINDS[name], alpha.astype(np.float32))
    assert_allclose(same, twin.Tree(name, n_topics).below @ alpha, rtol=1e-6)
    table, bags = table_of(topics, 8), bags_of(records)
    for result in RESULTS:
        plain = table.infer(bags, priors_of("lda", n_topics, alpha), result)
        rich = table.infer(bags, priors_of(name, n_topics, same), result)
        assert_allclose(rich, plain, rtol=1e-3, atol=1e-4)


@settings(max_examples=200)
@given(names, sizes, seeds, st.lists(st.floats(0, 2.0**127, width=32), max_size=40))
def test_any_counts_under_any_allowed_prior_give_finite_results(name, n_topics, seed, counts):
    tree, _, topics, _ = problem(name, n_topics, seed)
    prior = np.random.default_rng(seed).choice([1e-3, 1, 1e6], len(tree.below))
    table, priors = table_of(topics, 8), priors_of(name, n_topics, prior)
    record = bags_of(np.array([counts], np.float32))
    topic_counts, proportions, bound = (table.infer(record, priors, result) for result in RESULTS)
    assert_allclose(topic_counts.sum(), min(sum(counts), 65536), rtol=1e-4, atol=1e-20)
    assert_allclose(proportions.sum(), 1, rtol=1e-5)
    assert proportions.min() >= 0
    assert -np.inf < bound.item() < 1e-3


@given(names, sizes, seeds)
def test_masked_words_are_as_good_as_absent(name, n_topics, seed):
    _, prior, topics, records = problem(name, n_topics, seed)
    mask = np.random.default_rng(seed).random(records.shape[1]) < 0.5
    table, priors = table_of(topics, 8), priors_of(name, n_topics, prior)
    masked = table.infer(bags_of(records), priors, Result.PROPORTIONS, mask=mask)
    assert_array_equal(masked, table.infer(bags_of(records * mask), priors, Result.PROPORTIONS))


@every_model
def test_an_empty_record_keeps_the_prior(name):
    tree, prior, topics, _ = problem(name, 5, seed=0)
    table, priors = table_of(topics, 8), priors_of(name, 5, prior)
    counts, proportions, bound = (table.infer(empty_records(1), priors, r)[0] for r in RESULTS)
    assert not counts.any()
    assert_allclose(proportions, tree.mean(prior), rtol=1e-6)
    assert_allclose(bound, 0, atol=1e-9)


def test_the_e_step_stops_once_the_counts_settle():
    _, prior, topics, records = problem("lda", 16, seed=0)
    record, priors = bags_of(records.sum(axis=0, keepdims=True)), priors_of("lda", 16, prior)
    path = [table_of(topics, n).infer(record, priors, Result.TOPIC_COUNTS) for n in range(1, 30)]
    moves = np.abs(np.diff(path, axis=0)).sum(axis=(1, 2)) / records.sum()
    table = table_of(topics, 1)
    table.effort = Effort(iterations=100, tolerance=0.05)
    found = table.infer(record, priors, Result.TOPIC_COUNTS)
    assert_array_equal(found, path[1 + np.argmax(moves <= 0.05)])
