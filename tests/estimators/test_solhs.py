import doctest
import enum
import pickle

import numpy as np
import pytest
from river import checks, evaluate, feature_extraction, metrics

from streamer import SOLHS
from streamer.classes.commands import Rename
from streamer.errors import StreamerError
from streamer.estimators import solhs
from tests.support.daemon import Job
from tests.support.model import some_tickets


class Colour(enum.Enum):
    RED = 1


def trained(count=400):
    model = SOLHS(n_topics=16)
    for row in some_tickets(count):
        model.learn_one(row["text"], row["kind"])
    return model


def test_river_s_checks_all_pass():
    assert SOLHS()._unit_test_skips() == set()
    checks.check_estimator(SOLHS())


def test_the_docstring_runs():
    assert doctest.testmod(solhs) == (0, 4)


def test_progressive_validation_after_bag_of_words():
    stream = [(row["text"], row["kind"]) for row in some_tickets(1000)]
    pipeline = feature_extraction.BagOfWords() | SOLHS()
    assert evaluate.progressive_val_score(stream, pipeline, metrics.Accuracy()).get() > 0.85


def test_labels_come_back_as_given():
    labels = [1, "1", 2.5, False, "false", ("a", "b/c"), Colour.RED, np.int64(7), " Odd / Path", ""]
    model = SOLHS()
    for _ in range(5):
        for number, label in enumerate(labels):
            model.learn_one({f"w{number}": 3}, label)
    model = pickle.loads(pickle.dumps(model))
    said = [model.predict_one({f"w{number}": 3}) for number in range(len(labels))]
    assert [(label, type(label)) for label in said] == [(label, type(label)) for label in labels]
    assert set(model.predict_proba_one({})) == set(labels)


def test_a_new_model_predicts_nothing():
    assert (SOLHS().predict_one("hello"), SOLHS().predict_proba_one("hello")) == (None, {})


@pytest.mark.parametrize("features", [{"a": -1}, {"a": float("nan")}, {"a": "many"}, [1, 2]])
def test_a_bad_record_is_refused_at_its_call_and_loses_no_other(features):
    model = trained()
    model.learn_one("waiting for its step")
    with pytest.raises(ValueError, match="count"):
        model.learn_one(features, "brand/new")
    model.flush()
    assert model.view().figures.records == 401
    assert "brand" not in [row.label for row in model.view().classes]


def test_a_bad_parameter_is_named():
    with pytest.raises(ValueError, match="classifier"):
        SOLHS(classifier="svm")


def test_parameters_from_a_numpy_grid(tmp_path):
    SOLHS(n_topics=np.int64(8), false_alerts_per_million=np.float32(2)).save(tmp_path / "model")
    assert SOLHS.load(tmp_path / "model").n_topics == 8


def test_one_label_can_be_declared_without_a_list():
    model = SOLHS()
    model.declare("billing/refund")
    assert model.predict_one("hello") == "billing/refund"


@pytest.mark.parametrize("record", [b'{"a": 1}', None, "a\ud800", {"a\ud800": 1}])
def test_learning_and_predicting_refuse_the_same_records(record):
    for method in (SOLHS().learn_one, SOLHS().predict_one, SOLHS().predict_proba_one):
        with pytest.raises(ValueError, match="text"):
            method(record)


def test_a_saved_model_continues_identically(tmp_path):
    model = trained(403)
    model.learn_one({"odd": 1}, (1, ("x", None)))
    model.learn_one({"other": 1}, np.str_("from-an-array"))
    model.learn_one({"waiting": 1}, float("nan"))
    assert "nan" not in [row.label for row in model.view().classes]
    model.save(tmp_path / "model")
    loaded = SOLHS.load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    for row in some_tickets(100, seed=1):
        assert loaded.predict_proba_one(row["text"]) == model.predict_proba_one(row["text"])
        for each in (model, loaded):
            each.learn_one(row["text"], row["kind"])


def test_faults_in_saving_and_loading_are_put_plainly(tmp_path):
    model = SOLHS()
    model.save(tmp_path / "model")
    model.learn_one("red", Colour.RED)
    with pytest.raises(StreamerError, match=r"type Colour .* use pickle"):
        model.save(tmp_path / "model")
    assert SOLHS.load(tmp_path / "model").predict_one("red") is None
    (tmp_path / "other").write_text("not a model, but long enough to be read")
    for name, cause in [("other", "does not begin"), ("absent", "No such file"), ("", "no check")]:
        with pytest.raises(StreamerError, match=cause):
            SOLHS.load(tmp_path / name)


def test_a_daemon_s_state_opens_and_goes_on_learning(tmp_path):
    Job(tmp_path, some_tickets(500), topics=16).run()
    model = SOLHS.load(tmp_path / "state")
    assert (model.n_topics, model.view().figures.records) == (16, 500)
    rows = some_tickets(100, seed=1)
    assert sum(model.predict_one(row["text"]) == row["kind"] for row in rows) > 85
    model.learn_one("hello", 7)
    assert 7 in pickle.loads(pickle.dumps(model)).predict_proba_one("hello")


def test_curation_and_its_events():
    model = trained()
    text = "I want a refund"
    explanation = model.explain_one(text)
    model.curate(Rename(explanation.class_id, "money-back"))
    assert model.predict_one(text) == "billing/money-back"
    assert [event["type"] for event in model.take_events()] == ["class_renamed"]
    assert model.take_events() == []
