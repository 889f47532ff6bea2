"""The daemon between Kafka topics: its cost, its rate and its latency, on both client libraries.

    python -m benchmarks.kafka [--records 230000] [--seconds 62] [--only cost|rate|latency]

Records are keyed newsgroups count vectors, the first 2,000 and one in ten after them labelled.
Settings are the defaults. The broker and this script share the machine with the daemon.
"""

import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, count, cycle, islice
from pathlib import Path

import click
import confluent_kafka
import kafka
import msgspec
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from streamer.records.decode import Decoder
from streamer.records.fields import FieldNames
from streamer.transport.kafka.sink import BATCH_BYTES
from tests import needs
from tests.support.broker import Broker
from tests.support.daemon import ROOT, STREAMER, Job
from tests.support.kafka import CLIENTS, Topics
from tests.support.pipeline import cpu_seconds

WARM_UP, LABEL_EVERY, PARTITIONS = 2000, 10, 3
LATE_CLASS = "sci/sci.space"  # joins only while latency is measured, so that a birth is included
STEADY_RATE, QUIET_RATE, QUIET_RECORDS = 1000, 1.3, 15  # rates in records a second
LATENCY_WARM_UP = 20_000
Post = tuple[str, msgspec.Raw]


def load_posts() -> list[Post]:
    rows = needs.records("newsgroups")
    splitter = CountVectorizer(stop_words="english", min_df=5, token_pattern=r"\b[^\W\d_]{2,}\b")
    matrix = splitter.fit_transform(row["text"] for row in rows)
    words = splitter.get_feature_names_out()
    vectors = (dict(zip(words[one.indices], one.data.tolist(), strict=True)) for one in matrix)
    pairs = zip(rows, vectors, strict=True)
    return [(row["label"], msgspec.Raw(msgspec.json.encode(v))) for row, v in pairs if v]


def payloads(posts: list[Post], first: int = 0, never_labelled: str = "") -> Iterator[bytes]:
    for at, (label, counts) in enumerate(cycle(posts), first):
        labelled = (at < WARM_UP or at % LABEL_EVERY == 0) and label != never_labelled
        label_field = {"label": label} if labelled else {}
        yield msgspec.json.encode({"id": at, "counts": counts} | label_field)


