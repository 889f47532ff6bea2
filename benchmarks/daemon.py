"""The whole `streamer` command, file to file, by the clock and with its start-up.

    python -m benchmarks.daemon [race] [start] [classifiers] [evaluate] [growth] [--scale X]

With no part named, all run. The peer is Vowpal Wabbit's LDA alone, reading the same vectors from
its binary cache; streamer also parses JSON, classifies, looks for new classes, writes predictions
and saves its model. Accuracy is printed beside each speed, as proof of that work. Linux only.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from shutil import rmtree
from typing import Any, NamedTuple, get_args

import click
import msgspec
import numpy as np

from benchmarks import corpus, peers
from streamer.options import ClassifierName, ModelOptions
from tests.support.daemon import STREAMER

# A child's ru_maxrss starts from its parent's size, so the child reports its own peak.
REPORT_PEAK = "atexit.register(lambda: print(open('/proc/self/status').read()))"
MEASURED = [
    sys.executable,
    "-c",
    f"import atexit, streamer.cli; {REPORT_PEAK}; streamer.cli.main()",
]

RACE_ENTRIES = 12_000_000  # the corpus is repeated until the stream has more words than this
WARM_UP, LABEL_EVERY = 2000, 10
CLASSIFIER_RECORDS = 40_000
USUAL = {"records": 50_000, "length": 50, "vocabulary": 10_000, "topics": 64, "classes": 10}
GROWTH = {
    "length": (5, 50, 500),
    "vocabulary": (10_000, 100_000, 1_000_000),
    "topics": (16, 128, 1024),
    "classes": (10, 100, 1000, 5000),
    "records": (5000, 50_000, 500_000),
}
DISTINCT_RECORDS = 50_000  # a longer synthetic stream repeats them

Example = tuple[dict[str, Any], str]  # a record's content, and its true class


class Stream(NamedTuple):
    path: Path
    truth: list[str]


class Run(NamedTuple):
    seconds: float
    working_seconds: float  # without the interpreter's start and the imports
    peak_mb: float
    accuracy: float


class Bench:
    """Inputs and the peer's rate, each made when it is first needed."""

    def __init__(self, folder: Path, scale: float) -> None:
        self.folder, self.scale, self.state = folder, scale, folder / "run/state"

    def scaled(self, number: int) -> int:
        return max(200, round(number * self.scale))

    @cached_property
    def corpus(self) -> corpus.Vectors:
        return corpus.vectors("newsgroups", None if self.scale >= 1 else self.scaled(20_000))

    @cached_property
    def order(self) -> np.ndarray:
        counts = self.corpus.counts
        return np.tile(np.arange(counts.shape[0]), 1 + self.scaled(RACE_ENTRIES) // counts.nnz)

    @cached_property
    def peer_rate(self) -> float:
        fit = peers.vowpal_wabbit(
            self.corpus.counts[self.order], ModelOptions().topics, self.folder
        )
        return len(self.order) / peers.fastest(fit, clock=time.perf_counter).seconds

    def vectors(self, records: int) -> Stream:
        counts, words, rows = self.corpus
        bags = (
            {words[word]: int(count) for word, count in zip(row.indices, row.data, strict=True)}
            for row in (counts[[at]] for at in range(len(rows)))
        )
        pairs = zip(bags, rows, strict=True)
        return self.stream((({"counts": bag}, row["label"]) for bag, row in pairs), records)

    def texts(self, records: int) -> Stream:
        rows = self.corpus.records
        return self.stream((({"text": row["text"]}, row["label"]) for row in rows), records)

    def synthetic(self, records: int, length: int, vocabulary: int, classes: int) -> Stream:
        """Half of a record's words follow Zipf's law from its class's own first word."""
        random = np.random.default_rng(0)
        branching = round(classes**0.5)

        def example(kind: int) -> Example:
            ranks = (vocabulary ** random.random(length)).astype(int)
            ranks[::2] += (kind + 1) * vocabulary // (classes + 1)
            words, counts = np.unique(ranks % vocabulary, return_counts=True)
            bag = dict(zip(words.tolist(), counts.tolist(), strict=True))
            return {"counts": bag}, f"group-{kind % branching}/class-{kind}"

        kinds = random.integers(classes, size=min(records, DISTINCT_RECORDS)).tolist()
        return self.stream(map(example, kinds), records, warm_up=records // 4)

    def stream(self, examples: Iterable[Example], records: int, warm_up: int = WARM_UP) -> Stream:
        """The examples over and over. The warm-up is labelled, and then one record in ten."""
        stream = Stream(self.folder / "input.jsonl", [])
        with stream.path.open("wb") as file:
            for at, (content, label) in enumerate(islice(cycle(examples), records)):
                shown = {"label": label} if at < warm_up or at % LABEL_EVERY == 0 else {}
                file.write(msgspec.json.encode({"id": str(at)} | content | shown) + b"\n")
                stream.truth.append(label)
        return stream

    def run(self, stream: Stream, *flags: str) -> Run:
        """From an empty state, which is left behind at `self.state`."""
        here = self.state.parent
        rmtree(here, ignore_errors=True)
        here.mkdir()
        files = [f"--{name}={here / name}" for name in ("output", "events", "state")]
        command = [*MEASURED, "run", f"--input={stream.path}", "--log-format=json", *files, *flags]
        seconds, finished = timed(command, runs=1)
        summary = msgspec.json.decode(finished.stderr.splitlines()[-1])
        peak_kb = int(finished.stdout.partition(b"VmHWM:")[2].split()[0])
        said = msgspec.json.Decoder().decode_lines((here / "output").read_bytes())
        right = [one["label"] == label for one, label in zip(said, stream.truth, strict=True)]
        return Run(seconds, summary["seconds"], peak_kb * 1024 / 1e6, sum(right) / len(right))

    def report(self, name: str, stream: Stream, run: Run, note: str = "") -> None:
        rate = len(stream.truth) / run.seconds
        print(
            f"{name:14} {rate:9,.0f} records/s {rate / self.peer_rate:6.2f} x the peer  "
            f"accuracy {run.accuracy:.3f}  {run.peak_mb:4.0f} MB  {note}".rstrip()
        )


def timed(command: list[str], runs: int) -> peers.Timing:
    def call() -> subprocess.CompletedProcess[bytes]:
        finished = subprocess.run(command, capture_output=True)
        if finished.returncode:
            raise click.ClickException(finished.stderr.decode())
        return finished

    return peers.fastest(call, runs, time.perf_counter)


def race(bench: Bench) -> None:
    """Newsgroups, one record in ten labelled; the best of two runs, and of three for the peer."""
    records = len(bench.order)
    print(f"{'Vowpal Wabbit':14} {bench.peer_rate:9,.0f} records/s over {records:,} records")
    for name, make, target in (("count vectors", bench.vectors, 3), ("raw text", bench.texts, 1.5)):
        stream = make(records)
        bench.report(name, stream, min(bench.run(stream) for _ in range(2)), f"target {target} x")


def start(bench: Bench) -> None:
    """Whole processes. The state has a full vocabulary and a full memory for late labels."""
    print(f"streamer --help     {timed([*STREAMER, '--help'], 5).seconds:5.2f} s  target 0.3 s")
    bench.run(bench.texts(bench.scaled(2 * ModelOptions().late_label_records)))
    megabytes = max(path.stat().st_size for path in bench.state.glob("checkpoint-*")) / 1e6
    load = f"from streamer.checkpoint.store import load_model; load_model({str(bench.state)!r})"
    seconds = timed([sys.executable, "-c", load], 3).seconds
    print(f"restoring the state {seconds:5.2f} s  target 2 s  ({megabytes:.0f} MB)")


def classifiers(bench: Bench) -> None:
    """The start of the race's stream of count vectors, through each classifier."""
    stream = bench.vectors(bench.scaled(CLASSIFIER_RECORDS))
    for name in get_args(ClassifierName):
        bench.report(name, stream, bench.run(stream, f"--classifier={name}"))


def evaluate(bench: Bench) -> None:
    """`streamer evaluate` on newsgroups with its default scenarios, beside one `streamer run`."""
    rows = bench.corpus.records
    examples = (({"text": row["text"]}, row["label"]) for row in rows)
    stream = bench.stream(examples, len(rows), warm_up=len(rows))
    once, seconds = bench.run(stream), timed([*STREAMER, "evaluate", str(stream.path)], 1).seconds
    print(f"{len(rows):,} records in {seconds:.1f} s, {seconds / once.seconds:.1f} x one run")


def growth(bench: Bench) -> None:
    """Synthetic vectors, one dimension at a time. The time leaves out the process's start."""
    print(
        f"{'':10} {'size':>9} {'seconds':>8} {'peak MB':>8} {'accuracy':>8}  against the row above"
    )
    for dimension, sizes in GROWTH.items():
        before: tuple[int, Run] | None = None
        for size in sizes:
            shape = USUAL | {dimension: size}
            flags = [f"--topics={shape.pop('topics')}"]
            flags.append(f"--max-words={max(ModelOptions().max_words, shape['vocabulary'])}")
            shape["records"] = bench.scaled(shape["records"])
            run = bench.run(bench.synthetic(**shape), *flags)
            line = f"{dimension:10} {size:9,} {run.working_seconds:8.2f} {run.peak_mb:8.0f}"
            line += f" {run.accuracy:8.3f}"
            if before:
                line += (
                    f"  size x{size / before[0]:.0f},"
                    f" time x{run.working_seconds / before[1].working_seconds:.1f},"
                    f" memory x{run.peak_mb / before[1].peak_mb:.1f}"
                )
            print(line)
            before = size, run


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (race, start, classifiers, evaluate, growth)
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--scale", default=1.0, help="Multiplies each stream's length.")
def main(parts: tuple[str, ...], scale: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), scale)
        for name in parts or PARTS:
            print(f"\n{name}: {PARTS[name].__doc__}")
            PARTS[name](bench)


if __name__ == "__main__":
    main()
