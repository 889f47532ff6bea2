"""What the API has acknowledged survives SIGKILL, whatever the input."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamer.checkpoint.store import load_model
from streamer.console.client import Client
from tests.support import killer
from tests.support.daemon import Job, json_lines, sample
from tests.support.prometheus import eventually, free_address

RECORDS = sample(25_000, warm_up=500)
UNLABELLED = next(record["id"] for record in RECORDS if "label" not in record)


def change(address):
    """Rename one class, and teach another through a late label."""
    client = Client(address, None)
    classes = client.call("classes", list)
    class_id = next(row["class_id"] for row in classes if row["label"] == "billing/refund")
    client.call("curate", dict, {"action": "rename", "class_id": class_id, "name": "money-back"})
    client.call("labels", dict, {"id": UNLABELLED, "label": "taught/late"})


def assert_changed(job):
    model = load_model(job.state)
    assert model.tree.label(model.tree.find("billing/money-back")) == "billing/money-back"
    assert model.classifier.taught[model.tree.find("taught/late")]
    assert [event["type"] for event in job.events()].count("class_renamed") == 1


def killed_after_changes(job):
    """The predictions up to the kill. Reading them slowly keeps the run from finishing."""
    address = free_address()
    with job.started(console=address) as process, ThreadPoolExecutor() as pool:
        said = process.stdout.read(1)
        changing = pool.submit(change, address)
        while not changing.done() or b"money-back" not in said:
            said += process.stdout.read(2**16) or pytest.fail(f"it ended first: {changing}")
            time.sleep(0.02)
        changing.result()
    return said


def test_on_a_file_changes_are_replayed_in_their_place(tmp_path):
    job = Job(tmp_path, RECORDS, output="-")
    said = killed_after_changes(job)
    # A stop in the middle of the replay must not forget what was still to come.
    job.execute(killer.launcher("after", "fsync", "state", signal_name="SIGTERM"))
    assert job.execute().stdout.startswith(said)
    assert_changed(job)


def test_changes_survive_when_the_replay_cannot_be_exact(tmp_path):
    job = Job(tmp_path, RECORDS, output="-")
    killed_after_changes(job)
    job.input.write_bytes(json_lines(RECORDS + RECORDS[:1]))
    job.execute(killer.launcher("after", "replace", "checkpoint.tmp"))
    assert_changed(job.run(output="/dev/null"))


def test_on_a_pipe_changes_survive_with_the_records_they_need(tmp_path):
    address = free_address()
    job = Job(tmp_path, input="-", console=address)
    with job.started() as process:
        process.stdin.write(json_lines(RECORDS[:600]))
        eventually(lambda: job.written() == 600, "the predictions")
        change(address)
    assert job.execute().returncode == 0
    assert_changed(job)


def test_a_refused_request_leaves_the_daemon_running(tmp_path):
    address = free_address()
    job = Job(tmp_path, input="-", output="-", console=address)
    with job.started() as process:
        process.stdin.write(json_lines(RECORDS[:1]))
        process.stdout.readline()
        sent = [{"id": "unknown", "label": "a"}, {"text": "a", "label": "a"}, {"label": 5.5}, 7]
        answers = Client(address, None).call("labels", list, sent)
        assert [answer["learned"] for answer in answers] == [False] * 4
        process.stdin.write(json_lines(RECORDS[1:2]))
        assert json.loads(process.stdout.readline())["id"] == RECORDS[1]["id"]
