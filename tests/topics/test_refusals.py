"""The kernels check no index, so whatever does not fit must be refused before they start."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamer.estimators.matrices import bags_of
from streamer.kernels import topics as kernel
from streamer.kernels.topics import Result
from streamer.topics.model import TopicModel
from streamer.topics.priors import Priors
from streamer.topics.table import Bags
from tests.topics.samples import assert_same_state, block_topics, draw, trained

N_TOPICS, N_WORDS = 5, 32
MODEL = trained("lgda", draw(block_topics(2, N_WORDS // 2), 100), N_TOPICS)
LARGEST = 2**31 - 1


def ints(*values):
    return np.array(values, np.int32)


def bags(indptr=(0, 1, 3), words=(4, 0, 31), counts=(1, 2, 3)):
    return Bags(ints(*indptr), ints(*words), np.array(counts, np.float32), N_WORDS)


def assert_refused(cause, batch, priors=None, **options):
    model = copy.deepcopy(MODEL)
    for call in (model.table.infer, model.table.learn):
        with pytest.raises(ValueError, match=cause):
            call(batch, priors or model.priors, Result.PROPORTIONS, **options)
    assert_same_state(model, MODEL)


@pytest.mark.parametrize(
    ("cause", "batch"),
    [
        ("row pointers", bags(indptr=())),
        ("row pointers", bags(indptr=(1, 1, 3))),
        ("row pointers", bags(indptr=(0, 1, 4))),
        ("row pointers", bags(indptr=(0, 4, 3))),
        ("row pointers", bags(indptr=(0, -1, 3))),
        ("word", bags(words=(4, -1, 31))),
        ("word", bags(words=(4, 0, N_WORDS))),
        ("3 words but 2 values", bags(counts=(1, 2))),
        ("counts must lie between", bags(counts=(1, -2, 3))),
        ("counts must lie between", bags(counts=(1, np.nan, 3))),
        ("counts must lie between", bags(counts=(1, np.inf, 3))),
        ("dtype", bags()._replace(words=np.array([4, 0, 31], np.int64))),
        ("contiguous", bags()._replace(counts=np.ones(6, np.float32)[::2])),
    ],
)
def test_a_bad_batch(cause, batch):
    assert_refused(cause, batch)


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("2 records but 1 choices", {"which": ints(0)}),
        ("prior 1 is not", {"which": ints(0, 1)}),
        ("prior -1 is not", {"which": ints(-1, 0)}),
        ("a row for each record", {"tilt": np.ones((1, N_TOPICS), np.float32)}),
        ("a row for each record", {"tilt": np.ones((2, N_TOPICS + 1), np.float32)}),
        ("tilts must lie between", {"tilt": np.zeros((2, N_TOPICS), np.float32)}),
        ("word", {"mask": np.ones(N_WORDS - 1, np.bool_)}),
        ("number of topics", {"priors": Priors("lgda", N_TOPICS + 1, 0.1)}),
    ],
)
def test_bad_options(cause, options):
    assert_refused(cause, bags(), **options)


def test_priors_of_the_wrong_shape():
    priors = Priors("lgda", N_TOPICS, 0.1)
    with pytest.raises(ValueError, match="counts of 4 topics"):
        priors.learn(np.ones((1, 4), np.float32), ints(0))
    with pytest.raises(ValueError, match="prior 1 is not"):
        priors.learn(np.ones((1, N_TOPICS), np.float32), ints(1))
    with pytest.raises(ValueError, match="3 values"):
        kernel.statistics(priors.kind, N_TOPICS, np.ones(3))
    with pytest.raises(ValueError, match="two topics or more"):
        Priors("lda", 1, 0.1)
    priors.parameters = priors.parameters[:, :-1].copy()
    assert_refused("should have the shape", bags(), priors)


def test_a_stored_pool_is_checked():
    state = copy.deepcopy(MODEL.state())
    state["table"]["pool"]["words"][0] = -1
    with pytest.raises(ValueError, match="word"):
        TopicModel("lgda", N_TOPICS, 0).restore(state)


@st.composite
def nearly_right_batches(draw):
    lengths = draw(st.lists(st.integers(0, 4), max_size=5))
    size = {"min_size": sum(lengths), "max_size": sum(lengths)}
    indptr = np.cumsum([0, *lengths]).tolist()
    words = draw(st.lists(st.integers(0, N_WORDS - 1), **size))
    counts = draw(st.lists(st.floats(0, 2.0**127, width=32), **size))
    indices = st.integers(-2, N_WORDS + 2) | st.sampled_from([-LARGEST - 1, LARGEST])
    for part, strays in ((indptr, indices), (words, indices), (counts, st.floats(width=32))):
        if part and draw(st.integers(0, 3)) == 0:
            part[draw(st.integers(0, len(part) - 1))] = draw(strays)
    return bags(indptr, words, counts)


@settings(max_examples=300)
@given(nearly_right_batches(), st.integers(1, 2))
def test_any_batch_is_either_refused_or_learned_soundly(batch, n_threads):
    indptr, words, counts = batch.indptr.tolist(), batch.words, batch.counts
    spans = indptr[0] == 0 and indptr[-1] == len(words) and indptr == sorted(indptr)
    if (
        not spans
        or not ((words >= 0) & (words < N_WORDS) & (counts >= 0) & (counts < np.inf)).all()
    ):
        assert_refused("row pointers|word|counts", batch)
        return
    model = copy.deepcopy(MODEL)
    model.table.learn(batch, model.priors, n_threads=n_threads, flush=True)
    topics = model.table.probabilities(slice(N_WORDS))
    np.testing.assert_allclose(topics.sum(axis=0), 1, rtol=1e-4)
    assert topics.min() > 0
    assert np.isfinite(model.infer(bags_of(np.ones((1, N_WORDS))))).all()