class Bench:
    def __init__(self, topics: Topics, folder: Path) -> None:
        self.topics, self.folder, self._serial = topics, folder, count()

    def filled(self, values: list[bytes]) -> str:
        topic = self.topics.new("records", PARTITIONS)
        keys = (b"%d" % at for at in count())
        self.topics.produce(topic, values, keys, {"compression.type": "lz4"})
        return topic

    def job(self, **flags: object) -> Job:
        return Job(self.folder / f"run-{next(self._serial)}", **flags)

    def between_topics(self, source: str, client: str) -> tuple[Job, str, str]:
        output, events = self.topics.new("predictions", PARTITIONS), self.topics.new("events")
        places = {"input": source, "output": output, "events": events}
        urls = {name: self.topics.broker.url(topic) for name, topic in places.items()}
        return self.job(**urls, kafka_client=client, kafka_group=output), output, events

    def reader(self) -> confluent_kafka.Consumer:
        settings = {"group.id": "bench", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
        return confluent_kafka.Consumer(self.topics.client_settings() | settings)

    def drain(self, source: str, records: int, client: str) -> tuple[float, float]:
        """The daemon's CPU seconds in all, and the seconds from its first answer to its last."""
        job, output, _ = self.between_topics(source, client)
        places = [confluent_kafka.TopicPartition(output, at, -1) for at in range(PARTITIONS)]
        before = children_cpu_seconds()
        with closing(self.reader()) as reader, running(job) as daemon:

            def share() -> float:
                return sum(end.offset for end in reader.offsets_for_times(places, 30)) / records

            seconds = first_to_last(daemon, share)
        return children_cpu_seconds() - before, seconds


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def running(job: Job) -> Iterator[subprocess.Popen[bytes]]:
    command = [*STREAMER, *job.arguments(log_level="error")]
    with subprocess.Popen(command, cwd=ROOT) as daemon:
        try:
            yield daemon
        finally:
            daemon.terminate()


def first_to_last(daemon: subprocess.Popen[bytes], share: Callable[[], float]) -> float:
    began = None
    while (done := share()) < 1:
        if daemon.poll():
            raise click.ClickException("the daemon stopped early")
        if done and began is None:
            began = time.perf_counter()
        time.sleep(0.02)
    return time.perf_counter() - began if began else float("nan")


def bare_loop(bench: Bench, source: str, records: int) -> float:
    """CPU seconds to consume, decode and produce with kafka-python as its manual shows."""
    output, shared = bench.topics.new("bare", PARTITIONS), {"metrics_enabled": False}
    shared["bootstrap_servers"] = bench.topics.broker.address
    consumer = kafka.KafkaConsumer(auto_offset_reset="earliest", **shared)
    consumer.assign([kafka.TopicPartition(source, at) for at in range(PARTITIONS)])
    batching = {"compression_type": "lz4", "linger_ms": 20, "batch_size": BATCH_BYTES}
    producer, decoder = kafka.KafkaProducer(**batching, **shared), Decoder(FieldNames(), True)
    answer = {"label": "a/b", "class_id": 7, "confidence": 0.93, "topics": {"12": 0.6, "3": 0.2}}
    began = time.process_time()
    with closing(consumer), closing(producer):
        while records > 0:
            messages = list(chain(*consumer.poll(100, 2048).values()))
            sources = [f"{source}:{one.partition}:{one.offset}" for one in messages]
            decoded = decoder.decode([one.value for one in messages], sources)
            for one, name, origin in zip(messages, decoded.ids, sources, strict=True):
                line = msgspec.json.encode({"id": name, **answer, "source": origin})
                producer.send(output, line, one.key)
            records -= len(messages)
        producer.flush()
    return time.process_time() - began


def cost(bench: Bench, source: str, values: list[bytes]) -> None:
    records = len(values)
    ours, bare = bench.drain(source, records, "kafka-python")[0], bare_loop(bench, source, records)
    print(
        f"kafka-python, records per CPU-second: daemon {records / ours:,.0f} with start-up, "
        f"bare loop {records / bare:,.0f}: {bare / ours:.0%} (target 60%)"
    )


def rate(bench: Bench, source: str, values: list[bytes]) -> None:
    records, lines = len(values), bench.folder / "input.jsonl"
    lines.write_bytes(b"\n".join([*values, b""]))

    def from_file() -> float:
        job = bench.job(input=lines)
        job.output.touch()
        with job.output.open("rb") as output, running(job) as daemon:

            def share() -> float:
                size = output.seek(0, 2)
                output.seek(max(size - 2000, 0))
                return 1 if b'"id":"%d"' % (records - 1) in output.read() else min(size, 0.5)

            return first_to_last(daemon, share)

    runs = [(bench.drain(source, records, "confluent-kafka")[1], from_file()) for _ in range(3)]
    ours, file = np.min(runs, axis=0)
    print(
        f"confluent-kafka, records a second from first answer to last: {records / ours:,.0f}, "
        f"file to file {records / file:,.0f}: {file / ours:.0%} (target 75%)"
    )


def latency(bench: Bench, posts: list[Post], client: str, seconds: float) -> None:
    """From just before a record is produced until its prediction has been consumed."""
    known = [post for post in posts if post[0] != LATE_CLASS]
    source = bench.filled(list(islice(payloads(known), LATENCY_WARM_UP)))
    job, output, events = bench.between_topics(source, client)
    stream = enumerate(payloads(posts, LATENCY_WARM_UP, LATE_CLASS), LATENCY_WARM_UP)
    producer = bench.topics.producer({"linger.ms": 0, "socket.nagle.disable": True})
    producer.list_topics(source, 30)
    sent: dict[int, float] = {}

    def send(records: int, per_second: float) -> None:
        began = time.perf_counter()
        for turn, (at, payload) in enumerate(islice(stream, records)):
            time.sleep(max(0, began + turn / per_second - time.perf_counter()))
            sent[at] = time.perf_counter()
            producer.produce(source, payload, b"%d" % at)
            producer.poll(0)

    def receive(records: int) -> Iterator[tuple[int, float]]:
        for _ in range(records):
            if (message := reader.poll(60)) is None:
                raise click.ClickException("the daemon stopped answering")
            yield int(message.key()), time.perf_counter()

    def milliseconds(records: int, per_second: float) -> list[float]:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(send, records, per_second)
            return [1000 * (arrived - sent[at]) for at, arrived in receive(records)]

    with closing(bench.reader()) as reader, running(job) as daemon:
        reader.assign([confluent_kafka.TopicPartition(output, at, 0) for at in range(PARTITIONS)])
        list(receive(LATENCY_WARM_UP))
        milliseconds(STEADY_RATE, STEADY_RATE)
        before = cpu_seconds(daemon.pid)
        steady = milliseconds(round(seconds * STEADY_RATE), STEADY_RATE)
        busy = (cpu_seconds(daemon.pid) - before) / seconds
        checkpoints = int(job.checkpoints()[-1].name.partition("-")[2]) - 1
        quiet = milliseconds(QUIET_RECORDS, QUIET_RATE)
    births = sum(event["type"] == "class_discovered" for event in bench.topics.read_all(events))
    points = np.percentile(steady, [50, 90, 99, 99.9, 100])
    print(
        "{}, ms at {:,} a second: median {:.0f}, p90 {:.0f}, p99 {:.0f} (target 50), "
        "p99.9 {:.0f}, most {:.0f};".format(client, STEADY_RATE, *points),
        f"{busy:.0%} of a core, {checkpoints} checkpoints, {births} births",
    )
    typical, most = np.median(quiet), max(quiet)
    print(f"{client}, ms on a quiet topic: median {typical:.0f}, most {most:.0f} (target 200)")


@click.command(help=__doc__)
@click.option("--records", type=click.IntRange(min=10_000), default=230_000)
@click.option("--seconds", type=click.FloatRange(min=1), default=62, help="Of steady traffic.")
@click.option("--only", type=click.Choice(["cost", "rate", "latency"]))
def main(records: int, seconds: float, only: str | None) -> None:
    posts = load_posts()
    with tempfile.TemporaryDirectory() as folder, Broker(folder, jvm=["-Xmx1g"]) as broker:
        bench = Bench(Topics(broker), Path(folder))
        if only != "latency":
            values = list(islice(payloads(posts), records))
            source = bench.filled(values)
            for measure in (cost, rate):
                if only in (None, measure.__name__):
                    measure(bench, source, values)
        if only in (None, "latency"):
            for client in CLIENTS:
                latency(bench, posts, client, seconds)


if __name__ == "__main__":
    main()
