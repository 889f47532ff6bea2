"""Runs `streamer run` on files in a folder, in this process or as a real one."""

import gzip
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from hashlib import sha256
from itertools import islice
from pathlib import Path

import numpy as np

from streamer import settings
from streamer.checkpoint.store import Store
from streamer.daemon.run import run
from streamer.demo.tickets import tickets

ROOT = Path(__file__).parents[2]
STREAMER = [sys.executable, "-c", "from streamer.cli import main; main()"]
CLOCKED = ("time", "times", "alerted")


def sample(count, seed=0, **options):
    return list(islice(tickets(seed, **options), count))


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def read_lines(path):
    content = path.read_bytes() if path.exists() else b""
    content = gzip.decompress(content) if path.suffix == ".gz" else content
    return [json.loads(line) for line in content.splitlines()]


def timeless(value):
    """State or events in a form that == can compare, without what depends on the clock."""
    if isinstance(value, dict):
        return {k: timeless(v) for k, v in value.items() if not str(k).endswith(CLOCKED)}
    if isinstance(value, list):
        return [timeless(part) for part in value]
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


class Job:
    """Keyword arguments are settings. They override the usual files in the folder."""

    def __init__(self, folder, content=None, **flags):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        usual = {name: folder / f"{name}.jsonl" for name in ("input", "output", "events")}
        self.flags = usual | {"state": folder / "state"} | flags
        self.input, self.output = self.flags["input"], self.flags["output"]
        self.state = self.flags["state"]
        if content is not None:
            self.input.write_bytes(content if isinstance(content, bytes) else json_lines(content))

    def run(self, **flags):
        """In this process, so a failure is a StreamerError."""
        texts = {name: str(value) for name, value in (self.flags | flags).items()}
        run(settings.load(texts, {}), threading.Event())
        return self

    def arguments(self, **flags):
        pairs = (self.flags | flags).items()
        return ["run", *(f"--{name.replace('_', '-')}={value}" for name, value in pairs)]

    def execute(self, launcher=STREAMER, stdin=b"", **flags):
        command = [*launcher, *self.arguments(**flags)]
        return subprocess.run(command, input=stdin, capture_output=True, cwd=ROOT, timeout=120)

    @contextmanager
    def started(self, launcher=STREAMER, **flags):
        """The process, with pipes for its three streams. It is killed if it outlives the block."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*launcher, *self.arguments(**flags)]
        with subprocess.Popen(command, cwd=ROOT, bufsize=0, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def predictions(self):
        return read_lines(self.output)

    def written(self):
        """How many whole predictions there are, while more may be arriving."""
        return self.output.read_bytes().count(b"\n") if self.output.exists() else 0

    def events(self):
        return read_lines(self.flags["events"])

    def rejects(self):
        return read_lines(self.flags.get("rejects", self.state / "rejects.jsonl"))

    def checkpoints(self):
        return sorted(self.state.glob("checkpoint-*"))

    def result(self):
        """All that two runs of one input must agree on."""
        model = timeless(Store(self.state).load().model)
        parts = {"predictions": self.predictions(), "events": timeless(self.events())}
        parts |= {"rejects": self.rejects(), "model": model}
        # Digests, or pytest would take minutes to show a difference.
        return {name: sha256(repr(part).encode()).hexdigest() for name, part in parts.items()}
