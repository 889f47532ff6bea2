"""A real `streamer run` between topics of the real broker, and the audit of what it delivered."""

import os
import signal
from collections import Counter
from itertools import islice
from pathlib import Path

from streamer.checkpoint.store import load_model
from streamer.demo.tickets import tickets
from tests.support.daemon import STREAMER, Job
from tests.support.process import Watched
from tests.support.prometheus import eventually, free_address

QUICK = {"kafka_timeout_seconds": 2, "kafka_session_seconds": 2, "checkpoint_seconds": 1}


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Pipeline(Watched):
    """Keyword arguments are settings. `stream` is where `feed` takes its records from."""

    def __init__(self, topics, folder, partitions=3, stream=None, **flags):
        self.topics = topics
        self.stream = stream or tickets()
        self.sent = []
        self.input = topics.new("records", partitions)
        self.output = topics.new("predictions", 2)
        self.events, self.rejects = topics.new("events"), topics.new("rejects")
        names = ("input", "output", "events", "rejects")
        urls = {name: topics.broker.url(getattr(self, name)) for name in names}
        self.job = Job(folder, **urls | QUICK | {"metrics": free_address()} | flags)
        super().__init__(folder / "log", self.job.flags["metrics"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.kill()

    def feed(self, count, **placement):
        records = list(islice(self.stream, count))
        self.sent += records
        self.topics.produce(self.input, records, self.keys(records), **placement)

    def keys(self, records):
        return [record["id"].encode() for record in records]

    def start(self, launcher=STREAMER, variables=None, **flags):
        self.launch([*launcher, *self.job.arguments(**flags)], variables)
        return self

    def terminate(self):
        """The exit status after SIGTERM, which must come well before the daemon gives up."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(20)

    def last_words(self):
        """The one line with which it stops of its own accord."""
        assert self.process.wait(90) == 1, self.log()
        assert "Traceback" not in self.log(), self.log()
        return self.log().splitlines()[-1]

    def ready(self):
        return self.metric("streamer_ready") == 1

    def await_ready(self):
        eventually(self.ready, "the daemon to be ready")
        return self

    def await_unready(self, reason):
        eventually(lambda: reason in self.get("/readyz"), f"/readyz to say {reason!r}")

    def await_answers(self, seconds=120):
        wanted = {record["id"] for record in self.sent}

        def answered(predictions):
            assert self.process.poll() is None, self.log()
            return wanted <= {prediction["id"] for prediction in predictions}

        return self.topics.read(self.output, answered, seconds)

    def cpu_seconds(self):
        return cpu_seconds(self.process.pid)

    def finish(self, seconds=120):
        """Let it catch up, stop it, and check the delivery promise. Gives the predictions."""
        self.await_answers(seconds)
        self.await_ready()
        read = lambda: self.metric("streamer_consumer_lag_records") == 0  # noqa: E731
        eventually(read, "a replay to end", seconds)
        assert self.terminate() == 0, self.log()
        assert "Traceback" not in self.log(), self.log()
        predictions = self.topics.read_all(self.output)
        assert {one["id"] for one in predictions} == {record["id"] for record in self.sent}
        assert len({one["source"] for one in predictions}) == len(self.sent)
        view = load_model(self.job.state).view(topics=False)
        assert view.figures.records == len(self.sent)
        labels = Counter(record["label"] for record in self.sent if "label" in record)
        assert {row.label: row.labelled for row in view.classes if row.labelled} == labels
        self._audit_events(view, predictions)
        return predictions

    def _audit_events(self, view, predictions):
        """An event may come twice, but only as an exact copy. No branch goes unannounced."""
        events = {}
        for event in self.topics.read_all(self.events):
            first = events.setdefault(event["event_id"], event)
            assert first | {"time": None} == event | {"time": None}
        kinds = Counter(event["type"] for event in events.values())
        assert kinds["drift_detected"] == view.figures.drifts
        births = [e["class_id"] for e in events.values() if e["type"] == "class_discovered"]
        assert len(births) == len(set(births)) == view.figures.branches_added
        declared = {row.class_id for row in view.classes if not row.discovered}
        assert {one["class_id"] for one in predictions} <= {None, *declared, *births}
