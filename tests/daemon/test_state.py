"""The state directory across runs, and when it or the disk goes bad."""

import os
import shutil

import numpy as np
import pytest

from streamer.checkpoint.format import NotFinite
from streamer.checkpoint.store import Store, load_model
from streamer.errors import StreamerError
from streamer.model.model import Model
from tests import needs
from tests.support import killer
from tests.support.daemon import STREAMER, Job, json_lines, sample
from tests.support.prometheus import eventually

RECORDS = sample(4500)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return Job(tmp_path_factory.mktemp("undisturbed"), RECORDS).run().result()


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path, RECORDS)


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def alter(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_a_finished_file_is_not_learned_again(job, expected, caplog):
    assert job.run().run().result() == expected
    assert "already been read" in caplog.text


def test_a_state_goes_on_to_a_new_input_and_remembers_the_old(job, tmp_path):
    (tmp_path / "next.jsonl").write_bytes(json_lines(sample(100, seed=1)))
    job.run().run(input=tmp_path / "next.jsonl").run()
    assert job.written() == len(RECORDS) + 100
    assert all(prediction["label"] for prediction in job.predictions()[-100:])


def test_a_state_with_rejects_can_be_moved(tmp_path):
    job = Job(tmp_path / "a", json_lines(RECORDS[:9]) + b"bad\n").run()
    moved = Job(tmp_path / "b", json_lines(RECORDS[:9]) + b"worse\n")
    shutil.move(job.state, moved.state)
    assert len(moved.run().rejects()) == 2


def test_a_conflicting_setting_is_refused_by_name_and_an_absent_one_is_remembered(job):
    job.run(topics=8)
    with pytest.raises(StreamerError, match=r"topics is 16, but .* built with 8"):
        job.run(topics=16)
    options = load_model(job.run(max_classes=500).state).options
    assert (options.topics, options.max_classes) == (8, 500)


@pytest.mark.parametrize("name", ["output", "events"])
def test_an_existing_file_is_never_overwritten(job, name):
    job.flags[name].write_text("precious\n")
    with pytest.raises(StreamerError, match="did not write"):
        job.run()
    assert job.flags[name].read_text() == "precious\n"


def test_what_was_added_after_a_clean_stop_is_kept(job):
    job.run()
    with job.output.open("a") as output:
        output.write('{"note": "mine"}\n')
    assert job.run().predictions()[-1] == {"note": "mine"}


@pytest.mark.parametrize(("flag", "other"), [("output", "input"), ("events", "output")])
def test_one_file_cannot_serve_twice(job, flag, other):
    with pytest.raises(StreamerError, match=f"--{other} and --{flag} are both"):
        job.run(**{flag: job.flags[other]})


@pytest.mark.parametrize("name", ["checkpoint.tmp", "journal-00000001", "rejects.jsonl"])
def test_a_destination_cannot_be_one_of_the_states_own_files(job, name):
    with pytest.raises(StreamerError, match="belongs to the state"):
        job.run(output=job.state / name)


def test_two_daemons_cannot_share_a_directory(job):
    with job.started(input="-", output="-"):
        eventually(job.checkpoints, "the first daemon")
        with pytest.raises(StreamerError, match=r"state directory .* is in use"):
            job.run()


@pytest.mark.parametrize("damage", [cut, alter])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(job, expected, damage, caplog):
    damage(job.run().checkpoints()[-1])
    assert job.run().result() == expected
    assert "is damaged" in caplog.text and (job.state / "checkpoint.damaged").exists()


def test_a_damaged_checkpoint_stops_an_input_that_cannot_make_it_good(job, tmp_path):
    alter(job.run().checkpoints()[-1])
    (tmp_path / "next.jsonl").write_bytes(json_lines(RECORDS[:9]))
    with pytest.raises(StreamerError, match=r"is damaged.* cannot supply"):
        job.run(input=tmp_path / "next.jsonl")


@pytest.mark.parametrize(("damage", "message"), [(cut, "no other"), (os.remove, "has lost")])
def test_with_no_sound_checkpoint_it_does_not_start_empty(job, damage, message):
    for path in job.run().checkpoints():
        damage(path)
    with pytest.raises(StreamerError, match=message):
        job.run()


def test_a_journal_may_end_torn_but_not_be_damaged_within(job):
    job.run().checkpoints()[-1].unlink()
    (journal,) = job.state.glob("journal-*")
    content = journal.read_bytes()
    entries = len(Store(job.state).load().entries)
    journal.write_bytes(content + content[:50])
    assert len(Store(job.state).load(repair=True).entries) == entries
    assert journal.read_bytes() == content
    journal.write_bytes(content[:50] + content)
    with pytest.raises(StreamerError, match=r"journal .* is damaged"):
        job.run()


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """A launcher whose files can grow only a little past the checkpoint of a new model."""
    first = Job(tmp_path_factory.mktemp("new"), []).run().checkpoints()[0]
    return [needs.program("prlimit"), f"--fsize={first.stat().st_size + 10_000}", *STREAMER]


def test_a_disk_that_fills_during_a_checkpoint_keeps_the_last_one(job, expected, cramped):
    job.flags["output"] = "/dev/null"  # so that a checkpoint is the first file to hit the limit
    failed = job.execute(cramped)
    assert failed.returncode == 1 and b"the last one is kept" in failed.stderr
    assert len(job.checkpoints()) == 1 and not (job.state / "checkpoint.tmp").exists()
    assert job.run().result()["model"] == expected["model"]


def test_a_disk_that_fills_under_the_output_loses_nothing(tmp_path, cramped):
    records = [record | {"id": record["id"].ljust(1000, "x")} for record in RECORDS]  # bulky output
    job = Job(tmp_path / "cramped", records)
    failed = job.execute(cramped)
    assert failed.returncode == 1 and b"cannot write to" in failed.stderr
    assert job.run().result() == Job(tmp_path / "roomy", records).run().result()


def test_a_model_gone_non_finite_is_never_saved(job, tmp_path, monkeypatch):
    before = job.run().checkpoints()[-1]
    state = Model.state
    monkeypatch.setattr(Model, "state", lambda model: state(model) | {"x": np.array([np.nan])})
    with pytest.raises(NotFinite):
        job.run()
    assert job.checkpoints()[-1] == before


def test_a_crash_never_cuts_back_a_file_that_the_run_was_not_writing(job, tmp_path):
    job.run()
    job.flags["events"].write_text('{"note": "mine"}\n')
    job.execute(killer.launcher("before", "fsync", "checkpoint.tmp", 2), events=tmp_path / "other")
    assert job.run().events()[-1] == {"note": "mine"}
