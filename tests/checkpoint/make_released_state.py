"""Stores a small state from this release, which every later release must open.

    python -m tests.checkpoint.make_released_state

Run it once for each release that changes what is stored. Never remake an earlier release's state.
"""

import tarfile
import tempfile
import tomllib
from pathlib import Path

import msgspec

from streamer.checkpoint.store import load_model
from streamer.console.client import Client
from streamer.errors import StreamerError
from streamer.records.records import records_from_features
from tests.support.daemon import ROOT, Job, json_lines, sample
from tests.support.prometheus import eventually, free_address

RELEASED = Path(__file__).parent / "released"
SMALL = {"topics": 4, "max_words": 1024, "late_label_records": 100}
RECORDS = sample(1800, new_kind_from=1300)


def make(archive):
    """A killed daemon's directory: a checkpoint with a branch, then a rename in the journal."""
    with tempfile.TemporaryDirectory() as folder:
        job, address = (
            Job(Path(folder), input="-", output="/dev/null", events="/dev/null"),
            free_address(),
        )
        job.execute(stdin=json_lines(RECORDS), **SMALL).check_returncode()
        refund = load_model(job.state).tree.find("billing/refund")
        with job.started(console=address):
            client = Client(address, None)
            eventually(lambda: _is_ready(client), "the daemon")
            client.call("curate", dict, {"action": "rename", "class_id": refund, "name": "repaid"})
        texts = [ticket["text"] for ticket in sample(100, seed=1, new_kind_from=0)]
        said = load_model(job.state).predict(records_from_features(texts))
        expected = {"texts": texts, "class_ids": said.class_ids.tolist(), "renamed": refund}
        (job.state / "expected.json").write_bytes(msgspec.json.encode(expected))
        with tarfile.open(archive, "w:xz") as tar:
            for path in sorted(job.state.iterdir()):
                tar.add(path, path.name)


def _is_ready(client):
    try:
        return not client.call("status", dict)["unready"]
    except StreamerError:
        return False


if __name__ == "__main__":
    RELEASED.mkdir(exist_ok=True)
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    make(RELEASED / f"{release}.tar.xz")
