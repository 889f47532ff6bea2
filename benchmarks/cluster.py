"""CPU time for each record in each role, and what that implies for a million records a second.

A real learner and a real scorer work through newsgroups count vectors on a local broker. Each
figure is the CPU time of a whole process, all threads included, over the records that it handled.
"""

import itertools
import json
import math
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks import corpus
from streamer.cluster.editions import Edition
from streamer.cluster.throttle import TARGET_LOAD
from streamer.cluster.topics import MESSAGE_BYTES
from tests.support.broker import Broker
from tests.support.cluster import Cluster, Node
from tests.support.kafka import CLIENTS, Topics
from tests.support.prometheus import eventually

RECORDS = 100_000
SAMPLE_SHARE = 0.02
LATE_LABELS = 200
GOAL = 1_000_000  # records a second
LABEL_SHARES = (0, 0.001, 0.01, 0.1)
CPU = "streamer_process_cpu_seconds_total"


class Costs(NamedTuple):
    """Seconds for each record, then the sizes of the weights and of each process."""

    scorer_whole: float
    scorer_sampled: float
    unlabelled: float
    labelled: float
    reread: float  # by the clock, as the learner waits for the broker
    weights_bytes: int
    scorer_bytes: float
    learner_bytes: float


def payloads(most: int) -> tuple[list[bytes], list[bytes]]:
    """Each post with its label, and without."""
    counts, words, records = corpus.vectors("newsgroups", most)
    labelled, plain = [], []
    for start, stop, record in zip(counts.indptr, counts.indptr[1:], records, strict=False):
        row = zip(counts.indices[start:stop], counts.data[start:stop], strict=True)
        vector = {"counts": {words[word]: int(count) for word, count in row}}
        plain.append(json.dumps(vector).encode())
        labelled.append(json.dumps(vector | {"label": record["label"]}).encode())
    return labelled, plain


def handled(node: Node) -> float:
    return node.metric("streamer_records_total")


def cost(cluster: Cluster, values: list[bytes], nodes: list[Node]) -> list[float]:
    """For each node in the order in which they finish: CPU seconds for each record."""
    before = [(node.metric(CPU), handled(node)) for node in nodes]
    batching = {"linger.ms": 50, "compression.type": "lz4", "batch.size": 128 << 10}
    cluster.topics.produce(cluster.input, values, settings=batching)
    costs = []
    for node, (cpu, first) in zip(nodes, before, strict=True):
        last, count = -1.0, first
        # A learner that falls far behind starts to sample, and never reaches the full count.
        while count - first < len(values) and (count == first or count != last or lagging(node)):
            time.sleep(0.5)
            last, count = count, handled(node)
        costs.append((node.metric(CPU) - cpu) / (count - first))
    return costs


def lagging(node: Node) -> bool:
    time.sleep(3)  # lag is looked up every two seconds
    return node.metric("streamer_consumer_lag_records") > 0


