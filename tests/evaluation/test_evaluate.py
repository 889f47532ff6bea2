import json
from collections import Counter
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

from streamer.cli import main
from streamer.evaluation import dataset, scenarios
from streamer.evaluation.replay import replay
from streamer.options import ModelOptions
from streamer.records.fields import FieldNames
from tests.support.daemon import Job, json_lines, sample

MARKUP = "<script>alert(1)<\\script>\x1b[31m[red]"


def history(folder, rows):
    path = folder / "history.jsonl"
    path.write_bytes(rows if isinstance(rows, bytes) else json_lines(rows))
    return path


def labelled(count):
    return sample(count, warm_up=count)


def loaded(folder, rows, noise=None):
    return dataset.read(str(history(folder, rows)), FieldNames(), ModelOptions(), noise)


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


@pytest.mark.parametrize("scenario", ["discover", "mixed", "quiet", "surge"])
def test_hidden_classes_and_noise_are_never_labelled(tmp_path, scenario):
    data = loaded(tmp_path, labelled(1500) + [{"text": "zz", "label": "junk"}] * 100, "JUNK")
    stream = scenarios.build(scenario, data, 3)
    sent = [data.labels[number] for number in stream.numbers]
    taught = {label for label, shown in zip(sent, stream.labelled, strict=True) if shown}
    assert set(sent) - taught == {"junk", *stream.hidden}
    assert len(stream.hidden) == (2 if scenario in ("discover", "mixed") else 0)
    assert all(stream.labelled[: stream.scored_from])
    assert any(stream.labelled[stream.scored_from :]) == (scenario == "mixed")
    assert max(Counter(stream.numbers).values()) == 1
    assert stream == scenarios.build(scenario, data, 3) != scenarios.build(scenario, data, 4)


def test_a_file_s_own_split_is_used_if_it_has_one(tmp_path):
    rows = labelled(10)
    assert scenarios.build("split", loaded(tmp_path, rows), 0).scored_from == 7
    rows[9]["split"] = "train"
    stream = scenarios.build("split", loaded(tmp_path, rows), 0)
    assert (stream.numbers[:2], stream.scored_from) == ([9, 0], 1)


def test_a_replay_predicts_what_the_daemon_does(tmp_path):
    rows = labelled(4000)
    data = loaded(tmp_path, rows)
    stream = scenarios.build("mixed", data, 0)
    sent = [
        {"id": i, "text": rows[n]["text"], "label": rows[n]["label"] if shown else None}
        for i, (n, shown) in enumerate(zip(stream.numbers, stream.labelled, strict=True))
    ]
    job = Job(tmp_path / "job", sent).run()
    played = replay(data, stream, ModelOptions())
    assert played.confidence == pytest.approx(
        [p["confidence"] for p in job.predictions()], abs=1e-3
    )
    alerts = [event for event in job.events() if event["type"] == "class_discovered"]
    assert [e["event_id"] for e in played.alerts] == [e["event_id"] for e in alerts]


def test_late_labels_are_joined_and_what_is_left_out_is_noted(tmp_path):
    rows = [
        {"id": "1", "text": "a", "label": "One"},
        {"id": "2", "text": "b"},
        {"id": "3", "text": "c"},
        {"id": "4", "text": "d", "label": "one"},
        {"id": "2", "label": "two"},
    ]
    data = loaded(tmp_path, json_lines(rows) + b"not json\n")
    assert data.labels == ["One", "two", "One"]
    assert "history.jsonl:6: not JSON" in data.notes[0]
    assert "want of a label: 1" in data.notes[1]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.links = Counter(), []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names[tag] += 1
        self.links += [value for name, value in attributes if name in ("href", "src")]


def test_every_scenario_reports_three_ways_and_labels_stay_text(tmp_path):
    rows = labelled(1200)
    for row in rows[::15]:
        row["label"] = f"billing/{MARKUP}"
    outputs = ("--json", tmp_path / "r.json", "--html", tmp_path / "r.html")
    result = evaluate(history(tmp_path, rows), "--scenarios=all", "--seeds=5", *outputs)
    assert result.exit_code == 0, result.output
    assert "\x1b" not in result.output
    assert r"\x1b[31m[red]" in result.output

    report = json.loads((tmp_path / "r.json").read_text())["scenarios"]
    assert list(report) == list(scenarios.SCENARIOS)
    accuracy = report["accuracy"]["scores"]["accuracy"]
    assert accuracy > 0.75
    assert f"{accuracy:.3f}" in result.output
    assert [run["seed"] for run in report["discover"]["runs"]] == [5]

    tags = Tags((tmp_path / "r.html").read_text())
    assert (tags.names["script"], tags.names["section"]) == (0, len(report))
    assert tags.names["svg"] > 2 * len(report)
    assert all(link.startswith("#") for link in tags.links)


def test_model_options_apply_and_a_small_file_skips_discovery(tmp_path):
    flags = ("--detector=off", "--classifier=flat", "--json=-")
    report = json.loads(evaluate(history(tmp_path, labelled(50)), *flags).stdout)
    assert (report["options"]["detector"], report["options"]["classifier"]) == ("off", "flat")
    assert "80 records" in report["scenarios"]["discover"]["skipped"]


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        ([], [], "two or more labels"),
        ([{"text": "a", "topic": "b"}], [], "want of a label: 1"),
        (labelled(9), ["--noise=nope"], "noise label nope"),
        (labelled(9), ["--scenarios=quite"], "'quite' is not one of"),
        (labelled(9), ["--seeds=x"], "not a valid integer"),
        (labelled(9), ["--topics=1"], "--topics must be"),
        (labelled(9), ["--html=missing/r.html"], "cannot write missing/r.html"),
        (labelled(9), ["--json=history.jsonl"], "must all differ"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, rows, flags, cause):
    monkeypatch.chdir(tmp_path)
    result = evaluate(history(tmp_path, rows), *flags)
    assert result.exit_code in (1, 2)
    assert cause in result.stderr


def test_two_records_are_enough_for_every_scenario(tmp_path):
    rows = [{"text": "a", "label": "x"}, {"text": "", "label": "y"}]
    result = evaluate(history(tmp_path, rows), "--scenarios=all", "--html", tmp_path / "r.html")
    assert result.exit_code == 0, result.exception
