"""A real learner and real scorers on the real broker."""

import itertools
import json
import os
import signal
import subprocess
from typing import Any

from streamer import settings
from streamer.cluster.setup import create_all
from streamer.cluster.topics import Topics
from streamer.console.client import Client
from streamer.errors import StreamerError
from tests.support.daemon import ROOT, STREAMER
from tests.support.process import Watched
from tests.support.prometheus import eventually, free_address

QUICK = {"kafka_session_seconds": 6, "checkpoint_seconds": 2}


def arguments(flags):
    return [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]


def execute(*words, variables=None, **flags):
    """A command that ends by itself."""
    command = [*STREAMER, *words, *arguments(flags)]
    environment = os.environ | (variables or {})
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120
    )


class Node(Watched):
    """One process, which serves its metrics at `metrics`."""

    def __init__(self, command, log_path, metrics, console=None, variables=None):
        super().__init__(log_path, metrics)
        self.console = console
        self.launch(command, variables)

    def partitions(self):
        return {int(s.labels["partition"]) for s in self.samples("streamer_consumer_lag_records")}

    def api(self, route, body=None):
        """A question is asked again while the model is busy, as it can be on a loaded machine."""
        while True:
            try:
                return Client(self.console, None).call(route, Any, body)
            except StreamerError as error:
                if body is not None or "the model is busy" not in str(error):
                    raise

    def ready(self):
        eventually(lambda: self.get("/readyz") == "ready\n", "a process to be ready", 150)
        return self

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(40) == 0 and "Traceback" not in self.log(), self.log()

    def last_words(self):
        """The one line with which it stops of its own accord."""
        assert self.process.wait(90) and "Traceback" not in self.log(), self.log()
        return self.log().splitlines()[-1]


class Cluster:
    """Keyword arguments are settings for both roles. The topics are made as `kafka init` does."""

    def __init__(self, topics, folder, partitions=6, listener="PLAINTEXT", variables=None, **flags):
        self.topics, self.folder, self.partitions = topics, folder, partitions
        names = {name: topics.name(name) for name in ("input", "output", "events")}
        self.input, self.output, self.events = names.values()
        urls = {name: topics.broker.url(topic, listener) for name, topic in names.items()}
        self.flags = urls | QUICK | {"state": folder / "state"} | flags
        self.variables = variables or {}
        texts = {name: str(value) for name, value in self.flags.items()}
        self.settings = settings.load(texts, self.variables)
        list(create_all(self.settings, partitions, None))
        self.names = Topics.of(self.settings)
        self.nodes, self.sent = [], []
        self._turn = itertools.count()
        self._producer = topics.producer({"linger.ms": 1, "message.max.bytes": 8 << 20})
        self._outputs, self._answers = topics.messages(self.output, 3600), []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self._outputs.close()
        for node in self.nodes:
            node.kill()
            if failure:
                print(node.process.args[3:5], node.log())

    def start(self, role, **flags):
        metrics, console = free_address(), free_address()
        chosen = {"role": role, "metrics": metrics, "console": console} | self.flags | flags
        log_path = self.folder / f"{role}-{len(self.nodes)}.log"
        command = [*STREAMER, "run", *arguments(chosen)]
        self.nodes.append(Node(command, log_path, metrics, console, self.variables))
        return self.nodes[-1]

    def launch(self, scorers):
        """A learner and that many scorers, once they have shared out the partitions."""
        learner, group = self.start("learner"), [self.start("scorer") for _ in range(scorers)]
        learner.ready()
        self.await_shares(group)
        return learner, group

    def await_shares(self, scorers):
        def shared():
            shares = [scorer.partitions() for scorer in scorers]
            return all(shares) and sorted(itertools.chain(*shares)) == [*range(self.partitions)]

        eventually(shared, "the scorers to share out the partitions", 150)

    def feed(self, records, partition=None):
        """To the partitions in turn, unless one is given. Dicts are sent as JSON."""
        for record in records:
            is_dict = isinstance(record, dict)
            if is_dict and record.keys() & {"text", "counts"}:
                self.sent.append(record)
            at = next(self._turn) % self.partitions if partition is None else partition
            value = json.dumps(record).encode() if is_dict else record
            self._producer.produce(self.input, value, partition=at)
        assert self._producer.flush(120) == 0

    def predictions(self):
        """All so far, each with the `time` at which its scorer sent it."""
        for message in iter(self._outputs.__next__, None):
            sent = {"time": message.timestamp()[1] / 1000}
            self._answers.append(json.loads(message.value()) | sent)
        return self._answers

    def answers(self, seconds=120):
        """Each record's first prediction by its id, once every record has one."""
        wanted = {record["id"] for record in self.sent}

        def complete():
            first = {one["id"]: one for one in reversed(self.predictions())}
            return wanted <= first.keys() and first

        return eventually(complete, "every record to have its prediction", seconds)

    def ask(self, records, partition=None):
        self.feed(records, partition)
        answers = self.answers()
        return [answers[record["id"]] for record in records]

    def committed(self, topic, partitions=None):
        """The messages of a topic that is written in transactions."""
        from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

        address = self.topics.broker.address
        wanted = {"group.id": "tests", "enable.partition.eof": True, "fetch.wait.max.ms": 20}
        consumer = Consumer({"bootstrap.servers": address, "log_level": 0} | wanted)
        unread = set(partitions or consumer.list_topics(topic, 60).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, at, OFFSET_BEGINNING) for at in unread])
        messages = []
        while unread:
            message = consumer.poll(60)
            if message.error():
                unread.discard(message.partition())
            else:
                messages.append(message)
        consumer.close()
        return messages

    def events_of(self, kind):
        events = [json.loads(message.value()) for message in self.committed(self.events)]
        return [event for event in events if event["type"] == kind]

    def rejects(self):
        return [json.loads(m.value()) for m in self.committed(self.names.rejects.topic)]
