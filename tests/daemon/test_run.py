"""File and pipe runs that go well."""

import contextlib
import gzip
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from streamer.checkpoint.store import load_model
from streamer.errors import StreamerError
from tests.support import killer
from tests.support.daemon import ROOT, STREAMER, Job, json_lines, sample
from tests.support.prometheus import eventually

RECORDS = sample(5000)


def test_a_file_run_answers_every_record_and_ends_with_one_line(tmp_path):
    job = Job(tmp_path, RECORDS)
    finished = job.execute()
    assert finished.returncode == 0 and not finished.stdout
    assert finished.stderr.count(b"\n") == 1 and b"5,000 records" in finished.stderr
    said = job.predictions()
    assert [(p["id"], p["source"]) for p in said] == [
        (record["id"], f"input.jsonl:{line}") for line, record in enumerate(RECORDS, 1)
    ]
    assert said[0]["label"] is None
    assert sum(p["label"] == r["kind"] for p, r in zip(said, RECORDS, strict=True)) > 4500


def test_gzip_in_and_out_changes_nothing(tmp_path):
    plain = Job(tmp_path / "plain", RECORDS).run()
    names = {name: tmp_path / f"{name}.jsonl.gz" for name in ("input", "output", "events")}
    packed = Job(tmp_path, gzip.compress(json_lines(RECORDS)), **names).run()
    assert [p | {"source": ""} for p in packed.predictions()] == [
        p | {"source": ""} for p in plain.predictions()
    ]
    assert subprocess.run(["gzip", "-t", names["events"]]).returncode == 0


def test_an_empty_file_is_no_error(tmp_path):
    assert Job(tmp_path, b"").run().predictions() == []


def test_a_file_run_imports_nothing_heavy_and_opens_no_socket(tmp_path):
    barred = ["scipy", "kafka", "rich", "prometheus_client", "http", "socketserver"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({barred}));"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and 1 / 0);"
        "from streamer.cli import main; main()"
    )
    finished = Job(tmp_path, RECORDS[:500]).execute([sys.executable, "-c", script])
    assert finished.returncode == 0, finished.stderr.decode()


def test_a_quiet_pipe_is_answered_at_once_and_sigterm_saves(tmp_path):
    job = Job(tmp_path, input="-", output="-")
    with job.started() as process:
        for record in RECORDS[:3]:
            process.stdin.write(json_lines([record]))
            assert json.loads(process.stdout.readline())["id"] == record["id"]
        process.terminate()
        assert process.wait(20) == 0
    assert load_model(job.state).tree.find(RECORDS[2]["label"])


def test_a_named_pipe_is_waited_for_and_read_to_its_end(tmp_path):
    job = Job(tmp_path)
    os.mkfifo(job.input)
    with job.started() as process:
        eventually(job.checkpoints, "the daemon to start")
        job.input.write_bytes(json_lines(RECORDS))
        assert process.wait(60) == 0
    assert job.written() == len(RECORDS)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_stopped_file_run_goes_on_where_it_left_off(tmp_path, name):
    records = RECORDS * 4
    job = Job(tmp_path / "stopped", records)
    stopped = job.execute(killer.launcher("after", "fsync", "journal-*", signal_name=name))
    assert stopped.returncode == 0 and 0 < job.written() < len(records)
    assert job.run().result() == Job(tmp_path / "whole", records).run().result()


def test_a_closed_output_pipe_is_one_clear_line(tmp_path):
    with Job(tmp_path, RECORDS, output="-").started() as process:
        process.stdout.close()
        assert process.wait(60) == 1
        assert process.stderr.read().endswith(b"cannot write to stdout: Broken pipe\n")


def test_a_second_interrupt_does_not_wait_for_a_stuck_output(tmp_path):
    with Job(tmp_path, RECORDS, output="-").started() as process:
        process.stdout.read(1)
        eventually(lambda: process.send_signal(signal.SIGINT) or process.poll(), "its end", 10)
        assert process.returncode == -signal.SIGINT


def test_a_terminal_shows_progress(tmp_path):
    ours, theirs = pty.openpty()
    command = [*STREAMER, *Job(tmp_path, RECORDS).arguments()]
    with subprocess.Popen(command, stderr=theirs, cwd=ROOT, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while piece := screen.read(4096):
                shown += piece
    assert b"%" in shown and b"done: 5,000 records" in shown


def test_logs_can_be_json_and_stay_short_under_many_rejects(tmp_path):
    job = Job(tmp_path, json_lines(RECORDS[:10]) + b"oops\n" * 500)
    lines = [json.loads(line) for line in job.execute(log_format="json").stderr.splitlines()]
    assert len(lines) < 10 and lines[0]["level"] == "warning"
    assert (lines[-1]["predicted"], lines[-1]["rejected"]) == (10, 500)


def test_a_taxonomy_fixes_spellings_and_can_grow(tmp_path):
    taxonomy = tmp_path / "classes.txt"
    taxonomy.write_text("# Teams\nBilling/Refund\n\nLegal\n")
    job = Job(tmp_path, RECORDS[:1000], taxonomy=taxonomy).run()
    assert "Billing/Refund" in {p["label"] for p in job.predictions()}
    assert not load_model(job.state).tree.find("# Teams")
    taxonomy.write_text("Billing/Refund\nLegal/Privacy\n")
    assert load_model(job.run().state).tree.find("legal/privacy")


def test_a_bad_taxonomy_line_is_named(tmp_path):
    (tmp_path / "classes.txt").write_text("a\n" + "b/" * 40 + "c\n")
    with pytest.raises(StreamerError, match=r"classes\.txt:2"):
        Job(tmp_path, b"", taxonomy=tmp_path / "classes.txt").run()
