"""Other implementations of LDA, each set up for one pass over a matrix of counts.

A peer first converts the matrix to its own form. That is not timed; the function it returns is.
"""

import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomotopy
import vowpalwabbit
from gensim.models import LdaModel
from scipy.sparse import csr_array
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.corpus import ALPHA

BATCH = 256  # records
SMOOTHING = 0.02
OFFSET, DECAY = 4, 0.6  # the step after t batches is (OFFSET + t) ** -DECAY
SWEEPS = 20  # of tomotopy's Gibbs sampler, which is not online

Fit = Callable[[], Any]  # learns from nothing, and returns weights: (topics, words)


class Timing(NamedTuple):
    seconds: float
    result: Any


def fastest(
    work: Callable[[], Any], runs: int = 3, clock: Callable[[], float] = time.process_time
) -> Timing:
    seconds = []
    for _ in range(runs):
        start = clock()
        result = work()
        seconds.append(clock() - start)
    return Timing(min(seconds), result)


def vowpal_wabbit(counts: csr_array, n_topics: int, folder: Path) -> Fit:
    """An untimed pass writes the topics and a binary cache; timed ones parse and save nothing."""
    n_records, n_words = counts.shape
    text, cache, model = (folder / f"vw.{suffix}" for suffix in ("txt", "cache", "model"))
    cache.unlink(missing_ok=True)
    with text.open("w") as lines:
        for bag in _bags(counts):
            lines.write(f"| {' '.join(f'{word}:{count}' for word, count in bag)}\n")
    settings = {
        "data": text,
        "cache_file": cache,
        "bit_precision": n_words.bit_length(),
        "lda": n_topics,
        "lda_alpha": ALPHA,
        "lda_rho": SMOOTHING,
        "lda_D": n_records,
        "lda_epsilon": 0.1,  # the loosest tolerance that costs it no quality
        "minibatch": BATCH,
        "initial_t": OFFSET,
        "power_t": DECAY,
    }
    flags = ["--quiet", *(f"--{name}={value}" for name, value in settings.items())]
    vowpalwabbit.Workspace(arg_list=[*flags, f"--readable_model={model}"]).finish()
    with model.open() as lines:
        table = np.loadtxt(line for line in lines if line[0].isdigit() and line.count(" ") > 1)
    topics = table[:n_words, 1:].T

    def fit() -> Any:
        vowpalwabbit.Workspace(arg_list=flags).finish()
        return topics

    return fit


def scikit_learn(counts: csr_array, n_topics: int, folder: Path) -> Fit:
    def fit() -> Any:
        model = LatentDirichletAllocation(
            n_topics,
            doc_topic_prior=ALPHA,
            topic_word_prior=SMOOTHING,
            learning_offset=OFFSET,
            learning_decay=DECAY,
            batch_size=BATCH,
            total_samples=counts.shape[0],
            random_state=0,
        )
        return model.partial_fit(counts).components_

    return fit


def gensim(counts: csr_array, n_topics: int, folder: Path) -> Fit:
    bags, names = list(_bags(counts)), {word: str(word) for word in range(counts.shape[1])}

    def fit() -> Any:
        model = LdaModel(
            bags,
            n_topics,
            names,
            chunksize=BATCH,
            alpha=ALPHA,
            eta=SMOOTHING,
            offset=OFFSET,
            decay=DECAY,
            eval_every=None,
            random_state=0,
        )
        return model.get_topics()

    return fit


def gibbs_sampler(counts: csr_array, n_topics: int, folder: Path) -> Fit:
    corpus = tomotopy.utils.Corpus()
    for bag in _bags(counts):
        corpus.add_doc([token for word, count in bag for token in [str(word)] * count])

    def fit() -> Any:
        model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=SMOOTHING, seed=0, corpus=corpus)
        model.train(SWEEPS, workers=1)
        topics = np.zeros((n_topics, counts.shape[1]))
        columns = list(map(int, model.used_vocabs))
        topics[:, columns] = [model.get_topic_word_dist(topic) for topic in range(n_topics)]
        return topics

    return fit


def _bags(counts: csr_array) -> Iterator[list[tuple[int, int]]]:
    entries = list(zip(counts.indices.tolist(), counts.data.astype(int).tolist(), strict=True))
    return (entries[start:stop] for start, stop in pairwise(counts.indptr))


SLOWER_PEERS = {"scikit-learn": scikit_learn, "gensim": gensim, "tomotopy": gibbs_sampler}
