"""What is particular to each topic-based classifier. tests/classifiers has what all must do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from streamer.batch import Batch
from streamer.classes.tree import Tree
from streamer.classifiers.catalogue import CLASSIFIERS, make_classifier
from streamer.classifiers.topical import parts, specific
from streamer.estimators.matrices import bags_of
from streamer.kernels.topics import Result
from streamer.options import ModelOptions
from tests.support.model import stored
from tests.topics.samples import (
    REFERENCE,
    assert_same_state,
    block_topics,
    counts_in,
    draw,
    every_model,
    priors_of,
    table_of,
)

TOPICAL = [name for name, path in CLASSIFIERS.items() if path.startswith("topical.")]


def batch_of(records):
    indptr, words, counts, n_words = bags_of(records)
    return Batch(indptr, words, counts, counts, n_words)


def new_classifier(kind, name, n_classes, n_topics=16):
    tree = Tree(n_classes + 2)
    for number in range(n_classes):
        tree.ensure(f"class-{number}")
    return make_classifier(ModelOptions(classifier=kind, model=name, topics=n_topics), tree)


def teach(classifier, records, labels):
    for start in range(0, len(records), 100):
        classifier.learn(batch_of(records[start : start + 100]), labels[start : start + 100])
    return classifier


def accuracy(classifier, records, labels):
    return np.mean(1 + classifier.score(batch_of(records))[:, 1:].argmax(axis=1) == labels)


def themed(n_classes, n_records, seed=0):
    """Half of a record's words come from its class's theme, and half from any."""
    rng, topics = np.random.default_rng(seed), block_topics(n_classes, 10)
    labels = rng.integers(n_classes, size=n_records, dtype=np.int32)
    return rng.multinomial(30, (topics[labels] + topics.mean(axis=0)) / 2).astype(float), 1 + labels


def paired(n_records, seed=0):
    """Two classes use four themes equally often, but pair them differently."""
    rng = np.random.default_rng(seed)
    pairs = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]]) / 2
    kinds = rng.integers(4, size=n_records, dtype=np.int32)
    return rng.multinomial(40, pairs[kinds] @ block_topics(4)), 1 + kinds // 2


@every_model
@pytest.mark.parametrize("kind", TOPICAL)
def test_classes_arrive_one_by_one_past_an_enormous_count_and_a_restore(kind, name):
    n_classes = parts.SHORTLIST + 4  # also more topics than one vector holds
    records, labels = themed(n_classes, 3000)
    arrived = labels <= 2 + np.arange(len(labels)) // 40
    records, labels = records[arrived], labels[arrived]
    records[1000, 0] = 1e30
    first = teach(new_classifier(kind, name, n_classes, 64), records[:300], labels[:300])
    second = new_classifier(kind, name, n_classes, 64)
    second.restore(stored(first.state()))
    assert_same_state(*(teach(each, records[300:], labels[300:]) for each in (first, second)))
    assert accuracy(second, *themed(n_classes, 200, seed=1)) > 0.85


@every_model
def test_only_the_bound_sees_which_words_go_together(name):
    found = {
        kind: accuracy(teach(new_classifier(kind, name, 2), *paired(1500)), *paired(300, seed=1))
        for kind in ("per-class", "css-lda")
    }
    assert found["per-class"] < 0.65 and found["css-lda"] > 0.95


@every_model
def test_per_class_scores_are_the_thesis_s_likelihood(name):
    known, topics = REFERENCE[name], np.array(REFERENCE["topics"])
    classifier = new_classifier("per-class", name, 1, n_topics=4)
    classifier.models[1] = model = specific.ClassTopics(classifier.options)
    model.slots = np.arange(-1, topics.shape[1], dtype=np.int32)
    model.table = table_of(np.pad(topics, ((0, 0), (1, 0))), 1)
    model.priors = priors_of(name, 4, known["prior"]["params"])
    scores = classifier.score(batch_of([case["doc"] for case in known["records"]]))
    assert_allclose(scores[:, 1], [c["mean_multinomial_score"] for c in known["records"]], 1e-5)


def test_a_class_s_vocabulary_is_bounded_and_keeps_its_common_words(monkeypatch):
    monkeypatch.setattr(specific, "WORDS_PER_CLASS", 200)
    records = np.hstack([draw(block_topics(2, 10), 1000), np.eye(1000)])
    classifier = teach(new_classifier("css-lda", "lda", 1), records, np.ones(1000, np.int32))
    slots = classifier.models[1].slots
    assert len(slots) <= 201
    assert {*range(20), 1019} <= set(slots)


@pytest.mark.parametrize("kind", TOPICAL)
def test_forgotten_words_say_nothing_of_their_old_class(kind):
    records, labels = themed(3, 600)
    classifier = teach(new_classifier(kind, "lda", 3), np.pad(records, ((0, 0), (0, 10))), labels)
    probes = batch_of(block_topics(4, 10)[[0, 3]] * 10)  # the first class's words, and unseen ones
    classifier.forget_words(np.arange(10, dtype=np.int32))
    assert_allclose(*classifier.score(probes), rtol=1e-5)


def test_supervised_topics_are_their_classes_counts():
    records, labels = themed(3, 200)
    classifier = teach(new_classifier("ts-lda", "lda", 3), records, labels)
    expected = [records[labels == class_id].sum(axis=0) for class_id in classifier.classes]
    assert_allclose(counts_in(classifier.table, records.shape[1]), expected, rtol=0.005)


def test_the_shortlist_changes_no_winner(monkeypatch):
    classifier = teach(new_classifier("ts-clda", "lda", 40), *themed(40, 1500))
    batch = batch_of(themed(40, 100, seed=1)[0])
    short = classifier.score(batch)[:, 1:]
    monkeypatch.setattr(parts, "SHORTLIST", 40)
    full = classifier.score(batch)[:, 1:]
    assert_array_equal(short.argmax(axis=1), full.argmax(axis=1))
    seventh = np.full(len(batch), 7, np.int32)
    bounds = classifier.table.infer(batch, classifier.priors, Result.BOUND, which=seventh)
    assert_array_equal(full[:, 6], bounds[:, 0])


def test_the_label_pulls_on_topics_along_the_slope_of_its_log_probability():
    rng, softmax = np.random.default_rng(0), parts.Softmax()
    softmax.weights = rng.normal(0, 2, (3, 5)).astype(np.float32)
    counts = rng.gamma(2, 4, 5)
    nudged = counts + 1e-6 * np.vstack([np.zeros(5), np.eye(5)])
    logs = log_softmax(nudged / counts.sum() @ softmax.weights.T, axis=1)[:, 2]
    tilt = softmax.tilt(counts[None].astype(np.float32), np.array([2], np.int32), 3)
    assert_allclose(np.log(tilt[0]), (logs[1:] - logs[0]) / 1e-6, atol=1e-5)
