import numpy as np
import pytest

from streamer.checkpoint import format
from streamer.classes.commands import Merge, Rename, Undo
from streamer.model.history import LAST_WIDTH, PERIODS, History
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

LESSONS = {
    "billing/refund": "refund my money",
    "billing/invoice": "send the invoice",
    "shipping": "parcel is lost",
}


def taught(lessons=LESSONS, **options):
    model = new_model(**options)
    feed(model, [{"text": text, "label": label} for label, text in lessons.items()] * 20)
    return model


def test_a_prediction_never_names_the_class_that_its_label_creates():
    rows = [{"text": text, "label": label} for label, text in LESSONS.items()]
    said = labels_of(feed(new_model(), rows * 2).predictions)
    assert said[0] is None
    assert all(guess != label for guess, label in zip(said, LESSONS, strict=False))
    assert said[3:] == list(LESSONS)


@pytest.mark.parametrize("position", [5, 700])
def test_a_prediction_does_not_depend_on_its_own_label(position):
    rows = some_tickets(800)
    honest = feed(new_model(), rows).predictions
    rows[position]["label"] = "something/else"
    other = feed(new_model(), rows).predictions
    assert labels_of(honest)[: position + 1] == labels_of(other)[: position + 1]
    assert honest.confidence[position] == other.confidence[position]


def test_predicting_explaining_and_viewing_change_nothing():
    model = new_model(detector="groups")
    feed(model, some_tickets(500))
    before = format.encode(model.state())
    records = decoded([*some_tickets(20, seed=1), {"text": "", "label": "unseen"}])
    model.predict(records), model.explain(records), model.view(), model.detail(1)
    assert format.encode(model.state()) == before


def test_a_restored_model_continues_identically_through_evictions_and_late_labels():
    rows = some_tickets(3000, warm_up=300, passing_words=3)
    late = [{"id": row["id"], "label": row["kind"]} for row in rows[1000:2000:7]]
    model = new_model(max_words=1024, detector="groups")
    feed(model, rows[:2000])
    copy = restored(model)
    rest = rows[2000:2500] + late + rows[2500:]
    first, second = feed(model, rest), feed(copy, rest)
    assert model.figures().evicted_words > 0
    assert_same_predictions(first.predictions, second.predictions)
    assert format.encode(model.state()) == format.encode(copy.state())


def test_an_empty_batch_gives_no_predictions():
    assert len(feed(new_model(), []).predictions) == len(taught().predict(decoded([]))) == 0


def test_a_parent_is_sure_where_its_leaves_are_not():
    model = taught({"billing/refund": "my card", "billing/invoice": "my card", "other": "parcel"})
    said = model.predict(decoded([{"text": "my card"}, {"text": "parcel"}]))
    assert said.confidence[0] < 0.7 < 0.9 < said.ancestors[0, 0] <= 1
    assert said.ancestors[1, 0] == 0


def test_an_inner_label_speaks_for_the_leaves_below_it():
    model = taught(LESSONS | {"billing": "question about fees"})
    said = model.predict(decoded([{"text": "question about fees"}]))
    assert said.label(0) in ("billing/refund", "billing/invoice")
    assert said.confidence[0] < 0.5 < 0.9 < said.ancestors[0, 0]
    assert model.figures().accuracy["leaf"] > 0.9


def test_a_declared_taxonomy_fixes_ids_and_spelling_and_gives_an_even_guess():
    model = new_model()
    model.declare(["Billing/Refund", " Billing / Invoice ", "", "Shipping"])
    version = model.tree.version
    model.declare(["billing/refund"])
    assert model.tree.version == version
    said = feed(model, [{"text": "parcel", "label": "shipping"}, {"text": "parcel"}]).predictions
    assert labels_of(said) == ["Billing/Refund", "Shipping"]
    assert said.confidence[0] == pytest.approx(1 / 3)
    assert said.class_ids.tolist() == [2, 4]


def test_a_label_past_the_class_limit_is_rejected_and_its_record_still_predicted():
    model = taught(max_classes=4)
    rows = [{"id": "a", "text": "parcel", "label": "one-more"}, {"id": "a", "label": "another"}]
    outcome = feed(model, rows)
    assert labels_of(outcome.predictions) == ["shipping"]
    assert [reject.position for reject in outcome.rejects] == [0, 1]
    assert "full at 4 classes" in outcome.rejects[0].cause
    assert model.figures().refused_labels == 2


