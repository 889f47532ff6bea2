"""Count matrices for the topic benchmarks, and one measure of quality for every system."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import digamma
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer

from tests import needs

WORD = r"\b[^\W\d_]{2,}\b"  # two letters or more
HELD_BACK = 500  # records
ALPHA = 0.1  # the prior of the judge, and of every peer
UNIFORM_SHARE = 0.001  # mixed into each topic, so that one missing word is not fatal
JUDGE_ITERATIONS = 50


class Corpus(NamedTuple):
    train: csr_array
    test: csr_array


class Vectors(NamedTuple):
    counts: csr_array
    words: list[str]  # of the columns
    records: list[dict[str, Any]]  # of the rows


def vectors(name: str, n_records: int | None = None) -> Vectors:
    """Text loses English stop words and words in under five records. Empty records are dropped."""
    records = needs.records(name)[:n_records]
    if "counts" in records[0]:
        field, vectorizer = "counts", DictVectorizer()
    else:
        field = "text"
        vectorizer = CountVectorizer(stop_words="english", min_df=5, token_pattern=WORD)
    counts = csr_array(vectorizer.fit_transform(row[field] for row in records), dtype=np.float32)
    filled = np.flatnonzero(counts.sum(axis=1))
    words = vectorizer.get_feature_names_out().tolist()
    return Vectors(counts[filled], words, [records[row] for row in filled])


def load(name: str, n_records: int | None = None) -> Corpus:
    counts = vectors(name, n_records).counts
    cut = counts.shape[0] - min(HELD_BACK, counts.shape[0] // 4)
    return Corpus(counts[:cut], counts[cut:])


def synthetic(n_records: int, length: int, n_words: int, n_themes: int = 50) -> csr_array:
    """Records of `length` distinct words. Each has two themes, which favour words by Zipf's law."""
    rng = np.random.default_rng(0)
    themes = np.array([rng.permutation(n_words) for _ in range(n_themes)], np.int32)
    words = np.empty((n_records, length), np.int32)
    for record in words:
        ranks = (n_words ** rng.random(8 * length)).astype(int) - 1
        drawn = themes[rng.choice(rng.integers(n_themes, size=2), len(ranks)), ranks]
        record[:] = drawn[np.sort(np.unique(drawn, return_index=True)[1])[:length]]
    counts = rng.geometric(0.7, words.size).astype(np.float32)
    indptr = np.arange(n_records + 1, dtype=np.int32) * length
    return csr_array((counts, words.ravel(), indptr), shape=(n_records, n_words))


def perplexity(topic_words: ArrayLike, test: csr_array) -> float:
    """Document completion: a coin shows each token or hides it, and the shown predict the hidden.

    Only the topics are judged. Proportions are inferred here, by plain LDA, for all systems alike.
    """
    topics = np.array(topic_words, np.float64).T
    topics *= (1 - UNIFORM_SHARE) / topics.sum(axis=0)
    topics += UNIFORM_SHARE / len(topics)
    shown = np.random.default_rng(0).binomial(test.data.astype(int), 0.5)
    hidden = test.data - shown
    log_likelihood = 0.0
    for entries in map(slice, test.indptr[:-1], test.indptr[1:]):
        chances = topics[test.indices[entries]]
        posterior = np.ones(topics.shape[1])
        for _ in range(JUDGE_ITERATIONS):
            shares = chances * np.exp(digamma(posterior))
            posterior = ALPHA + (shown[entries] / shares.sum(axis=1)) @ shares
        log_likelihood += hidden[entries] @ np.log(chances @ posterior / posterior.sum())
    return float(np.exp(-log_likelihood / hidden.sum()))
