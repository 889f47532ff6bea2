"""Scores of made-up replays, small enough to check by counting."""

import pytest
from sklearn.metrics import adjusted_rand_score

from streamer.evaluation.replay import Replay
from streamer.evaluation.scenarios import Stream
from streamer.evaluation.scoring import calibration_bins, calibration_error, score


def scored(scenario, stretches, alerts=(), hidden=(), noise=None):
    """Each stretch is (true label, predicted label, records); each alert is (label, position)."""
    truths = [truth for truth, _, count in stretches for _ in range(count)]
    said = [label for _, label, count in stretches for _ in range(count)]
    events = [
        {"label": label, "parent": label.rpartition("/")[0], "trigger": str(at), "top_words": []}
        for label, at in alerts
    ]
    groups = [sorted(set(said)).index(label) for label in said]
    stream = Stream(list(range(len(truths))), [False] * len(truths), 0, hidden)
    return score(
        scenario, 0, stream, Replay(truths, said, groups, [0.5] * len(said), events), noise
    )


def test_alerts_are_judged_by_the_records_that_their_branches_take():
    run = scored(
        "discover",
        [
            ("a/known", "a/known", 30),
            ("a/hidden", "a/known", 12),
            ("a/hidden", "b/twice", 5),
            ("a/hidden", "a/true", 23),
            ("a/known", "a/known-again", 7),
            ("a/known", "a/mix", 3),
            ("b/missed", "a/mix", 3),
            ("b/missed", "b/tiny", 4),
            ("junk", "a/known", 9),
        ],
        alerts=[("b/twice", 40), ("a/true", 44), ("a/known-again", 1), ("a/mix", 1), ("b/tiny", 1)],
        hidden=("a/hidden", "b/missed"),
        noise="junk",
    )
    verdicts = ["found twice", "found", "not a new class", "a mixture", "too few records"]
    assert [alert.verdict for alert in run.alerts] == verdicts
    assert [one.branch for one in run.hidden] == ["a/true", None]
    expected = {
        "known_accuracy": 30 / 40,
        "new_accuracy": 23 / 47,
        "open_accuracy": 53 / 87,
        "false_alerts": 4,
        "recall": 1 / 2,
        "precision": 1 / 5,
        "f1": 2 / 7,
        "delay": 17,
        "right_parent": 1,
    }
    assert {name: run.scores[name] for name in expected} == pytest.approx(expected)


def test_levels_of_a_ragged_tree_with_inner_labels():
    stretches = [("a/b/c", "a/b/d", 1), ("a/b/d", "a/b/d", 1), ("a", "a/b/c", 1), ("e", "", 1)]
    scores = scored("accuracy", stretches).scores
    assert [scores[f"level_{level}_accuracy"] for level in (1, 2, 3)] == [3 / 4, 1, 1 / 2]
    assert scores["accuracy"] == 2 / 4
    assert "parent_accuracy" not in scores


def test_calibration_error_weighs_each_tenth_by_its_records():
    bins = calibration_bins([1.0, 0.9, 0.95, 0.25], [True, False, True, False])
    assert calibration_error(bins) == pytest.approx((3 * (0.95 - 2 / 3) + 0.25) / 4)


def test_groups_are_scored_as_scikit_learn_does():
    stretches = [("a", "g1", 20), ("a", "g2", 5), ("b", "g2", 15), ("b", "g3", 4)]
    truths, groups = ([s[side] for s in stretches for _ in range(s[2])] for side in (0, 1))
    scores = scored("unlabelled", stretches).scores
    assert scores["adjusted_rand"] == pytest.approx(adjusted_rand_score(truths, groups))
    assert (scores["groups"], scores["classes"]) == (3, 2)
