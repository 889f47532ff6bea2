"""What the detector keeps: its limits, and its state in checkpoints and on other machines."""

import numpy as np
import pytest

from streamer.checkpoint import format
from streamer.discovery import sample
from tests.discovery.streams import KNOWN, Run, taught, types, with_branch
from tests.support.model import assert_same_predictions, decoded, stored

FRESH = {"bank/z": 0.1}


@pytest.mark.parametrize(("limit", "size"), [("MOST_RECORDS", 2500), ("MOST_ENTRIES", 50_000)])
def test_the_sample_is_bounded_and_still_finds_a_class(monkeypatch, limit, size):
    monkeypatch.setattr(sample, limit, size)
    monkeypatch.setattr(sample, "ANCHORS", 400)
    run = taught()
    kept = run.model.detector.sample
    for _ in range(8):
        assert run.send(1000) == []
        assert len(kept if limit == "MOST_RECORDS" else kept.words) <= 1.1 * size
    assert (np.diff(kept.times) > 0).all()
    assert kept.ids[-100:].tolist() == list(run.kinds)[-100:]
    assert set(map(run.model.tree.find, KNOWN)) <= set(kept.labels.tolist())
    assert list(map(run.kind_of, run.send(1200, FRESH))) == ["bank/z"]


def test_very_long_and_empty_records_do_no_harm():
    run = taught()
    rows = run.rows(1500, FRESH)
    for row in rows[::7]:
        row["text"] = "..."
    for row in rows[3::300]:
        row["text"] += " ".join(f" long{run.random.randrange(9000)}" for _ in range(5000))
    assert list(map(run.kind_of, run.feed(rows))) == ["bank/z"]
    assert np.diff(run.model.detector.sample.indptr).max() == sample.LONGEST_RECORD
    said = run.model.predict(decoded(rows[:10]))
    for figure in (said.novelty, said.confidence):
        assert ((figure >= 0) & (figure <= 1)).all()


@pytest.mark.parametrize("text", ["...", "same", "always the same words"])
@pytest.mark.parametrize("label", [None, "only"])
def test_a_stream_with_no_variety_raises_no_alert(text, label):
    run = Run()
    rows = [{"id": str(i), "text": text, "label": None if i % 9 else label} for i in range(1600)]
    assert run.feed(rows) == []
    assert len(run.model.tree) <= 2
    assert np.isfinite(run.model.predict(decoded(rows[:1])).confidence).all()


def test_a_run_is_repeatable():
    run, again = with_branch()[0], Run()
    again.send(1200, labelled=1), again.send(800), again.send(1500, FRESH)
    assert (again.events, again.said) == (run.events, run.said)


@pytest.mark.parametrize("labelled", [0, 0.3])
def test_a_restored_model_continues_identically_at_every_stage(monkeypatch, labelled):
    monkeypatch.setattr(sample, "MOST_RECORDS", 2200)
    monkeypatch.setattr(sample, "ANCHORS", 400)
    run = Run()
    run.send(900, labelled=labelled)
    twin = run.fork()
    rows = run.rows(1000, labelled=labelled) + run.rows(700, {"alien": 0.1})
    rows += run.rows(600, {"alien": 0.1}, labelled=0.8, label_extra=True)
    for start in range(0, len(rows), 230):
        twin = twin.fork()
        assert twin.feed(rows[start : start + 230]) == run.feed(rows[start : start + 230])
    assert {"class_discovered", "class_named"} <= set(types(run.events))
    assert twin.said == run.said
    assert format.encode(twin.model.state()) == format.encode(run.model.state())


def test_a_checkpoint_that_adopts_a_later_branch_routes_to_it_and_does_not_alert_again():
    later, alert = with_branch()
    run = taught()
    run.model.adopt(stored(later.model.structure()))
    assert run.send(1500, FRESH) == []
    assert run.share("bank/z", alert["label"], latest=1000) > 0.85
    assert run.model.detector.describe(alert["class_id"])["top_words"][0].startswith("bankz")


@pytest.mark.parametrize("seen", [0, 700])
def test_a_checkpoint_that_adopts_the_first_groups_does_not_make_them_again(seen):
    later, run = Run(), Run()
    rows = later.rows(2500)
    later.feed(rows[:1500]), run.feed(rows[:seen])
    run.model.adopt(stored(later.model.structure()))
    assert run.feed(rows[seen:]) == []
    assert run.model.tree.labels() == later.model.tree.labels()


def test_the_routing_state_routes_alike_without_the_sample():
    run, alert = with_branch()
    scorer = run.fork().model
    scorer.detector.restore(stored(run.model.detector.routing_state()))
    records = decoded(run.rows(200, FRESH))
    assert len(scorer.detector.sample) == 0
    assert alert["class_id"] in scorer.predict(records).class_ids
    assert_same_predictions(scorer.predict(records), run.model.predict(records))
    assert scorer.detector.describe(alert["class_id"])["top_words"] == alert["top_words"]


@pytest.mark.parametrize("keep_text", [True, False])
def test_text_is_in_events_and_state_only_if_it_may_be_kept(keep_text):
    run = taught(keep_text=keep_text)
    rows = run.rows(800, FRESH)
    (alert,) = run.feed(rows)
    texts = {row["id"]: row["text"] for row in rows}
    opening = texts[alert["examples"][0]["id"]][:40]
    assert (opening in repr(alert)) == keep_text
    for kept in (repr(alert), repr(run.model.detail(alert["class_id"]))):
        assert ("bankz" in kept) == keep_text
    assert (b"bankz" in bytes(format.encode(run.model.state()))) == keep_text
