"""Synthetic records for any number of classes, and batches from dense matrices."""

import numpy as np

from streamer.batch import Batch


def generated(n_classes, n_records, seed=0, n_words=40_000, lengths=(30, 6, 4)):
    """Records of words drawn by Zipf's law: for all classes, for the parent, and for the class."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    family_size = max(3, round(n_classes**0.5))
    family_words = fixed.integers(n_words // 200, n_words, (n_classes // family_size + 1, 60))
    own_words = fixed.integers(n_words // 200, n_words, (n_classes, 40))
    classes = rng.integers(n_classes, size=(n_records, 1))
    common, family, own = (
        (size ** rng.random((n_records, length))).astype(int) - 1
        for size, length in zip((n_words, 60, 40), lengths, strict=True)
    )
    drawn = [common, family_words[classes // family_size, family], own_words[classes, own]]
    records = []
    for words, number in zip(np.hstack(drawn), classes[:, 0], strict=True):
        indices, values = (part.tolist() for part in np.unique(words, return_counts=True))
        label = f"family-{number // family_size}/class-{number}"
        records.append({"indices": indices, "values": values, "label": label})
    return records


def unlabelled(records):
    return [{key: value for key, value in row.items() if key != "label"} for row in records]


def batch_of(counts):
    """From a dense matrix. The weights are the counts at unit length."""
    counts = np.asarray(counts, np.float32)
    rows, words = counts.nonzero()
    indptr = rows.searchsorted(np.arange(len(counts) + 1)).astype(np.int32)
    values = counts[rows, words]
    weights = values / np.linalg.norm(counts, axis=1)[rows]
    return Batch(indptr, words.astype(np.int32), values, weights, counts.shape[1])


def dense(batch):
    """The batch's weights."""
    weights = np.zeros((len(batch), batch.n_words))
    weights[np.arange(len(batch)).repeat(np.diff(batch.indptr)), batch.words] = batch.weights
    return weights


def ints(values):
    return np.array(values, np.int32)


def floats(values):
    return np.array(values, np.float32)
