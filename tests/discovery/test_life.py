"""What becomes of a branch."""

import pytest

from streamer.classes.commands import Dismiss, Merge, Rename
from streamer.discovery import life, nursery
from tests.discovery.streams import KNOWN, Run, taught, types, with_branch

FRESH = {"bank/z": 0.1}


def send_labelled(run, count, label, late):
    """Every record of the new class gets the label, with it or afterwards."""
    rows = run.rows(count, FRESH)
    own = [row for row in rows if run.kinds[row["id"]] == "bank/z"]
    if late:
        return run.feed(rows + [{"id": row["id"], "label": label} for row in own])
    for row in own:
        row["label"] = label
    return run.feed(rows)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(life, "SILENT_RECORDS", 1500)


@pytest.mark.parametrize("late", [False, True])
def test_labels_name_a_branch_and_the_classifier_takes_over(late):
    run, alert = with_branch()
    (event,) = send_labelled(run, 200, "bank/loans", late)
    assert (event["type"], event["class_id"]) == ("class_named", alert["class_id"])
    assert event["label"] == "bank/loans"
    assert "bank/loans" in event["reason"]
    assert send_labelled(run, 1000, "bank/loans", late) == []
    assert run.send(1500, FRESH) == []
    assert len(run.model.detector.prototypes) == 0
    assert run.share("bank/z", "bank/loans") > 0.95
    assert run.model.tree.find("bank/loans") == alert["class_id"]


@pytest.mark.parametrize("late", [False, True])
def test_labels_merge_a_branch_into_the_known_class_that_they_name(late):
    run, alert = with_branch()
    (event,) = send_labelled(run, 600, "bank/b", late)
    assert (event["type"], event["class_id"]) == ("class_merged", alert["class_id"])
    assert (event["into"], event["into_id"]) == ("bank/b", run.model.tree.find("bank/b"))
    assert "bank/b" in event["reason"]
    assert run.send(1500, FRESH) == []
    assert run.share("bank/z", "bank/b") > 0.9


def test_late_labels_for_an_alert_s_records_name_it_on_a_quiet_stream():
    run, alert = with_branch()
    events = run.feed([{"id": key, "label": "bank/loans"} for key in alert["records"][:5]])
    assert types(events) == ["class_named"]


def test_labels_of_other_classes_of_the_parent_or_one_stray_leave_a_branch_alone():
    run, alert = with_branch()
    assert run.feed([{"id": alert["examples"][0]["id"], "label": "shop/a"}]) == []
    assert run.send(2000, FRESH, labelled=1) == []
    assert send_labelled(run, 300, "bank", late=False) == []
    assert run.model.tree.nodes[alert["class_id"]].status == "new"


def test_a_class_that_comes_with_labels_raises_no_alert():
    run = taught()
    assert run.send(1500, FRESH, labelled=0.5, label_extra=True) == []
    assert run.share("bank/z", "bank/z") > 0.9


def test_labels_take_over_from_the_groups_of_an_unlabelled_start():
    run = Run()
    run.send(1500)
    events = run.send(2000, labelled=0.5) + run.send(1000)
    assert set(types(events)) <= {"class_named", "class_merged", "class_retired"}
    assert "unnamed" not in {node.status for node in run.model.tree.nodes}
    assert run.known_accuracy() > 0.97


def test_a_silent_branch_retires_and_wakes_under_its_old_id(impatient):
    run, alert = with_branch()
    assert run.send(2000, FRESH) == []
    (retired,) = run.send(4000)
    (woken,) = run.send(1500, FRESH)
    assert types([retired, woken]) == ["class_retired", "class_woken"]
    assert retired["class_id"] == woken["class_id"] == alert["class_id"]
    assert all(event["reason"] for event in (retired, woken))
    assert run.share("bank/z", alert["label"]) > 0.85


def test_a_branch_that_an_operator_named_never_retires(impatient):
    run, alert = with_branch()
    run.model.curate(Rename(alert["class_id"], "loans"))
    assert run.send(4000) + run.send(600, FRESH) == []
    assert run.share("bank/z", "bank/loans", latest=40) > 0.85


def test_a_dismissed_branch_stays_silent_even_after_a_pause(impatient):
    run, alert = with_branch()
    run.model.curate(Dismiss(alert["class_id"]))
    assert run.send(1500, FRESH) + run.send(3500) + run.send(1500, {"bank/z": 0.3}) == []
    assert {run.said[key] for key in run.ids("bank/z")[-400:]} <= set(KNOWN)


def test_a_branch_that_an_operator_merged_routes_to_its_survivor():
    run, alert = with_branch()
    run.model.curate(Merge(alert["class_id"], run.model.tree.find("post/a")))
    assert run.send(1500, FRESH) == []
    assert run.share("bank/z", "post/a") > 0.85


def test_a_full_tree_refuses_a_branch_and_says_why():
    run = taught(max_classes=12)
    refusal, *repeats = run.send(4000, FRESH)
    assert types(repeats) == [refusal["type"]] * len(repeats)
    assert len(repeats) < 10
    assert (refusal["type"], run.kind_of(refusal)) == ("discovery_refused", "bank/z")
    assert "max_classes" in refusal["reason"]
    assert run.known_accuracy() > 0.97


def test_an_unlabelled_start_stops_at_a_full_tree():
    run = Run(max_classes=2)
    run.send(1500)
    assert len(run.model.tree) == 3


def test_at_the_prototype_limit_only_a_retired_branch_makes_room(monkeypatch, impatient):
    monkeypatch.setattr(nursery, "MOST_PROTOTYPES", 1)
    run, _ = with_branch()
    refusal, *_ = run.send(1000, FRESH | {"shop/z": 0.1})
    assert refusal["type"] == "discovery_refused"
    assert "awake" in refusal["reason"]
    assert "class_retired" in types(run.send(4000))
    (alert,) = run.send(1000, {"post/z": 0.1})
    assert run.share("post/z", alert["label"], latest=30) > 0.8
    assert len(run.model.detector.prototypes) == 1
