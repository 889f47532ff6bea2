"""What a person needs to recognise a branch: its words, and some of its records."""

from typing import Any

import numpy as np

from streamer.arrays import Doubles, Ints, Rows
from streamer.discovery.prototypes import Prototypes
from streamer.discovery.sample import Sample
from streamer.kernels import sparse
from streamer.records.vocabulary import Vocabulary

TOP_WORDS = 10
EXAMPLES = 5
EXAMPLE_WORDS = 5  # shown for a record that has no text


def portray(
    rows: Rows, sample: Sample, prototypes: Prototypes, vocabulary: Vocabulary
) -> dict[str, Any]:
    """`top_words` and `examples` of some rows that prototypes own."""
    indptr, entries = sparse.take_rows(sample.indptr, rows)
    words = sample.words[entries]
    owners = np.repeat(sample.owners[rows], np.diff(indptr))
    # What each entry adds to its record's similarity, or nothing if its word is not worth showing.
    pulls = sample.values[entries] * prototypes.coordinates(owners, sample.axes[entries])
    pulls = pulls * (vocabulary.informative[words] & (sample.counts[entries] > 0))
    pulls *= vocabulary.rarity[words]
    examples = []
    for i in _distinct(np.argsort(-sample.likeness[rows], kind="stable"), rows, sample):
        example = {"id": sample.ids[rows[i]], "text": sample.excerpts[rows[i]]}
        if not example["text"]:
            own = slice(indptr[i], indptr[i + 1])
            example["words"] = vocabulary.spell(_strongest(words[own], pulls[own], EXAMPLE_WORDS))
        examples.append(example)
    top_words = vocabulary.spell(_strongest(words, pulls, TOP_WORDS))
    return {"top_words": top_words, "examples": examples}


def _strongest(words: Ints, pulls: Doubles, n: int) -> Ints:
    distinct, places = np.unique(words, return_inverse=True)
    totals = np.bincount(places, pulls)
    order = np.argsort(-totals, kind="stable")[:n]
    return distinct[order[totals[order] > 0]]


def _distinct(order: Rows, rows: Rows, sample: Sample) -> list[int]:
    """Places spread over the more typical half, with no text shown twice."""
    chosen: dict[str, int] = {}
    for i in order[:: max(len(order) // (2 * EXAMPLES), 1)]:
        chosen.setdefault(sample.excerpts[rows[i]] or sample.ids[rows[i]], int(i))
    return list(chosen.values())[:EXAMPLES]
