import copy
import doctest
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from river import checks, feature_extraction, linear_model, preprocessing
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from streamer import LBLA, LDA, LGDA
from streamer.errors import StreamerError
from streamer.estimators import topics
from tests.support.daemon import Job
from tests.support.model import some_tickets
from tests.topics.samples import assert_same_state, block_topics, draw

TICKETS = some_tickets(1200)
TEXTS = [row["text"] for row in TICKETS]
COUNTS = draw(block_topics(), 600)
N_COLUMNS = COUNTS.shape[1]

every_estimator = pytest.mark.parametrize("estimator", [LDA, LGDA, LBLA])


def from_texts(estimator):
    model = estimator(n_topics=16)
    for text in TEXTS[:500]:
        model.learn_one(text)
    return model


def from_matrix(estimator):
    return estimator(n_topics=16).partial_fit(COUNTS)


@every_estimator
def test_river_s_checks_all_pass(estimator):
    assert estimator()._unit_test_skips() == set()
    checks.check_estimator(estimator())


def test_the_docstring_runs():
    assert doctest.testmod(topics) == (0, 3)


@every_estimator
def test_a_classifier_learns_from_the_topics_of_a_bag_of_words(estimator):
    pipeline = feature_extraction.BagOfWords() | estimator(n_topics=32)
    pipeline |= preprocessing.StandardScaler() | linear_model.SoftmaxRegression()
    hits = []
    for row in TICKETS:
        hits.append(pipeline.predict_one(row["text"]) == row["kind"])
        pipeline.learn_one(row["text"], row["kind"])
    assert np.mean(hits[-400:]) > 0.6


@every_estimator
def test_count_vectorizer_s_output(estimator):
    vectorizer = CountVectorizer(stop_words="english")
    counts, model = vectorizer.fit_transform(TEXTS), estimator(n_topics=20)
    assert model.partial_fit(counts) is model
    assert model.components_.shape == (20, counts.shape[1])
    assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-4)
    proportions = model.transform(vectorizer.transform(["refund refund refund", ""]))
    assert proportions.shape == (2, 20)
    assert_allclose(proportions.sum(axis=1), 1, rtol=1e-5)
    favourites = np.argsort(-model.components_[proportions[0].argmax()])[:10]
    assert "refund" in vectorizer.get_feature_names_out()[favourites]


def with_repeated_unsorted_columns(dense):
    rows = sparse.csr_array(dense[:, ::-1] / 2)
    columns = np.repeat(dense.shape[1] - 1 - rows.indices, 2).astype(np.int64)
    return sparse.csr_array((np.repeat(rows.data, 2), columns, 2 * rows.indptr), dense.shape)


@pytest.mark.parametrize(
    "form",
    [
        *(sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array),
        *(np.asfortranarray, np.ndarray.tolist, with_repeated_unsorted_columns),
        lambda dense: sparse.csr_array(dense, dtype=np.uint8),
        lambda dense: dense.astype(np.float16),
    ],
)
def test_every_form_of_matrix_gives_the_same(form):
    matrix, model = form(COUNTS[:60]), from_matrix(LDA)
    assert_allclose(model.transform(matrix), model.transform(COUNTS[:60]), atol=1e-4)
    learned, expected = (
        LDA(4).partial_fit(X).transform(COUNTS[:60]) for X in (matrix, COUNTS[:60])
    )
    assert_allclose(learned, expected, atol=1e-3)
    by_words = from_texts(LDA).partial_fit(COUNTS)
    assert_allclose(by_words.transform(matrix), by_words.transform(COUNTS[:60]), atol=1e-4)


def test_matrices_of_any_height_and_a_growing_width():
    model = LDA(8).partial_fit(COUNTS[:0])
    assert model.transform(COUNTS[:0]).shape == (0, 8)
    assert_allclose(model.transform(COUNTS[:1]), 1 / 8, rtol=1e-5)
    for row in COUNTS[:100]:
        before = model.components_
        assert not np.array_equal(model.partial_fit([row]).components_, before)
    model.partial_fit(sparse.csr_array((3, 500)))
    assert model.components_.shape == (8, 500) and model.features_ == list(range(500))
    assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-4)


def test_a_read_only_matrix_is_accepted():
    matrix = sparse.csr_array(COUNTS)
    for part in (matrix.data, matrix.indices, matrix.indptr):
        part.flags.writeable = False
    assert_same_state(LDA(16).partial_fit(matrix), from_matrix(LDA))


