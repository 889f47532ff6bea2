"""`partial_fit` of LDA, LGDA and LBLA, beside other implementations of LDA.

    python -m benchmarks.topics [race] [threads] [growth] [arithmetic] [--records N]

\b
race        records per CPU-second and perplexity after one pass, against Vowpal Wabbit's
threads     two threads against one, by the clock
growth      the cost of more topics, longer records, more words and a longer stream
arithmetic  the E-step's rate, against the core's peak as a large matrix product shows it

A time is the best of three runs, from making the model to reading its topics. The peers that are
slower than Vowpal Wabbit run once.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from benchmarks import corpus, peers
from benchmarks.corpus import Corpus
from benchmarks.peers import fastest
from streamer import LBLA, LDA, LGDA
from streamer.estimators.matrices import bags_of
from streamer.kernels.topics import Result
from streamer.topics.model import EFFORT, TopicModel
from streamer.topics.table import Bags

DATA = ("newsgroups", "clinc150", "scenes15")  # long, short and dense records
MODELS = (LDA, LGDA, LBLA)
TOPICS = 64
OPERATIONS = 4  # for a word, a topic and an iteration: two multiplications and two additions

Corpora = dict[str, Corpus]


def fit(model: type, counts: csr_array, n_topics: int = TOPICS, n_threads: int = 1) -> Any:
    return model(n_topics, n_threads=n_threads).partial_fit(counts).components_


def race(corpora: Corpora) -> None:
    print(f"{'data':11} {'system':14} {'records/CPU-s':>13} {'x VW':>6} {'perplexity':>10}")
    for name, (train, test) in corpora.items():
        with tempfile.TemporaryDirectory() as folder:
            task = train, TOPICS, Path(folder)
            baseline = fastest(peers.vowpal_wabbit(*task))
            timings = {model.__name__: fastest(partial(fit, model, train)) for model in MODELS}
            timings["Vowpal Wabbit"] = baseline
            for system, prepare in peers.SLOWER_PEERS.items():
                timings[system] = fastest(prepare(*task), runs=1)
        for system, (seconds, topics) in timings.items():
            speed = f"{train.shape[0] / seconds:13,.0f} {baseline.seconds / seconds:6.2f}"
            print(f"{name:11} {system:14} {speed} {corpus.perplexity(topics, test):10,.1f}")


def threads(corpora: Corpora) -> None:
    print(f"{'data':11} {'model':5} {'one thread/s':>12} {'two/s':>10} {'ratio':>6}  same topics")
    for name, (train, _) in corpora.items():
        for model in MODELS:
            one, two = (
                fastest(partial(fit, model, train, n_threads=n), clock=time.perf_counter)
                for n in (1, 2)
            )
            rates = f"{train.shape[0] / one.seconds:12,.0f} {train.shape[0] / two.seconds:10,.0f}"
            same = "yes" if np.array_equal(one.result, two.result) else "NO"
            print(f"{name:11} {model.__name__:5} {rates} {one.seconds / two.seconds:6.2f}  {same}")


def growth(corpora: Corpora) -> None:
    """Topics on newsgroups; the other dimensions on synthetic records, one changed at a time."""
    train = corpora["newsgroups"].train
    usual = {"n_records": train.shape[0], "length": 50, "n_words": 20_000}
    base = corpus.synthetic(**usual)
    cases = {f"{n:,} topics": (train, n) for n in (TOPICS, 16, 256, 1024)}
    _compare(cases)
    _compare(
        {
            "50 of 20,000 words": (base, TOPICS),
            "10 x record length": (corpus.synthetic(**usual | {"length": 500}), TOPICS),
            "10 x vocabulary": (corpus.synthetic(**usual | {"n_words": 200_000}), TOPICS),
            "10 x stream length": (base[np.tile(np.arange(base.shape[0]), 10)], TOPICS),
        }
    )


def _compare(cases: dict[str, tuple[csr_array, int]]) -> None:
    print(f"{'CPU µs a record':19}", *(f"{model.__name__:>8} {'ratio':>6}" for model in MODELS))
    first = None
    for case, (counts, n_topics) in cases.items():
        seconds = [fastest(partial(fit, model, counts, n_topics)).seconds for model in MODELS]
        costs = 1e6 * np.array(seconds) / counts.shape[0]
        first = costs if first is None else first
        print(f"{case:19}", *map("{:8.1f} {:6.2f}".format, costs, costs / first))


def arithmetic(corpora: Corpora) -> None:
    """Only the sweeps over words count as work: the prior's special functions are overhead."""
    square = np.ones((2048, 2048), np.float32)
    peak = 2 * len(square) ** 3 / fastest(lambda: square @ square, runs=5).seconds
    print(f"peak: {peak / 1e9:.1f} GFLOP/s in float32 on one core")
    print(f"{'data':11} {'model':5} {'iterations':>10} {'GFLOP/s':>8} {'of peak':>8}")
    for name, (train, _) in corpora.items():
        bags = bags_of(train)
        for estimator in MODELS:
            model = TopicModel(estimator.NAME, TOPICS, seed=0)
            model.learn(bags, result=Result.NOTHING)
            iterations = _iterations(model, bags)
            work = OPERATIONS * TOPICS * float(iterations @ np.diff(bags.indptr))
            rate = work / fastest(partial(model.infer, bags)).seconds
            figures = f"{iterations.mean():10.1f} {rate / 1e9:8.1f} {rate / peak:8.0%}"
            print(f"{name:11} {estimator.__name__:5} {figures}")


def _iterations(model: TopicModel, bags: Bags) -> Any:
    """Each record's E-step took one more iteration for every limit that changes its result."""
    final = model.infer(bags, result=Result.TOPIC_COUNTS)
    iterations = np.ones(len(final), int)
    for limit in range(1, EFFORT.iterations):
        model.table.effort = EFFORT._replace(iterations=limit)
        iterations += (model.infer(bags, result=Result.TOPIC_COUNTS) != final).any(axis=1)
    model.table.effort = EFFORT
    return iterations


PARTS: dict[str, Callable[[Corpora], None]] = {
    part.__name__: part for part in (race, threads, growth, arithmetic)
}


@click.command(help=__doc__)
@click.argument("parts", type=click.Choice(list(PARTS)), nargs=-1)
@click.option("--records", type=click.IntRange(200), help="Use only the first records of each set.")
def main(parts: tuple[str, ...], records: int | None) -> None:
    corpora = {name: corpus.load(name, records) for name in DATA}
    with threadpool_limits(1):
        for part in parts or PARTS:
            PARTS[part](corpora)
            print(flush=True)


if __name__ == "__main__":
    main()