def measure(cluster: Cluster, labelled: list[bytes], plain: list[bytes], size: int) -> Costs:
    def cycled(values: list[bytes], count: int) -> list[bytes]:
        return list(itertools.islice(itertools.cycle(values), count))

    def restart(learner: Node, **flags: float) -> Node:
        learner.terminate()
        successor = cluster.start("learner", **flags).ready()
        time.sleep(3)  # for the scorer to hear of it
        return successor

    learner, (scorer,) = cluster.launch(scorers=1)
    cost(cluster, labelled, [scorer, learner])
    learner = restart(learner, cluster_weights_seconds=0.1)
    versions = lambda node: node.metric("streamer_model_version", part="weights")  # noqa: E731
    cost(cluster, labelled[:1], [scorer, learner])
    time.sleep(2)
    eventually(lambda: versions(scorer) == versions(learner), "the scorer to have the weights")
    learner = restart(learner)
    scorer_whole, unlabelled = cost(cluster, cycled(plain, size), [scorer, learner])
    _, per_label = cost(cluster, cycled(labelled, size // 3), [scorer, learner])
    memory = [node.metric("streamer_process_resident_memory_bytes") for node in (scorer, learner)]

    learner = restart(learner, cluster_max_sample_share=SAMPLE_SHARE)
    begins = {s.labels["partition"]: s.value for s in scorer.samples("streamer_consumer_offset")}
    (scorer_sampled,) = cost(cluster, cycled(plain, size), [scorer])
    sources = [
        f"{cluster.input}:{sample.labels['partition']}:{offset}"
        for sample in scorer.samples("streamer_consumer_offset")
        for offset in range(int(begins[sample.labels["partition"]]), int(sample.value))
    ]
    eventually(lambda: not lagging(learner), "the learner to be idle")
    label, done = json.loads(labelled[0])["label"], handled(learner) + LATE_LABELS
    scattered = random.Random(0).sample(sources, LATE_LABELS)
    began = time.perf_counter()
    cluster.feed([{"source": source, "label": label} for source in scattered])
    eventually(lambda: handled(learner) >= done, "the late labels to be learned")
    reread = (time.perf_counter() - began) / LATE_LABELS

    notices = {m.key(): m.value() for m in cluster.committed(cluster.names.model.topic, [0])}
    pieces = len(msgspec.json.decode(notices[b"weights"], type=Edition).checksums)
    return Costs(
        scorer_whole, scorer_sampled, unlabelled, per_label, reread, pieces * MESSAGE_BYTES, *memory
    )


def report(costs: dict[str, Costs], record_bytes: float) -> None:
    def table(title: str, rows: dict[str, list[str]]) -> None:
        print(f"\n| {title} | {' | '.join(costs)} |\n| --- |{' ---: |' * len(costs)}")
        for name, cells in rows.items():
            print(f"| {name} | {' | '.join(cells)} |")

    def each(form: str, figure: Callable[[Costs], float]) -> list[str]:
        return [form.format(figure(one)) for one in costs.values()]

    def mean_cost(one: Costs, share: float) -> float:
        return share * one.labelled + (1 - share) * one.unlabelled

    def sampled(one: Costs, share: float) -> str:
        spare = TARGET_LOAD - GOAL * share * one.labelled
        fits = min(1, spare / (GOAL * (1 - share) * one.unlabelled))
        return f"{fits:.1%}" if spare > 0 else "labels alone are too many"

    print(f"Newsgroups count vectors of {record_bytes:.0f} bytes, default model.")
    measured = {
        "Scorer, forwarding everything": each("{:.1f} µs", lambda c: c.scorer_whole * 1e6),
        f"Scorer, forwarding {SAMPLE_SHARE:.0%}": each(
            "{:.1f} µs", lambda c: c.scorer_sampled * 1e6
        ),
        "Learner, an unlabelled record": each("{:.1f} µs", lambda c: c.unlabelled * 1e6),
        "Learner, a labelled record": each("{:.1f} µs", lambda c: c.labelled * 1e6),
        "Learner, a late label whose record is read again (elapsed)": each(
            "{:.1f} ms", lambda c: c.reread * 1e3
        ),
        "Weights, before compression": each("{:.0f} MB", lambda c: c.weights_bytes / 1e6),
        "Scorer's memory": each("{:.0f} MB", lambda c: c.scorer_bytes / 1e6),
        "Learner's memory": each("{:.0f} MB", lambda c: c.learner_bytes / 1e6),
    }
    table("Measured: CPU time for each record", measured)
    projected = {
        f"Scorers, and so partitions, for {GOAL:,} records a second": each(
            "{}", lambda c: math.ceil(GOAL * c.scorer_sampled / TARGET_LOAD)
        ),
        "Labels a second at which the learner is the limit": each(
            "{:,.0f}", lambda c: round(TARGET_LOAD / c.labelled, -2)
        ),
    }
    for share in LABEL_SHARES:
        given = f"With {share * 100:g}% labelled:"
        projected[f"{given} records a second that are learned whole"] = [
            f"{round(TARGET_LOAD / mean_cost(one, share), -2):,.0f}" for one in costs.values()
        ]
        projected[f"{given} unlabelled records sampled at {GOAL:,} a second"] = [
            sampled(one, share) for one in costs.values()
        ]
    table(f"Projected: one core a process, {TARGET_LOAD:.0%} busy", projected)


def main(size: int = RECORDS) -> None:
    labelled, plain = payloads(size)
    costs = {}
    with tempfile.TemporaryDirectory() as name, Broker(name) as broker:
        for client in CLIENTS:
            folder = Path(name, client)
            folder.mkdir()
            flags = {"kafka_client": client, "cluster_warm_up_records": 0, "checkpoint_seconds": 30}
            with Cluster(Topics(broker), folder, **flags) as cluster:
                costs[client] = measure(cluster, labelled, plain, size)
    report(costs, sum(map(len, plain)) / len(plain))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
