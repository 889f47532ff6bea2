"""Finds a stream's stop words without knowing its language.

Frequency alone cannot: in a support queue "refund" is as common as "with". But the records that
hold "refund" resemble one another, while those that hold "with" look like the stream as a whole.
"""

import numpy as np

from streamer.arrays import Flags, Floats, Ints, Rows
from streamer.batch import Batch
from streamer.state import Stateful

SAMPLE_RECORDS = 1024
SAMPLE_WORDS = 2**18  # ends a sample of long records early
FIRST_LOOK, LONGEST_WAIT = 50, 100_000  # records; in between, each wait is four times the last

COMMON_SHARE = 0.07  # of the records; a rarer word is no stop word
CONTEXT_WORDS = 512  # records are compared by this many of the commonest words
LEAST_LIKENESS = 2.1  # that spares a word; long records alone come close to 2
DENSE_SHARE = 0.8  # if common words make up more of the stream, it is dense vectors, not language


class RecentRecords(Stateful):
    """Collects the words of the records just before each look at the stream."""

    saved = ("lengths", "words", "next_look")

    def __init__(self) -> None:
        self.lengths = np.empty(0, np.int32)
        self.words = np.empty(0, np.int32)
        self.next_look = FIRST_LOOK

    def add(self, batch: Batch, records: int) -> bool:
        """Take in the batch that made `records` in all. True when it is time for a look."""
        if records > self.next_look - SAMPLE_RECORDS:
            lengths = np.concatenate([self.lengths, np.diff(batch.indptr)])[-SAMPLE_RECORDS:]
            self.lengths = lengths[lengths[::-1].cumsum()[::-1] <= SAMPLE_WORDS]
            words = np.concatenate([self.words, batch.words])
            self.words = words[len(words) - self.lengths.sum() :]
        if records < self.next_look:
            return False
        self.next_look = records + min(3 * records, LONGEST_WAIT)
        return True


def stop_words(recent: RecentRecords, frequency: Floats, rarity: Floats, records: float) -> Rows:
    """The slots of common words that say nothing of a record. Pairs must have frequency 0."""
    seen = np.flatnonzero(frequency > 1)
    context = seen[np.argsort(-frequency[seen], kind="stable")[:CONTEXT_WORDS]]
    is_common = frequency > max(3, COMMON_SHARE * records)
    if frequency.sum(where=is_common) >= DENSE_SHARE * frequency.sum():
        return context[:0]
    common = context[is_common[context]]
    held = _holdings(recent.lengths, recent.words, context, len(frequency))
    return common[~_alike(held, rarity[context], len(common))]


def _holdings(lengths: Ints, words: Ints, context: Rows, n_words: int) -> Floats:
    """1 where a record holds a word of the context."""
    columns = np.full(n_words, len(context))
    columns[context] = np.arange(len(context))
    held = np.zeros((len(lengths), len(context) + 1), np.float32)
    held[np.repeat(np.arange(len(lengths)), lengths), columns[words]] = 1
    return held[:, :-1]


def _alike(held: Floats, rarity: Floats, n_common: int) -> Flags:
    """For each of the first words: are its records more alike than any two, the word aside?"""
    vectors = held * rarity
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    squares = vectors**2
    holders, others = held[:, :n_common].T, 1 - np.eye(n_common, held.shape[1], dtype=np.float32)
    # Each is the sum of dot products over ordered pairs of different records.
    within = (((holders @ vectors) ** 2 - holders @ squares) * others).sum(axis=1)
    overall = others @ (vectors.sum(axis=0) ** 2 - squares.sum(axis=0))
    n, k = len(held), holders.sum(axis=1)
    return within * n * (n - 1) > LEAST_LIKENESS * overall * k * (k - 1)