def test_a_merge_pools_probability_and_undo_parts_it_again():
    model = taught()
    refund, shipping = map(model.tree.find, ("billing/refund", "shipping"))
    (event,) = model.curate(Merge(refund, shipping))
    assert (event["label"], event["into"]) == ("billing/refund", "shipping")
    said = model.predict(decoded([{"text": "refund parcel"}]))
    assert said.label(0) == "shipping"
    assert said.confidence[0] > 0.8
    assert {row.label: row.labelled for row in model.view().classes}["shipping"] == 40
    model.curate(Undo())
    assert predicted(model, "refund my money") == ["billing/refund"]


def test_a_merge_into_an_untaught_class_predicts_that_class():
    model = taught()
    model.declare(["delivery"])
    model.curate(Merge(model.tree.find("shipping"), model.tree.find("delivery")))
    assert predicted(model, "parcel is lost") == ["delivery"]


def test_labels_with_a_former_name_teach_the_renamed_class():
    model = taught()
    model.curate(Rename(model.tree.find("billing"), "payments"))
    feed(model, [{"text": "chargeback", "label": "billing/refund"}] * 5)
    assert predicted(model, "chargeback") == ["payments/refund"]
    assert len(model.view().classes) == 4


def test_an_older_checkpoint_adopts_a_later_structure_and_replays():
    rows = [{"text": text, "label": label} for label, text in LESSONS.items()] * 5
    model = new_model()
    checkpoint, earlier = restored(model), model.structure()
    first = feed(model, rows).predictions
    model.curate(Rename(model.tree.find("shipping"), "delivery"))
    checkpoint.adopt(model.structure())
    checkpoint.adopt(earlier)
    again = feed(checkpoint, rows).predictions
    assert again.class_ids.tolist() == first.class_ids.tolist()
    assert again.label(14) == "delivery"
    assert checkpoint.curate(Undo())[0]["label"] == "shipping"


def test_an_explanation_ranks_words_by_their_effect():
    (explanation,) = taught().explain(decoded([{"text": "parcel lost invoice unheard"}]))
    weights = {evidence.word: evidence.weight for evidence in explanation.words}
    assert explanation.label == "shipping"
    assert min(weights["parcel"], weights["lost"]) > 0 > weights["invoice"]
    assert "unheard" not in weights
    assert explanation.alternatives[0][0] == "billing/invoice"
    assert new_model().explain(decoded([{"text": "x"}]))[0].label is None


def test_the_view_agrees_with_the_predictions():
    rows = some_tickets(2500, warm_up=2500)
    for row in rows[::10]:
        row["label"] = "billing/refund"
    model = new_model()
    said = labels_of(feed(model, rows).predictions)
    pairs = [(row["label"], guess or "") for row, guess in zip(rows, said, strict=True)]
    view = model.view()
    assert view.figures.accuracy["leaf"] == np.mean([a == b for a, b in pairs[-1000:]])
    tops = [a.split("/")[0] == b.split("/")[0] for a, b in pairs[-1000:]]
    assert view.figures.accuracy["1"] == np.mean(tops)
    assert [row.label for row in view.classes][:2] == ["billing", "billing/refund"]
    refund = view.classes[1]
    assert refund.predicted == said.count("billing/refund")
    assert refund.accuracy == np.mean([a == b for a, b in pairs if a == "billing/refund"])
    worst = view.confusions[0]
    assert worst.records == pairs.count((worst.label, worst.predicted)) > 10
    assert sum(p.records for p in view.periods) == sum(p.scored for p in view.periods) == 2500
    assert sum(p.accuracy * p.scored for p in view.periods) == pytest.approx(
        sum(a == b for a, b in pairs)
    )
    billing = model.detail(refund.parent_id)
    assert sum(billing.arrivals) == sum(b.startswith("billing/") for _, b in pairs)
    assert view.topics[0].words
    assert len(view.topics[0].trend) == len(view.periods)


def test_a_new_model_has_a_view():
    view = new_model().view()
    assert (view.classes, view.periods, view.topics, view.figures.accuracy) == ((), (), (), {})


def test_history_keeps_only_its_latest_periods():
    history, total = History(2), 3 * PERIODS * LAST_WIDTH + 5
    for start in range(0, total, 1500):
        numbers = np.arange(start, min(start + 1500, total))
        classes = (numbers // LAST_WIDTH % 3).astype(np.int32)
        history.add(classes, np.ones((len(numbers), 2), np.float32), 3, float(start))
    arrivals = history.arrivals[history.rows()]
    assert arrivals.sum(axis=1).tolist() == [LAST_WIDTH] * (PERIODS - 1) + [5]
    assert arrivals.argmax(axis=1).tolist() == [period % 3 for period in history.periods()]
    assert history.predicted.sum() == total
