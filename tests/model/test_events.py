"""Drift, event ids, and what the model does with a detector's branches."""

import subprocess
import sys

import numpy as np
import pytest
from river import drift

from streamer.classes.commands import Dismiss, Merge, Rename, Undo
from streamer.classes.tree import ROOT, TreeError
from streamer.discovery.detector import Detector, Routing
from streamer.model.drift import LONGEST_WINDOW, DriftWatch
from tests.support.model import (
    decoded,
    feed,
    labels_of,
    new_model,
    predicted,
    restored,
    some_tickets,
    stored,
)


def errors(*stretches):
    random = np.random.default_rng(0)
    return np.concatenate([random.random(length) < rate for length, rate in stretches])


def drifting(seed=0):
    rows = some_tickets(2500, seed=seed, warm_up=2500)
    for row in rows[2000::2]:
        row["label"] = "billing/refund"
    return rows


def test_the_watch_reports_river_s_rises_and_not_its_falls():
    stream = errors((2000, 0.5), (2000, 0.05), (2000, 0.4))
    adwin, changes = drift.ADWIN(), []
    for position, error in enumerate(stream.tolist()):
        adwin.update(error)
        changes += [position] * adwin.drift_detected
    watch = DriftWatch()
    found = [i for i in range(len(stream)) if watch.observe(stream[i : i + 1])]
    assert any(2000 < position < 4000 for position in changes)
    assert found == [position for position in changes if position > 4000] != []


def test_the_watch_is_bounded_and_continues_identically_from_plain_data():
    watch, copy = DriftWatch(), DriftWatch()
    assert watch.observe(errors((LONGEST_WINDOW + 1000, 0.1))) is None
    assert len(watch.state()["errors"]) < LONGEST_WINDOW
    copy.restore(stored(watch.state()))
    finding = watch.observe(errors((500, 0.5)))
    assert finding == copy.observe(errors((500, 0.5)))
    assert finding["error_before"] == pytest.approx(0.1, abs=0.01)


def test_a_model_loads_no_scipy():
    code = "from tests.support.model import *; feed(new_model(), some_tickets(99)); import sys;"
    subprocess.run([sys.executable, "-c", f"{code} assert 'scipy' not in sys.modules"], check=True)


def test_drift_has_one_id_on_every_replay_and_another_on_another_stream():
    rows, model = drifting(), new_model()
    assert feed(model, rows[:2000]).events == []
    checkpoint = restored(model)
    (event,) = feed(model, rows[2000:]).events
    assert (event["type"], event["time"]) == ("drift_detected", "2001-09-09T01:46:40.000Z")
    assert event["error_after"] > event["error_before"]

    model.curate(Rename(1, "renamed"))
    checkpoint.tree.restore(model.tree.state())
    assert feed(checkpoint, rows[2000:]).events == [event]
    other = new_model()
    feed(other, drifting(seed=1)[:2000])
    assert feed(other, rows[2000:]).events[0]["event_id"] != event["event_id"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_drift_that_the_journal_holds_is_not_announced_again(order):
    stream = errors((2000, 0.05), (500, 0.5))
    watch, checkpoint = DriftWatch(), DriftWatch()
    watch.observe(stream[:1900])
    checkpoint.restore(stored(watch.state()))
    assert watch.observe(stream[1900:])
    checkpoint.adopt(stored(watch.announcements()))
    stream[1900 : watch.announced] = stream[1900 : watch.announced][::order].copy()
    assert not any(checkpoint.observe(part) for part in np.array_split(stream[1900:], 7))
    assert checkpoint.state() == watch.state()


def test_the_structure_carries_drifts():
    model, earlier = new_model(), new_model()
    assert len(feed(model, drifting()).events) == 1
    earlier.adopt(stored(model.structure()))
    assert (feed(earlier, drifting()).events, earlier.figures().drifts) == ([], 1)


def test_repeating_an_action_gives_a_new_event_id():
    model = new_model()
    model.declare(["a"])
    events = [model.curate(command)[0] for command in [Rename(1, "b"), Undo()] * 2]
    assert len({event["event_id"] for event in events}) == 4


class OneBranch(Detector):
    """Opens a branch at once, routes everything to it, and names it after the label "named"."""

    branch, share = -1, 0.75

    def route(self, batch, guesses, certainty):
        shares = np.full(len(batch), self.share, np.float32)
        return Routing(np.full(len(batch), self.branch, np.int32), shares, shares)

    def observe(self, arrivals):
        if self.branch < 0:
            self.branch = self.tree.add_branch(self.tree.find("billing") or ROOT)
            label = self.tree.label(self.branch)
            return [{"type": "class_discovered", "class_id": self.branch, "label": label}]
        if (named := self.tree.find("named")) not in (None, self.branch):
            self.tree.name_after(self.branch, named)
        return []


def with_branch(lessons):
    model = new_model()
    feed(model, [{"text": label, "label": label} for label in lessons] * 20)
    model.detector = OneBranch(model.options, model.tree, model.vocabulary)
    feed(model, [{"text": "hello"}])
    return model


def test_a_branch_takes_its_share_from_the_classifier():
    model = with_branch(["billing/refund", "shipping/lost"])
    said = model.predict(decoded([{"text": "billing refund"}, {"text": "shipping lost"}]))
    assert labels_of(said) == ["billing/new-1"] * 2
    assert said.confidence.tolist() == [0.75, 0.75]
    assert said.ancestors[:, 0] == pytest.approx([1, 0.75], abs=0.02)
    model.detector.share = 0.25
    assert predicted(model, "shipping lost") == ["shipping/lost"]


def test_a_branch_is_the_answer_while_nothing_is_taught():
    model = with_branch([])
    model.detector.share = 0.01
    assert predicted(model, "anything") == ["new-1"]


def test_a_branch_awaits_review_until_it_is_dismissed_and_again_after_undo():
    model = with_branch(["billing/refund"])
    (branch,) = model.figures().awaiting_review
    assert (branch.parent, branch.time) == ("billing", "2001-09-09T01:46:40.000Z")
    model.curate(Dismiss(branch.class_id))
    assert (model.figures().awaiting_review, model.figures().branches_added) == ((), 1)
    assert predicted(model, "hello") == ["billing/refund"]
    model.curate(Undo())
    assert predicted(model, "hello") == ["billing/new-1"]


def test_a_branch_named_part_way_through_a_batch_keeps_its_old_label_before_then():
    model = with_branch(["billing/refund"])
    rows = [{"text": "hello"}, {"text": "hello", "label": "named"}, {"text": "hello"}]
    said = feed(model, rows).predictions
    assert labels_of(said) == ["billing/new-1", "billing/new-1", "named"]
    assert len(set(said.class_ids.tolist())) == 1


def test_a_branch_that_holds_labels_cannot_be_dismissed():
    model = with_branch(["billing/refund"])
    model.curate(Merge(model.tree.find("billing/refund"), model.detector.branch))
    with pytest.raises(TreeError, match="merge it"):
        model.curate(Dismiss(model.detector.branch))
