"""What raises an alert, and what must not."""

import json

import pytest

from tests.discovery.streams import JUNK, KNOWN, Run, taught, types, with_branch, write
from tests.support.model import decoded, feed, new_model, some_tickets


def test_a_new_class_alerts_once_early_and_under_its_parent():
    run, alert = with_branch()
    assert (alert["type"], alert["parent"]) == ("class_discovered", "bank")
    assert sum(int(key[1:]) <= int(alert["trigger"][1:]) for key in run.ids("bank/z")) <= 60
    assert run.send(3000, {"bank/z": 0.1}) == []
    assert run.share("bank/z", alert["label"]) > 0.85


def test_an_alert_says_what_was_found():
    run, alert = with_branch()
    assert json.loads(json.dumps(alert, allow_nan=False)) == alert
    assert all(alert[name] for name in ("event_id", "time", "reason"))
    assert alert["label"] == run.model.tree.label(alert["class_id"]) == "bank/new-1"
    assert alert["nearest"] in ("bank/a", "bank/b", "bank/c")
    assert 0 < alert["p_value"] < 1e-6
    assert all(word.startswith("bankz") for word in alert["top_words"][:3])
    assert {run.kinds[example["id"]] for example in alert["examples"]} == {"bank/z"}
    assert all(example["text"] for example in alert["examples"])


def test_an_alert_lists_the_records_to_route_again():
    run, alert = with_branch()
    listed, last = set(alert["records"]), int(alert["trigger"][1:])
    so_far = {key for key in run.ids("bank/z") if int(key[1:]) <= last}
    assert alert["size"] == len(listed) == len(alert["records"])
    assert len(listed & so_far) >= 0.8 * max(len(listed), len(so_far))
    assert all(run.said[key] in KNOWN for key in listed)


def test_several_classes_at_once_amid_junk_get_a_branch_each():
    run, fresh = taught(), ["bank/z", "post/z", "shop/z"]
    alerts = run.send(3000, dict.fromkeys([*fresh, JUNK], 0.06))
    assert sorted(map(run.kind_of, alerts)) == fresh
    for alert in alerts:
        assert run.kind_of(alert) == f"{alert['parent']}/z"
        assert run.share(run.kind_of(alert), alert["label"]) > 0.8
    assert run.known_accuracy() > 0.97


def test_a_second_subtopic_joins_its_branch_silently():
    run = taught()
    (alert,) = run.send(1500, {"shop/z:early": 0.1})
    assert run.send(2500, {"shop/z:early": 0.05, "shop/z:later": 0.08}) == []
    assert run.share("shop/z:later", alert["label"]) > 0.8


def test_a_class_that_fits_under_no_parent_goes_to_the_root():
    (alert,) = taught().send(1500, {"alien": 0.1})
    assert (alert["parent"], alert["label"]) == ("", "new-1")


def test_a_branch_does_not_swallow_its_neighbours_with_or_without_its_class():
    run, _ = with_branch()
    for share in (0.4, 0.0):
        assert run.send(4000, {"bank/z": share}) == []
        assert min(run.share(kind, kind, latest=200) for kind in KNOWN) > 0.95


def test_a_new_class_is_novel_until_it_has_a_branch():
    before, (after, _) = taught(), with_branch()

    def novelty(run, kind):
        rows = [{"text": write(run.random, kind)} for _ in range(50)]
        return run.model.predict(decoded(rows)).novelty.mean()

    assert novelty(before, "bank/z") > 2 * novelty(before, "bank/a")
    assert novelty(before, "bank/z") > 2 * novelty(after, "bank/z")


@pytest.mark.parametrize(
    ("extra", "labelled"),
    [
        pytest.param({}, 0, id="steady"),
        pytest.param({"shop/b": 0.6}, 0, id="surge"),
        pytest.param({"shop/b": 0.3, "post/a": 0.3}, 0.05, id="two surges"),
        pytest.param({JUNK: 0.15}, 0, id="junk"),
    ],
)
def test_nothing_new_raises_no_alert(extra, labelled):
    run = taught()
    assert run.send(5000, extra, labelled) == []
    assert run.known_accuracy() > 0.97


def test_a_greeting_that_every_record_gains_raises_no_alert():
    run = taught()
    rows = run.rows(1500)
    for row in rows:
        row["text"] = f"Dear support team, {row['text']}"
    assert run.feed(rows) == []
    assert run.known_accuracy() > 0.97


def test_fresh_subjects_of_a_labelled_class_raise_no_alert():
    run = taught()
    for subject in ("storm", "strike", "merger", "recall"):
        assert run.send(1000, {f"post/a:{subject}": 0.1}, labelled=0.5) == []


def test_a_barely_seen_class_raises_no_alert_when_it_becomes_common():
    run = taught()
    run.feed([row | {"label": "shop/rare"} for row in run.rows(4, {"shop/rare": 1})])
    run.send(1000)
    assert run.send(2500, {"shop/rare": 0.1}) == []


@pytest.mark.parametrize("kind", [JUNK, "bank/a", "bank/z"])
def test_a_flood_of_one_record_alerts_once_at_most(kind):
    run = taught()
    text = write(run.random, kind)
    for every in (2, 1, 5):
        rows = run.rows(1200)
        for row in rows[::every]:
            row["text"] = text
        run.feed(rows)
    run.send(1000)
    assert types(run.events) in ([], ["class_discovered"])
    assert run.known_accuracy() > 0.97


@pytest.mark.parametrize("empty", [0, 1100])
def test_a_stream_without_labels_is_grouped_silently_and_discovery_goes_on(empty):
    run = Run()
    run.feed([{"id": f"empty{i}", "text": "..."} for i in range(empty)])
    assert run.send(2500) == []
    assert {node.status for node in run.model.tree.nodes[1:]} == {"unnamed"}
    groups = {run.said[run.ids(kind)[-1]] for kind in KNOWN}
    assert len(KNOWN) // 3 <= len(groups) <= len(run.model.tree) - 1 <= len(KNOWN) + 2
    assert all(max(run.share(kind, group) for group in groups) > 0.8 for kind in KNOWN)
    (alert,) = run.send(1500, {"alien": 0.1})
    assert run.share("alien", alert["label"]) > 0.85


def test_sparse_labels_with_no_warm_up_are_enough():
    run = Run()
    assert "class_discovered" not in types(run.send(4000, labelled=0.03))
    (alert,) = run.send(2000, {"post/z": 0.1}, labelled=0.03)
    assert (run.kind_of(alert), alert["parent"]) == ("post/z", "post")
    assert run.known_accuracy() > 0.9


@pytest.mark.parametrize(
    ("max_words", "seed"),
    [(1024, 1), (1024, 2), (1024, 3), (2**15, 1)],
)
def test_passing_words_and_late_labels_raise_no_alert(max_words, seed):
    rows = some_tickets(4000, seed=seed, warm_up=300, passing_words=3)
    late = [{"id": row["id"], "label": row["kind"]} for row in rows[1000:2000:7]]
    model = new_model(max_words=max_words, detector="groups")
    events = feed(model, rows[:2500] + late + rows[2500:]).events
    assert (model.figures().evicted_words > 0) == (max_words == 1024)
    assert "class_discovered" not in types(events)


def test_a_new_class_is_found_through_evictions():
    rows = some_tickets(4500, passing_words=3, new_kind_from=3000)
    (alert,) = feed(new_model(max_words=1024, detector="groups"), rows).events
    assert alert["parent"] == "account"
    assert "passkey" in alert["top_words"]
