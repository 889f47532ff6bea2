"""What every classifier must do, under every prior."""

from functools import cache
from typing import get_args

import numpy as np
import pytest

from streamer.checkpoint.format import encode
from streamer.classifiers import table
from streamer.classifiers.catalogue import CLASSIFIERS
from streamer.demo.phrases import NEW_KIND
from streamer.options import ClassifierName, PriorName
from tests import needs
from tests.classifiers.samples import unlabelled
from tests.support.model import (
    assert_same_predictions,
    decoded,
    feed,
    labels_of,
    new_model,
    predicted,
    restored,
    some_tickets,
)

VARIANTS = [(name, "dirichlet") for name in CLASSIFIERS]
VARIANTS += [("hierarchy", prior) for prior in get_args(PriorName)[1:]]
pytestmark = pytest.mark.parametrize("variant", VARIANTS, ids="-".join)

LESSONS, UNSEEN = some_tickets(500), some_tickets(200, seed=1)


def untaught(variant, **options):
    return new_model(classifier=variant[0], prior=variant[1], **{"max_words": 2048} | options)


@cache
def _taught(variant):
    model = untaught(variant, half_life=1000)  # so that every check passes through some fading
    feed(model, LESSONS)
    return model


def taught(variant):
    return restored(_taught(variant))


def accuracy(model, rows):
    return np.equal(labels_of(model.predict(decoded(rows))), [row["kind"] for row in rows]).mean()


def snapshot(model):
    return encode(model.classifier.state())


def test_it_predicts_before_learning(variant):
    assert set(CLASSIFIERS) == set(get_args(ClassifierName))
    model = untaught(variant)
    assert predicted(model, "refund please") == [None]
    feed(model, [{"text": "refund please", "label": "billing/refund"}])
    assert predicted(model, "refund please", "") == ["billing/refund"] * 2


def test_it_learns(variant):
    assert accuracy(taught(variant), UNSEEN) > 0.7


def test_empty_records_and_unseen_words_get_probabilities(variant):
    model = taught(variant)
    odd = [{"text": ""}, {"counts": {}}, {"text": "xylophone quokka"}, {"counts": {"card": 1e-30}}]
    feed(model, [row | {"label": LESSONS[0]["label"]} for row in odd])
    odd += [{"text": "wombat"}, {"counts": {"card": 1e9}}]
    chances = model.probabilities(model.vocabulary.lookup(decoded(odd).terms))
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-5)
    assert chances.min() >= 0
    assert not chances[:, ~model.classifier.taught[: len(model.tree)]].any()


def test_predicting_changes_nothing(variant):
    model = taught(variant)
    before, first = snapshot(model), model.predict(decoded(UNSEEN))
    assert snapshot(model) == before
    assert_same_predictions(model.predict(decoded(UNSEEN)), first)


def test_it_repeats_under_a_seed_and_continues_identically_after_a_restore(variant):
    unbroken, resumed = untaught(variant, half_life=1000), taught(variant)
    feed(unbroken, LESSONS)
    assert snapshot(unbroken) == snapshot(resumed)
    more = some_tickets(400, seed=2, warm_up=0, label_share=0.3, passing_words=8)
    more[200]["label"] = "another/class"
    assert_same_predictions(feed(unbroken, more).predictions, feed(resumed, more).predictions)
    assert snapshot(unbroken) == snapshot(resumed)
    assert resumed.vocabulary.evictions


def test_a_class_may_arrive_mid_stream(variant):
    model = taught(variant)
    rows = some_tickets(1100, seed=3, new_kind_from=0)
    feed(model, [row | {"label": row["kind"]} for row in rows[:600]])
    assert accuracy(model, [row for row in rows[600:] if row["kind"] == NEW_KIND]) > 0.6
    assert accuracy(model, UNSEEN) > 0.7


def test_a_slot_keeps_nothing_of_its_evicted_word(variant):
    model = taught(variant)
    label = LESSONS[0]["label"]
    feed(model, [{"counts": {"quokka": 5}, "label": label}] * 30 + [{"counts": {"wombat": 5}}])
    batch = model.vocabulary.lookup(
        decoded([{"counts": {w: 5}} for w in ("quokka", "wombat")]).terms
    )
    classifier = model.classifier.classifier
    column = model.tree.find(label)
    known, blank = classifier.score(batch)
    before = abs(known[column] - blank[column])
    model.classifier.forget_words(batch.words[:1])
    forgotten, blank = classifier.score(batch)
    assert abs(forgotten[column] - blank[column]) < before / 100


def test_memory_stops_growing_on_a_stream_of_passing_words(variant, monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 12_000)
    model, sizes = taught(variant), []
    rows = some_tickets(2400, seed=4, warm_up=2400, passing_words=12)
    for start in range(0, len(rows), 200):
        feed(model, rows[start : start + 200])
        sizes.append(len(snapshot(model)))
    assert model.vocabulary.evictions > 4 * model.options.max_words
    assert max(sizes[6:]) < 1.2 * max(sizes[:6])


def test_it_works_with_discovery(variant):
    model = untaught(variant, detector="groups", max_words=16_384)
    rows = some_tickets(5000, new_kind_from=3000)
    outcome = feed(model, rows)
    (alert,) = (event for event in outcome.events if event["type"] == "class_discovered")
    late = [row for row in some_tickets(500, seed=5, new_kind_from=0) if row["kind"] == NEW_KIND]
    assert np.mean(model.predict(decoded(unlabelled(late))).class_ids == alert["class_id"]) > 0.5


def test_it_reaches_the_floor_on_reuters(variant):
    rows = needs.records("reuters6")
    model = untaught(variant, topics=64, max_words=2**17)
    feed(model, [row for row in rows if row["split"] == "train"])
    assert accuracy(model, [r | {"kind": r["label"]} for r in rows if r["split"] == "test"]) >= 0.85