def ending_with(count):
    return np.vstack([COUNTS, np.full(N_COLUMNS, count)])


def with_a_stray_column(column):
    matrix = sparse.csr_array(COUNTS)
    matrix.indices = matrix.indices.astype(np.int64)
    matrix.indices[-1] = column
    return matrix


@pytest.mark.parametrize(
    ("cause", "matrix"),
    [
        *(("counts must lie between", ending_with(bad)) for bad in (-1, np.nan, np.inf, 1e300)),
        ("matrix of counts", COUNTS[0]),
        ("matrix of counts", COUNTS.astype(complex)),
        ("matrix of counts", ["a text", "another"]),
        ("matrix of counts", [{"a": 1}]),
        ("matrix of counts", (3, 4)),
        ("matrix of counts", None),
        ("the limit is", sparse.csr_array((1, 2**24 + 1))),
        *(("word", with_a_stray_column(column)) for column in (-1, N_COLUMNS)),
    ],
)
def test_a_bad_matrix_is_refused_and_teaches_nothing(cause, matrix):
    model = LDA(16)
    for call in (model.partial_fit, model.transform):
        with pytest.raises(ValueError, match=cause):
            call(matrix)
    assert_same_state(model, LDA(16))


@pytest.mark.parametrize(
    "parameters", [{"n_topics": 1}, {"n_topics": 2.5}, {"seed": -1}, {"n_threads": 0}]
)
def test_a_bad_parameter_is_refused_by_name(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters)).removeprefix("n_")):
        LDA(**parameters)


def test_a_column_and_its_number_are_one_feature():
    record = {3: 2, "17": 1}
    row = np.zeros((1, N_COLUMNS))
    row[0, [3, 17]] = 2, 1
    by_words = LDA(16)
    by_words.learn_one(record)
    for model in (from_matrix(LDA), by_words.partial_fit(COUNTS)):
        assert_allclose(list(model.transform_one(record).values()), model.transform(row)[0], 1e-4)
    with pytest.raises(ValueError, match="columns 0 to 119"):
        from_matrix(LDA).learn_one({"refund": 1})


def test_components_of_words_are_named_by_features():
    model = from_texts(LDA)
    assert "refund" in model.features_ and "the" not in model.features_
    assert model.components_.shape == (16, len(model.features_))
    assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-4)
    proportions = model.transform_one({"refund": 5})
    weights = model.components_[max(proportions, key=proportions.get)]
    assert "refund" in [model.features_[column] for column in np.argsort(-weights)[:10]]


@pytest.mark.parametrize("make", [from_texts, from_matrix])
def test_transforming_changes_nothing(make):
    model = make(LDA)
    model.transform_one({"5": 1})
    model.transform(np.ones((2, 1000)))
    assert_same_state(model, make(LDA))


@every_estimator
def test_two_threads_learn_the_same(estimator):
    assert_same_state(estimator(16, n_threads=2).partial_fit(COUNTS), from_matrix(estimator))


@every_estimator
@pytest.mark.parametrize("make", [from_texts, from_matrix])
def test_saved_and_copied_models_continue_identically(estimator, make, tmp_path):
    model = make(estimator)
    model.learn_one({"3": 2})
    model.save(tmp_path / "topics")
    pickled = pickle.loads(pickle.dumps(model))
    copies = [estimator.load(tmp_path / "topics"), pickled, copy.deepcopy(model)]
    for each in (model, *copies):
        each.learn_one({"7": 1})
        each.partial_fit(COUNTS)
    for each in copies:
        assert each.features_ == model.features_
        assert_array_equal(each.components_, model.components_)
        assert_same_state(each, model)


def test_a_file_of_another_kind_is_refused(tmp_path):
    LGDA().save(tmp_path / "topics")
    with pytest.raises(StreamerError, match="holds LGDA, not LDA"):
        LDA.load(tmp_path / "topics")


def test_a_daemon_s_state_opens_and_goes_on_learning(tmp_path):
    job = Job(tmp_path, TICKETS, topics=16, model="lbla")
    job.run()
    model = LBLA.load(job.state)
    assert model.components_.shape == (16, len(model.features_)) and "refund" in model.features_
    assert max(model.transform_one({"refund": 9}).values()) > 0.5
    model.learn_one("zebras")
    model.save(tmp_path / "topics")
    assert "zebras" in LBLA.load(tmp_path / "topics").features_
    assert "zebras" not in LBLA.load(job.state).features_
    with pytest.raises(StreamerError, match="topics are LBLA, not LDA"):
        LDA.load(job.state)
