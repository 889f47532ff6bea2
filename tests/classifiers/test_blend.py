"""What is particular to the default classifier, and its calibration."""

import numpy as np
import pytest
from scipy.special import softmax

from streamer.checkpoint.format import encode
from streamer.classes.tree import Tree
from streamer.classifiers import blend, calibration, evidence, exemplars
from streamer.classifiers.calibration import Calibrated
from streamer.classifiers.classifier import MANY_CLASSES, SHORTLIST
from streamer.classifiers.mixer import Mixer
from streamer.evaluation.scoring import calibration_bins, calibration_error
from tests.classifiers.samples import batch_of, floats, generated, ints, unlabelled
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


def hits(predictions, rows):
    return np.equal(labels_of(predictions), [row["label"] for row in rows])


def error(confidence, right):
    return calibration_error(calibration_bins(confidence, right))


def draw(rng, scores):
    return ints((scores + rng.gumbel(size=scores.shape)).argmax(axis=1))


def test_the_mixer_finds_the_true_weights_and_none_for_a_harmful_part():
    rng, mixer = np.random.default_rng(0), Mixer(np.ones(3))
    used, allowed = np.ones(3, bool), np.ones(6, bool)
    for _ in range(200):
        parts = floats(rng.normal(size=(3, 32, 6)))
        answers = draw(rng, 2 * parts[0] + 0.5 * parts[1] - 0.1 * parts[2])
        mixer.learn(parts, used, mixer.chances(parts, used, allowed), answers)
    np.testing.assert_allclose(mixer.weights, [2, 0.5, 0], atol=0.12)
    assert mixer.weights.min() >= 0


class Given:
    """A classifier that says what it is told to."""

    tempered = False

    def __init__(self, n_classes):
        self.tree = Tree(n_classes)
        for number in range(n_classes):
            self.tree.ensure(str(number))

    def score(self, batch):
        return floats(np.pad(self.scores, ((0, 0), (1, 0))))

    def learn(self, batch, labels):
        pass


@pytest.mark.parametrize("boldness", [0.1, 1, 20])
def test_calibration_undoes_timid_and_overbold_scores(boldness):
    rng, given, batch = np.random.default_rng(0), Given(8), batch_of(np.ones((32, 5)))
    calibrated = Calibrated(given)
    for _ in range(150):
        truth = 2 * rng.normal(size=(32, 8))
        given.scores = boldness * truth
        calibrated.learn(batch, 1 + draw(rng, truth))
    found = calibrated.probabilities(batch)[:, 1:]
    assert np.abs(found - softmax(truth, axis=1)).max(axis=1).mean() < 0.03
    np.testing.assert_array_equal(found.argmax(axis=1), truth.argmax(axis=1))


def test_one_surprising_label_changes_the_very_next_prediction():
    model = new_model()
    feed(model, some_tickets(1000))
    for label in ("animals/quokka", "animals/wombat"):
        text = f"{label} " * 3
        feed(model, [{"text": text, "label": label}])
        assert predicted(model, text) == [label]


def test_a_short_half_life_follows_a_change_of_meaning_sooner():
    rows = generated(6, 3000, n_words=2000)
    first, second = sorted({row["label"] for row in rows})[:2]
    for row in rows[2400:]:
        row["label"] = {first: second, second: first}.get(row["label"], row["label"])
    short, long = (
        hits(feed(new_model(half_life=half_life), rows).predictions, rows)[2600:].mean()
        for half_life in (200, 100_000)
    )
    assert short > 0.9
    assert short > long + 0.03


def crossed(n_records, seed=0):
    """Dense records whose two classes have the same mean, so that no linear score parts them."""
    rng = np.random.default_rng(seed)
    pairs = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]]).repeat(8, axis=1)
    return [
        {"counts": rng.poisson(0.5 + 2 * pairs[kind]).tolist(), "label": "ab"[kind // 2]}
        for kind in rng.integers(4, size=n_records)
    ]


def test_exemplars_part_dense_records_stay_bounded_and_survive_a_restore(monkeypatch):
    monkeypatch.setattr(exemplars, "CAPACITY", 300)
    model, rows = new_model(half_life=1000), crossed(400, seed=1)
    feed(model, crossed(400))
    copy = restored(model)
    predictions = feed(model, rows).predictions
    assert_same_predictions(predictions, feed(copy, rows).predictions)
    assert hits(predictions, rows).mean() > 0.95
    assert len(model.classifier.classifier.exemplars) == 300


def test_exemplars_that_do_not_help_are_dropped():
    model, rng = new_model(), np.random.default_rng(0)
    rates = rng.uniform(0, 5, (3, 32))
    rows = [
        {"counts": rng.poisson(rates[i % 3]).tolist(), "label": f"c{i % 3}"} for i in range(2200)
    ]
    feed(model, rows[:100])
    assert len(model.classifier.classifier.exemplars) == 100
    feed(model, rows[100:])
    assert len(model.classifier.classifier.exemplars) == 0


def test_pruning_a_large_tree_keeps_accuracy_calibration_and_restores(monkeypatch):
    monkeypatch.setattr(evidence, "COMMON_CELLS", 128)
    rows = generated(MANY_CLASSES + 100, 9000, lengths=(30, 4, 3))
    lessons, more, unseen = rows[:7000], rows[7000:7500], rows[7500:]
    model = new_model(max_words=2**16)
    feed(model, lessons)
    copy = restored(model)
    assert_same_predictions(feed(model, more).predictions, feed(copy, more).predictions)
    assert encode(model.classifier.state()) == encode(copy.classifier.state())

    records = decoded(unlabelled(unseen))
    pruned = model.predict(records)
    chances = model.probabilities(model.vocabulary.lookup(records.terms))
    assert set(np.count_nonzero(chances, axis=1)) == {SHORTLIST}
    assert error(pruned.confidence, hits(pruned, unseen)) < 0.05
    for module in (blend, calibration):
        monkeypatch.setattr(module, "MANY_CLASSES", 10**6)
    assert hits(pruned, unseen).mean() > hits(model.predict(records), unseen).mean() - 0.01 > 0.6


@pytest.mark.parametrize("classifier", ["blend", "hierarchy"])
def test_a_large_declared_tree_learns_from_its_first_label(classifier):
    model = new_model(classifier=classifier)
    model.declare(f"{number // 40}/{number}" for number in range(MANY_CLASSES))
    rows = [{"text": "red apple", "label": "3/125"}, {"text": "blue sky", "label": "9"}]
    for _ in range(5):
        feed(model, rows)
        model.declare([f"later/{len(model.tree)}"])
    assert predicted(model, "red apple", "blue sky") == ["3/125", "9"]
