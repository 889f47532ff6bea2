"""The real process dies by SIGKILL. The finished run must equal an undisturbed one."""

import random
import signal
import time

import pytest

from streamer.checkpoint.store import load_model
from tests import needs
from tests.support import killer
from tests.support.daemon import STREAMER, Job, json_lines, sample
from tests.support.prometheus import eventually

RECORDS = sample(11_000, new_kind_from=2500)  # the birth is in the second batch of six
CONTENT = b"bad\n".join(json_lines(RECORDS[at : at + 2000]) for at in range(0, len(RECORDS), 2000))

# These strike the third checkpoint, the first to hold the birth. Start-up syncs outputs too.
STEPS = {
    "with a journal but no checkpoint yet": ("before", "fsync", "checkpoint.tmp", 1),
    "before a batch's journal entry is durable": ("before", "fsync", "journal-*", 1),
    "between a birth's journal entry and its predictions": ("after", "fsync", "journal-*", 2),
    "between the snapshot and the flush": ("before", "fsync", "output.jsonl", 4),
    "between one output's flush and the next": ("before", "fsync", "events.jsonl", 4),
    "between the flush and the save": ("after", "fsync", "rejects.jsonl", 4),
    "between writing and syncing": ("before", "fsync", "checkpoint.tmp", 3),
    "between syncing and renaming": ("before", "replace", "checkpoint.tmp", 3),
    "between the save and the commit": ("after", "replace", "checkpoint.tmp", 3),
    "between the commit and the pruning": ("before", "unlink", "checkpoint-*", 1),
    "between pruning a checkpoint and its journal": ("before", "unlink", "journal-*", 1),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    job = Job(tmp_path_factory.mktemp("undisturbed"), CONTENT).run()
    assert "class_discovered" in {event["type"] for event in job.events()}
    return job.result()


@pytest.mark.parametrize("step", STEPS)
def test_a_kill_at_each_step(tmp_path, expected, step):
    job = Job(tmp_path, CONTENT, checkpoint_seconds=0.001)
    assert job.execute(killer.launcher(*STEPS[step])).returncode == -signal.SIGKILL
    assert job.run(checkpoint_seconds=30).result() == expected


@pytest.mark.parametrize("output", ["output.jsonl", "output.jsonl.gz"])
def test_kills_at_random(tmp_path, expected, output):
    """Each life lasts until it has written something new, so the kills spread over the file."""
    job = Job(tmp_path, CONTENT, output=tmp_path / output, checkpoint_seconds=0.05)
    job.output.touch()
    chance, statuses = random.Random(output), []
    for _ in range(5):
        reached = job.output.stat().st_size
        with job.started() as process:
            while process.poll() is None and job.output.stat().st_size <= max(reached, 100):
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.03))
        statuses.append(process.returncode)
    assert -signal.SIGKILL in statuses and set(statuses) <= {0, -signal.SIGKILL}
    assert job.run().result() == expected


@pytest.mark.parametrize("room_bytes", [100, 5000, 2_000_000])
def test_a_disk_that_fills_at_any_point(tmp_path, expected, room_bytes):
    job = Job(tmp_path, CONTENT)
    failed = job.execute([needs.program("prlimit"), f"--fsize={room_bytes}", *STREAMER])
    assert failed.returncode == 1 and failed.stderr.endswith(b"File too large\n")
    assert job.run().result() == expected


def test_a_file_that_grew_after_the_crash_still_gets_each_answer_and_event_once(tmp_path):
    job = Job(tmp_path, CONTENT)
    job.execute(killer.launcher("before", "fsync", "checkpoint.tmp", 2))
    events = job.events()
    job.input.write_bytes(CONTENT + json_lines([{"id": "extra", "text": "hello"}]))
    assert [p["id"] for p in job.run().predictions()] == [r["id"] for r in RECORDS] + ["extra"]
    assert job.events()[: len(events)] == events
    assert sum(event["type"] == "class_discovered" for event in job.events()) == 1


def test_after_a_pipe_is_killed_its_answers_branches_and_events_stand(tmp_path):
    job = Job(tmp_path, input="-")
    with job.started() as process:
        process.stdin.write(json_lines(RECORDS))
        eventually(lambda: job.written() == len(RECORDS), "every prediction")
    said, events = job.predictions(), job.events()
    job.flags["events"].write_bytes(b"")  # as if the kill had come before any was published
    assert job.execute(stdin=json_lines(RECORDS[:10])).returncode == 0
    assert job.predictions()[:-10] == said and job.events() == events
    (birth,) = [event for event in events if event["type"] == "class_discovered"]
    assert load_model(job.state).tree.find(birth["label"]) == birth["class_id"]
