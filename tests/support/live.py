"""A real daemon with its console and metrics open, which tests feed and call as users do."""

import json
import os
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from tests.support.daemon import ROOT, STREAMER, Job, json_lines, sample
from tests.support.prometheus import eventually, fetch, free_address

TOKEN = "a-token-for-tests-only"
# Every character that means something to a page, a terminal or the metrics format.
HOSTILE = '<img src=x onerror="document.title=1">\x1b[2J\u202e\\{{x}}'


def tickets_with_a_new_kind():
    return sample(6000, new_kind_from=3500)


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any


class Live:
    """Without an `input` setting it reads a pipe, so it stays up between calls to `feed`."""

    def __init__(self, folder, **settings):
        self.console, self.metrics = free_address(), free_address()
        self.url = f"http://{self.console}"
        usual = {"input": "-", "console": self.console, "metrics": self.metrics}
        self.job = Job(folder, **usual | settings)

    @contextmanager
    def running(self, until="readyz"):
        """Leaving the block is a kill -9."""
        with self.job.started() as self.process:
            eventually(lambda: self._answers(until), "the daemon to start")
            yield self

    def feed(self, records):
        """Returns once the daemon has answered them. Bytes are sent as they are."""
        lines = records if isinstance(records, bytes) else json_lines(records)
        wanted = self._answered() + lines.count(b"\n")
        self.process.stdin.write(lines)
        eventually(lambda: self._answered() >= wanted, "the records to be answered")

    def request(self, path, body=None, **headers):
        """A GET, or a POST if there is a body. A header's underscores stand for hyphens."""
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body)
        usual = {"Content_Type": "application/json"}
        if "console_token_file" in self.job.flags:
            usual["Authorization"] = f"Bearer {TOKEN}"
        sent = {k.replace("_", "-"): v for k, v in (usual | headers).items() if v is not None}
        with closing(HTTPConnection(self.console, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, payload, sent)
            response = connection.getresponse()
            content = response.read()
        is_json = response.headers["Content-Type"] == "application/json"
        return Reply(response.status, json.loads(content) if is_json else content, response.headers)

    def api(self, route, body=None):
        reply = self.request(f"/api/{route}", body)
        assert reply.status == 200, reply
        return reply.body

    def classes(self):
        return {row["label"]: row for row in self.api("classes")}

    def class_id(self, label):
        return eventually(lambda: self.classes().get(label), f"class {label}")["class_id"]

    def new_branch(self):
        waiting = lambda: self.api("view")["figures"]["awaiting_review"]  # noqa: E731
        return eventually(waiting, "a new class")[0]

    def scrape(self):
        return fetch(f"http://{self.metrics}/metrics")

    def series(self, name):
        """Each series of a metric as (labels, value)."""
        families = text_string_to_metric_families(self.scrape())
        return [(s.labels, s.value) for f in families for s in f.samples if s.name == name]

    def _answers(self, path):
        assert self.process.poll() is None, self.process.stderr.read().decode()
        return fetch(f"http://{self.metrics}/{path}")

    def _answered(self):
        counts = self.api("status")["counts"]
        return counts["predicted"] + counts["rejected"]


def token_file(folder):
    path = folder / "token"
    path.write_text(TOKEN + "\n")
    return path


def command(*arguments, **variables):
    return subprocess.run(
        [*STREAMER, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | variables,
        timeout=120,
    )
