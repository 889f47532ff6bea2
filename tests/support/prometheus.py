"""A real Prometheus and a real Alertmanager on loopback, for the length of a `with` block."""

import json
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests import needs

DEPLOY = Path(__file__).parents[2] / "deploy"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def eventually(probe, what, seconds=90):
    """The first true value of `probe()`. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if found := probe():
                return found
        except OSError:
            pass
        time.sleep(0.1)
    raise AssertionError(f"waited {seconds} s for {what}")


def fetch(url):
    with urllib.request.urlopen(url, timeout=30) as response:
        return response.read().decode()


def check_with_promtool(exposition):
    command = [needs.program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=exposition, text=True, capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


class Prometheus:
    def __init__(self, address):
        self.url = f"http://{address}"

    def query(self, expression):
        """The series of an instant query, each as (labels, value)."""
        url = f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        series = json.loads(fetch(url))["data"]["result"]
        return [(one["metric"], float(one["value"][1])) for one in series]

    def wait_for(self, expression):
        return eventually(lambda: self.query(expression), f"a result from {expression}")


@contextmanager
def prometheus(folder, targets, rules=(), alertmanager=None):
    """Scrapes each HOST:PORT in `targets` every second, as job "streamer"."""
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(path) for path in rules],
        "scrape_configs": [{"job_name": "streamer", "static_configs": [{"targets": [*targets]}]}],
    }
    if alertmanager:
        config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]}
    flags = [f"--storage.tsdb.path={folder}/prometheus-data", "--rules.alert.resend-delay=1s"]
    with _running("prometheus", folder, config, flags) as address:
        yield Prometheus(address)


@contextmanager
def alertmanager(folder, config):
    """Yields its HOST:PORT."""
    flags = [f"--storage.path={folder}/alertmanager-data", "--cluster.listen-address="]
    with _running("prometheus-alertmanager", folder, config, flags) as address:
        yield address


@contextmanager
def _running(name, folder, config, flags):
    address, config_file = free_address(), Path(folder, f"{name}.yml")
    config_file.write_text(yaml.safe_dump(config))
    command = [
        needs.program(name),
        f"--config.file={config_file}",
        f"--web.listen-address={address}",
        *flags,
    ]
    with open(Path(folder, f"{name}.log"), "w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        eventually(lambda: fetch(f"http://{address}/-/ready"), f"{name} to start; see {log.name}")
        yield address
    finally:
        process.kill()
        process.wait()
