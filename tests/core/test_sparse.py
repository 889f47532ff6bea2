import numpy as np
import pytest
import scipy.sparse

from streamer.batch import Batch
from streamer.kernels import sparse


def matrix(rows, columns=40):
    return scipy.sparse.random_array((rows, columns), density=0.1, dtype=np.float32, rng=0).tocsr()


def ints(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize("rows", [0, 1, 50])
@pytest.mark.parametrize("width", [0, 1, 15, 16, 17, 64, 70])
def test_project_is_the_matrix_product(rows, width):
    x, table = matrix(rows), np.random.default_rng(0).normal(size=(40, width)).astype(np.float32)
    product = sparse.project(x.indptr, x.indices, x.data, table)
    np.testing.assert_allclose(product, x @ table, atol=1e-5)


@pytest.mark.parametrize(
    ("indptr", "words", "n_values", "fault"),
    [
        ((), (), 0, "do not span"),
        ((1, 1), (0,), 1, "do not span"),
        ((0, 2), (0,), 1, "do not span"),
        ((0, 2, 1), (0,), 1, "fall"),
        ((0, 1), (0,), 2, "2 values"),
        ((0, 1), (3,), 1, "word 3 is outside"),
        ((0, 1), (-1,), 1, "word -1 is outside"),
    ],
)
def test_malformed_batches_are_refused(indptr, words, n_values, fault):
    values, table = np.ones(n_values, np.float32), np.ones((3, 2), np.float32)
    with pytest.raises(ValueError, match=fault):
        sparse.project(ints(*indptr), ints(*words), values, table)


@pytest.mark.parametrize("rows", [[], [3], [9, 0, 9, 4]])
def test_take_picks_rows(rows):
    x, topics = matrix(10), np.eye(10, dtype=np.float32)
    taken = Batch(x.indptr, x.indices, x.data, 2 * x.data, 40, topics).take(rows)
    found = scipy.sparse.csr_array((taken.counts, taken.words, taken.indptr), (len(taken), 40))
    np.testing.assert_array_equal(found.toarray(), x.toarray()[rows])
    np.testing.assert_array_equal(taken.weights, 2 * taken.counts)
    np.testing.assert_array_equal(taken.topics, topics[rows])


@pytest.mark.parametrize("row", [-1, 10])
def test_take_refuses_a_missing_row(row):
    x = matrix(10)
    with pytest.raises(IndexError):
        Batch(x.indptr, x.indices, x.data, x.data, 40).take([row])
