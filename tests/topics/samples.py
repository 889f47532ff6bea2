"""Known topics, and records drawn from them."""

import json
from pathlib import Path

import numpy as np
import pytest

from streamer.estimators.matrices import bags_of
from streamer.topics.model import MEMORY, TopicModel
from streamer.topics.priors import Priors
from streamer.topics.table import Effort, TopicTable

MODELS = ("lda", "lgda", "lbla")
REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())

every_model = pytest.mark.parametrize("name", MODELS)


def table_of(counts, iterations, smoothing=1e-12, memory=MEMORY):
    """A table that holds these counts, (topics, words), and never stops an E-step early."""
    n_topics, n_words = np.shape(counts)
    table = TopicTable(n_topics, smoothing, memory, Effort(iterations, tolerance=-1))
    table.reserve(n_words)
    table.rows[:n_words, :n_topics] = np.transpose(counts)
    table.known[:n_words], table.n_known = True, n_words
    table.totals = np.sum(counts, axis=1, dtype=float)
    return table


def counts_in(table, n_words):
    return table.scale * table.rows[:n_words, : table.n_topics].T.astype(float)


def priors_of(name, n_topics, *rows):
    priors = Priors(name, n_topics, 1.0)
    priors.ensure(len(rows))
    priors.parameters[:] = rows
    return priors


def block_topics(n_topics=6, words_each=20):
    """Each topic keeps to words of its own."""
    return np.kron(np.eye(n_topics), np.full(words_each, 1 / words_each))


def draw(topics, n_records, length=40, alpha=0.1, seed=0):
    rng = np.random.default_rng(seed)
    proportions = rng.dirichlet(np.broadcast_to(alpha, len(topics)), n_records)
    return rng.multinomial(length, proportions @ topics).astype(np.float32)


def trained(name, records, n_topics=16, seed=0):
    model = TopicModel(name, n_topics, seed)
    model.learn(bags_of(records))
    return model


def fit_of(model, records):
    """The mean log probability of a token, under its own record's proportions."""
    topics = model.table.probabilities(slice(records.shape[1])).T
    return (records * np.log(model.infer(bags_of(records)) @ topics)).sum() / records.sum()


def assert_same_state(first, second):
    np.testing.assert_equal(first.state(), second.state())
