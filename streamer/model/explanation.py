"""Which words decided a record, found by leaving each out. It works with any classifier."""

from typing import TYPE_CHECKING

import numpy as np

from streamer.batch import Batch
from streamer.model.view import Evidence, Explanation
from streamer.records.records import Records

if TYPE_CHECKING:
    from streamer.model.model import Model

MOST_TRIALS = 100  # only the words of greatest weight are tried,
MOST_WORDS = 20_000  # and fewer in a long record, since each trial copies it
ALTERNATIVES = 4
TINY = 1e-30


def explain(model: "Model", records: Records) -> list[Explanation]:
    predictions = model.predict(records)
    batch = model.vocabulary.lookup(records.terms)
    explanations = []
    for row, class_id in enumerate(predictions.class_ids.tolist()):
        if class_id < 0:
            explanations.append(Explanation(None, None, 0.0, (), ()))
            continue
        words, alternatives = _evidence(model, batch.take(np.array([row])), class_id)
        confidence = float(predictions.confidence[row])
        explanations.append(
            Explanation(class_id, predictions.label(row), confidence, words, alternatives)
        )
    return explanations


def _evidence(
    model: "Model", record: Batch, class_id: int
) -> tuple[tuple[Evidence, ...], tuple[tuple[str, float], ...]]:
    length = len(record.words)
    n_trials = min(length, MOST_TRIALS, max(8, MOST_WORDS // (length + 1)))
    tried = np.argsort(-record.weights, kind="stable")[:n_trials]
    kept = np.ones((1 + n_trials, length), bool)  # the first row is the whole record
    kept[np.arange(1, 1 + n_trials), tried] = False
    entries = np.nonzero(kept)[1]
    indptr = np.cumsum([0, *kept.sum(axis=1)]).astype(np.int32)
    # The other words keep their weights, so that a change in score is the missing word's alone.
    columns = record.words[entries], record.counts[entries], record.weights[entries]
    chances = model.probabilities(Batch(indptr, *columns, record.n_words))

    own = chances[:, class_id].copy()
    chances[:, class_id] = 0
    log_odds = np.log(own + TINY) - np.log(chances.sum(axis=1) + TINY)
    weights = (log_odds[0] - log_odds[1:]).tolist()
    words = map(Evidence, model.vocabulary.spell(record.words[tried]), weights)
    rivals = np.argsort(-chances[0], kind="stable")[:ALTERNATIVES].tolist()
    return (
        tuple(sorted(words, key=lambda evidence: -evidence.weight)),
        tuple((model.tree.label(i), float(chances[0, i])) for i in rivals if chances[0, i] > 0),
    )
