"""The twin and the kernel, against values that were computed in other ways."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import LatentDirichletAllocation

from streamer.estimators.matrices import bags_of
from streamer.kernels import topics as kernel
from streamer.kernels.topics import Result
from streamer.topics.table import empty_records, only
from tests.topics import twin
from tests.topics.samples import REFERENCE, counts_in, draw, every_model, priors_of, table_of

TOPICS = np.array(REFERENCE["topics"])
N_TOPICS, N_WORDS = TOPICS.shape
EXACT = {"rtol": 0, "atol": 1e-9}
SINGLE = {"rtol": 0, "atol": 5e-5}  # float32

every_record = pytest.mark.parametrize("number", [0, 1])


def arrays(values):
    return {key: np.array(value, float) for key, value in values.items()}


@every_model
def test_the_twin_s_prior(name):
    tree, known = twin.Tree(name, N_TOPICS), arrays(REFERENCE[name]["prior"])
    prior = known["params"]
    posterior = tree.posterior(prior, known["counts"])
    found = {
        "log_normaliser": tree.log_normaliser(prior),
        "mean": tree.mean(prior),
        "e_log_theta": tree.expected_logs(prior),
        "e_stats": tree.statistics(prior),
        "kl_q_to_params": tree.divergence(known["q"], prior),
        "posterior": posterior,
        "posterior_mean": tree.mean(posterior),
        "log_evidence": tree.log_normaliser(posterior) - tree.log_normaliser(prior),
    }
    for key, value in found.items():
        assert_allclose(value, known[key], err_msg=key, **EXACT)


@every_model
@every_record
def test_the_twin_s_e_step(name, number):
    tree, prior = twin.Tree(name, N_TOPICS), np.array(REFERENCE[name]["prior"]["params"])
    known = arrays(REFERENCE[name]["records"][number])
    even = tree.posterior(prior, np.full(N_TOPICS, known["doc"].sum() / N_TOPICS))
    first = twin.EStep(tree, prior, TOPICS, known["doc"], 1, start=np.exp(tree.expected_logs(even)))
    assert_allclose(first.topic_counts, known["counts_after_one_iteration"], **EXACT)
    last = twin.EStep(tree, prior, TOPICS, known["doc"], 300)
    assert_allclose(last.topic_counts, known["counts"], **EXACT)
    assert_allclose(last.word_counts, known["word_topic_counts"], **EXACT)
    assert_allclose(last.proportions, known["theta_mean"], **EXACT)
    assert_allclose(last.bound, known["elbo"], **EXACT)


@every_model
def test_the_kernel_s_prior(name):
    known = arrays(REFERENCE[name]["prior"])
    priors = priors_of(name, N_TOPICS, known["params"], known["posterior"])
    statistics = kernel.statistics(priors.kind, N_TOPICS, known["params"])
    assert_allclose(statistics, known["e_stats"], **EXACT)
    which = np.arange(2, dtype=np.int32)
    means = table_of(TOPICS, 1).infer(empty_records(2), priors, Result.PROPORTIONS, which=which)
    assert_allclose(means, [known["mean"], known["posterior_mean"]], rtol=1e-6)


@every_model
def test_the_bound_is_exact_where_each_word_has_one_topic(name):
    known = arrays(REFERENCE[name]["prior"])
    priors, record = priors_of(name, N_TOPICS, known["params"]), bags_of([known["counts"]])
    bound = table_of(np.eye(N_TOPICS), 3).infer(record, priors, Result.BOUND)
    assert_allclose(bound, [[known["log_evidence"]]], **SINGLE)


@every_model
@every_record
def test_the_kernel_s_e_step(name, number):
    known = arrays(REFERENCE[name]["records"][number])
    table, record = table_of(TOPICS, 300), bags_of([known["doc"]])
    priors = priors_of(name, N_TOPICS, REFERENCE[name]["prior"]["params"])
    keys = {Result.TOPIC_COUNTS: "counts", Result.PROPORTIONS: "theta_mean", Result.BOUND: "elbo"}
    for result, key in keys.items():
        assert_allclose(table.infer(record, priors, result)[0], known[key], err_msg=key, **SINGLE)
    assert table.infer(record, priors, Result.BOUND).item() < known["exact_log_likelihood"]


@every_model
@every_record
def test_the_update_adds_the_responsibilities(name, number):
    known = arrays(REFERENCE[name]["records"][number])
    table = table_of(TOPICS, 300)
    priors = priors_of(name, N_TOPICS, REFERENCE[name]["prior"]["params"])
    table.learn(bags_of([known["doc"]]), priors, flush=True)
    added = counts_in(table, N_WORDS) - table.scale * TOPICS
    assert_allclose(added, known["word_topic_counts"], **SINGLE)


@every_model
def test_newton_steps_reach_the_most_likely_prior(name):
    known = arrays(REFERENCE[name]["fit"])
    priors = priors_of(name, N_TOPICS, *np.ones((2, len(known["mle"]))))
    nothing, second = np.zeros((1, N_TOPICS), np.float32), np.ones(1, np.int32)
    for _ in range(30):
        # An observation moves the running mean an eighth of the way to the prior's own statistics.
        own = kernel.statistics(priors.kind, N_TOPICS, priors.parameters[1])
        priors.statistics[1], priors.seen[1] = (8 * known["mean_stats"] - own) / 7, 0
        kernel.observe(priors, nothing, second)
    assert_allclose(priors.parameters[1], known["mle"], rtol=1e-7)


def test_a_tilt_can_give_a_record_to_one_topic():
    record, priors = bags_of([np.ones(N_WORDS)]), priors_of("lda", N_TOPICS, [0.02] * N_TOPICS)
    tilt = only(np.array([2]), N_TOPICS)
    counts = table_of(TOPICS, 8).infer(record, priors, Result.TOPIC_COUNTS, tilt=tilt)
    assert_allclose(counts, [[0, 0, N_WORDS, 0]], **SINGLE)


def test_scikit_learn_s_e_step():
    rng = np.random.default_rng(0)
    records = draw(rng.dirichlet(np.full(60, 0.2), 5), 200, alpha=0.8)
    peer = LatentDirichletAllocation(5, doc_topic_prior=0.8, max_iter=5, random_state=0)
    peer.fit(records.astype(float)).set_params(mean_change_tol=1e-10, max_doc_update_iter=2000)
    # It weighs words by exp E[ln beta], which does not sum to 1, so the totals are set by hand.
    table = table_of(peer.exp_dirichlet_component_, 2000)
    table.totals[:] = 1
    found = table.infer(bags_of(records), priors_of("lda", 5, [0.8] * 5), Result.PROPORTIONS)
    assert_allclose(found, peer.transform(records.astype(float)), **SINGLE)
