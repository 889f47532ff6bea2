"""The hierarchy against values from a dense solve of the whole tree, and its choice of sigma."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamer.classes.tree import Tree
from streamer.classifiers import hierarchy, multinomial
from streamer.classifiers.catalogue import make_classifier
from streamer.classifiers.levels import Levels
from streamer.options import ModelOptions
from tests.classifiers.samples import batch_of, ints

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
COUNTS = np.array(REFERENCE["counts"], float)
WORDS = ints(range(4))


def new_classifier(labels, name="hierarchy", **options):
    tree = Tree(100)
    for label in labels:
        tree.ensure(label)
    return make_classifier(ModelOptions(classifier=name, **options), tree)


def reference_theta(prior, order=WORDS):
    """Through the whole classifier, with the reference's words in this order."""
    classifier = new_classifier(["a", "b", "a/1", "a/2", "b/1", "b/2"], prior=prior)
    assert classifier.tree.parents().tolist() == REFERENCE["parent"]
    classifier.learn(batch_of(COUNTS[1:, order]), ints(range(1, 7)))
    classifier.fits = 1.0 * np.isclose(hierarchy.TIES, REFERENCE["sigma"])
    return classifier.word_probabilities(WORDS, 4)[:, np.argsort(order)]


def test_dirichlet():
    assert_allclose(reference_theta("dirichlet"), REFERENCE["dirichlet"], atol=1e-9)


@pytest.mark.parametrize("case", [*REFERENCE["gd"], {"p": 1, "theta": REFERENCE["dirichlet"]}])
def test_generalized_dirichlet(case, monkeypatch):
    monkeypatch.setattr(hierarchy, "RARE_WORD_POWER", case["p"])
    assert_allclose(reference_theta("generalized-dirichlet"), case["theta"], atol=1e-9)


@pytest.mark.parametrize("case", [*REFERENCE["bl"], {"xi": 1, "theta": REFERENCE["dirichlet"]}])
def test_beta_liouville(case, monkeypatch):
    """The reference singles out the last word; a growing vocabulary has only a first."""
    monkeypatch.setattr(hierarchy, "LIOUVILLE_SCALE", case["xi"])
    assert_allclose(reference_theta("beta-liouville", [3, 0, 1, 2]), case["theta"], atol=1e-9)


def test_words_past_the_chain_share_what_it_leaves(monkeypatch):
    monkeypatch.setattr(hierarchy, "CHAIN_WORDS", 2)
    theta = reference_theta("generalized-dirichlet")
    assert_allclose(theta[:, :2], np.array(REFERENCE["gd"][0]["theta"])[:, :2], atol=1e-9)
    assert_allclose(theta.sum(axis=1), 1)


def test_the_order_of_ids_does_not_matter():
    """After a move, a parent's id may be above its child's."""
    new_ids = np.array([0, 6, 4, 1, 5, 2, 3])
    old_ids = np.argsort(new_ids)
    parents = ints([-1, *new_ids[np.array(REFERENCE["parent"])[old_ids[1:]]]])
    counts = COUNTS[old_ids]
    theta = hierarchy.dirichlet(Levels(parents), counts, counts.sum(1, keepdims=True), 10.0, 4)
    assert_allclose(theta[new_ids], REFERENCE["dirichlet"], atol=1e-9)


@pytest.mark.parametrize("tie", [100, 1000])
def test_sigma_is_found_online(tie):
    rng = np.random.default_rng(0)
    labels = [f"{family}/{leaf}" for family in "abc" for leaf in range(6)]
    classifier = new_classifier(labels)
    families = rng.dirichlet(tie * rng.dirichlet(np.ones(100)), 3) + 1e-9
    leaves = np.vstack([rng.dirichlet(tie * family, 6) for family in families])
    ids = ints([classifier.tree.find(label) for label in labels])
    for drawn in rng.integers(len(labels), size=(100, 4)):
        classifier.learn(batch_of(rng.multinomial(100, leaves[drawn])), ids[drawn])
    assert classifier.tie == pytest.approx(tie)


@pytest.mark.parametrize("cells", [6, 2**21])
def test_flat_is_naive_bayes_in_pieces_of_any_size(cells, monkeypatch):
    monkeypatch.setattr(multinomial, "DENSE_CELLS", cells)
    rng = np.random.default_rng(0)
    counts, labels = rng.poisson(0.5, (30, 12)), ints(rng.integers(1, 3, 30))
    classifier = new_classifier("ab", "flat")
    classifier.learn(batch_of(counts), labels)
    smoothed = (labels == np.arange(3)[:, None]) @ counts + 0.1
    expected = counts @ np.log(smoothed / smoothed.sum(axis=1, keepdims=True)).T
    assert_allclose(classifier.score(batch_of(counts)), expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["flat", "hierarchy"])
def test_a_count_halves_with_every_half_life(name):
    classifier = new_classifier("ab", name, half_life=160)
    classifier.learn(batch_of([[64, 0]]), ints([1]))
    for _ in range(319):
        classifier.learn(batch_of([[0, 1]]), ints([2]))
    assert classifier.table.counts(ints([0]), 3)[1, 0] == pytest.approx(16, rel=1e-4)
    assert classifier.table.totals[1] == pytest.approx(16)
