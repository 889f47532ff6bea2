"""The thesis's band rule."""

from collections import Counter

import numpy as np
import pytest

from streamer.classes.commands import Dismiss, Merge
from streamer.discovery import thesis, thesis_bands
from tests.support.daemon import Job, read_lines, timeless
from tests.support.model import (
    assert_same_predictions,
    decoded,
    feed,
    labels_of,
    new_model,
    restored,
    stored,
)

KNOWN = {"fruit/apple": (0, 10), "animal/dog": (1, 11)}
PEAR = (0, 12)


def rows(count, themes, label=None, seed=0, length=40):
    """Half of each record's words are its parent's, and half its own."""
    random = np.random.default_rng([seed, *themes])
    words = 20 * random.choice(themes, (count, length)) + random.integers(20, size=(count, length))
    return [
        {"id": f"{themes}-{seed}-{i}", "counts": Counter(map(str, row)), "label": label}
        for i, row in enumerate(words.tolist())
    ]


def training(count=150):
    classes = [rows(count, themes, label) for label, themes in KNOWN.items()]
    return [row for together in zip(*classes, strict=True) for row in together]


def trained(**options):
    model = new_model(detector="thesis", **options)
    assert feed(model, training()).events == []
    return model


def said(model, records):
    return set(labels_of(model.predict(decoded(records))))


@pytest.mark.parametrize("prior", ["dirichlet", "generalized-dirichlet", "beta-liouville"])
def test_enough_records_outside_a_band_become_a_sibling(prior):
    model, pears = trained(prior=prior), rows(thesis.ENOUGH, PEAR)
    assert feed(model, pears[:-1]).events == []
    (event,) = feed(model, pears[-1:]).events
    expected = {
        "type": "class_discovered",
        "label": "fruit/new-1",
        "parent": "fruit",
        "nearest": "fruit/apple",
        "trigger": pears[-1]["id"],
        "size": thesis.ENOUGH,
        "examples": [{"id": row["id"]} for row in pears[: thesis.EXAMPLES]],
    }
    assert expected.items() <= event.items()
    assert {int(word) // 20 for word in event["top_words"]} == {PEAR[1]}
    assert event["p_value"] < 1e-9
    assert model.detail(event["class_id"]).description.items() <= event.items()
    assert said(model, rows(20, PEAR, seed=1)) == {"fruit/new-1"}
    assert said(model, rows(20, KNOWN["fruit/apple"], seed=1)) == {"fruit/apple"}


def test_a_band_leaves_out_about_a_third_of_its_own_class_which_then_fills_a_buffer():
    model, apples = trained(), rows(300, KNOWN["fruit/apple"], seed=1)
    assert 0.2 < (model.predict(decoded(apples)).novelty > 0.5).mean() < 0.45
    assert feed(model, apples).events[0]["nearest"] == "fruit/apple"


def test_length_tells_apart_classes_with_the_same_words():
    model = trained()
    feed(model, rows(thesis.ENOUGH, KNOWN["fruit/apple"], seed=1, length=80))
    assert said(model, rows(20, KNOWN["fruit/apple"], seed=2, length=80)) == {"fruit/new-1"}
    assert said(model, rows(20, KNOWN["fruit/apple"], seed=2)) == {"fruit/apple"}


def test_a_class_that_a_sibling_absorbs_is_not_dominant():
    model = new_model(detector="thesis")
    mostly_apples = rows(20, KNOWN["fruit/apple"], "fruit/quince", 1) + rows(
        10, PEAR, "fruit/quince"
    )
    feed(model, mostly_apples + training())
    dominant = {model.tree.label(i) for i in np.flatnonzero(model.detector.bands.dominant)}
    assert dominant == set(KNOWN)


def test_labelled_and_empty_records_are_never_buffered():
    model = trained()
    stream = rows(80, PEAR, "fruit/pear") + [{"text": ""}] * 80
    assert feed(model, stream).events == []


def test_late_labels_make_bands():
    model, lessons = new_model(detector="thesis"), training()
    feed(model, [row | {"label": None} for row in lessons])
    feed(model, [{"id": row["id"], "label": row["label"]} for row in lessons])
    assert "fruit/apple" in [event["nearest"] for event in feed(model, rows(60, PEAR)).events]


def test_branches_buffers_and_the_training_set_are_bounded(monkeypatch):
    for name, limit in [("MOST_BRANCHES", 2), ("MOST_BUFFERS", 1), ("BUFFER_WORDS", 25)]:
        monkeypatch.setattr(thesis, name, limit)
    monkeypatch.setattr(thesis_bands, "TRAINING_RECORDS", 200)
    model = trained()
    feed(model, rows(20, PEAR) + rows(20, (1, 13)))
    (buffer,) = model.detector.state()["buffers"].values()
    assert len(buffer["words"]) == 25
    for length in (400, 20, 10):
        feed(model, rows(60, PEAR, length=length))
    assert model.figures().branches_added == 2
    assert len(model.detector.bands.labels) == 200


def test_a_full_tree_gets_no_branch():
    assert feed(trained(max_classes=4), rows(80, PEAR)).events == []


def test_it_continues_identically_from_a_checkpoint_while_words_are_evicted():
    def noisy(records, mark):
        extra = ({f"{mark}{i}-{j}": 1 for j in range(12)} for i in range(len(records)))
        return [r | {"counts": r["counts"] | more} for r, more in zip(records, extra, strict=True)]

    model = trained(max_words=1024)
    feed(model, noisy(rows(70, PEAR) + rows(30, (1, 13)), "a"))
    copy, rest = restored(model), noisy(rows(90, (1, 13), seed=1), "b")
    first, second = feed(model, rest), feed(copy, rest)
    assert first.events == second.events != []
    assert_same_predictions(first.predictions, second.predictions)
    assert timeless(stored(model.detector.state())) == timeless(stored(copy.detector.state()))
    assert model.figures().evicted_words


def test_an_earlier_self_adopts_a_branch_and_does_not_open_it_again():
    model, pears = trained(), rows(60, PEAR)
    earlier = restored(model)
    feed(model, pears)
    for _ in range(2):
        earlier.adopt(stored(model.structure()))
    assert len(earlier.detector.born) == 1
    assert said(earlier, rows(20, PEAR, seed=1)) == {"fruit/new-1"}
    assert feed(earlier, pears).events == []


@pytest.mark.parametrize("label", ["fruit/apple", "animal/dog"])
def test_a_dismissed_or_merged_branch_hands_on_its_records_and_alerts_no_more(label):
    model = trained()
    branch = feed(model, rows(60, PEAR)).events[0]["class_id"]
    model.curate(Merge(branch, model.tree.find(label)) if "dog" in label else Dismiss(branch))
    outcome = feed(model, rows(120, PEAR, seed=1))
    assert (set(labels_of(outcome.predictions)), outcome.events) == ({label}, [])


def test_the_daemon_runs_it(tmp_path):
    Job(tmp_path, training() + rows(80, PEAR), detector="thesis").run()
    assert [event["label"] for event in read_lines(tmp_path / "events.jsonl")] == ["fruit/new-1"]
    assert read_lines(tmp_path / "output.jsonl")[-1]["label"] == "fruit/new-1"
