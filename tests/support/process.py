"""A real streamer process, watched through its log and its metrics port."""

import os
import subprocess
import urllib.error

from prometheus_client.parser import text_string_to_metric_families

from tests.support.daemon import ROOT
from tests.support.prometheus import fetch


class Watched:
    def __init__(self, log_path, metrics):
        self.metrics, self._log_path = metrics, log_path
        self.process = None

    def launch(self, command, variables=None):
        environment = os.environ | (variables or {})
        with open(self._log_path, "w") as log:
            self.process = subprocess.Popen(
                command, cwd=ROOT, env=environment, stdout=log, stderr=log
            )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._log_path.read_text()

    def get(self, path):
        assert self.process.poll() is None, self.log()
        try:
            return fetch(f"http://{self.metrics}{path}")
        except urllib.error.HTTPError as refusal:
            return refusal.read().decode()

    def samples(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics"))
        samples = [s for family in families for s in family.samples if s.name == name]
        return [sample for sample in samples if labels.items() <= sample.labels.items()]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))
