"""What the model says about a batch of records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.arrays import Floats, Ints


@dataclass(frozen=True, slots=True)
class Predictions:
    """One row per record. Nothing here changes later, so any thread may encode it.

    A record's label is `labels[label_ids[row]]`. That index is its class id, except for a class
    renamed later in the same batch: the name it had when predicted is appended to `labels`.
    """

    class_ids: Ints  # -1 where there is no class to give
    label_ids: Ints  # -1 likewise
    labels: tuple[str, ...]  # the same object for as long as the tree stays the same
    confidence: Floats
    ancestors: Floats  # column d: confidence in the label's first d + 1 names; spare columns are 0
    novelty: Floats
    topics: Floats  # (records, topics) proportions

    def __len__(self) -> int:
        return len(self.class_ids)

    def label(self, row: int) -> str | None:
        return self.labels[self.label_ids[row]] if self.label_ids[row] >= 0 else None


def joined(parts: Sequence[Predictions]) -> Predictions:
    """Consecutive predictions as one, each keeping the label that it was made with."""
    if len(parts) == 1:
        return parts[0]
    latest = parts[-1].labels
    former: list[str] = []
    label_ids = np.concatenate([part.label_ids for part in parts])
    ancestors = np.zeros((len(label_ids), max(p.ancestors.shape[1] for p in parts)), np.float32)
    start = 0
    for part in parts:
        rows = slice(start, start + len(part))
        ancestors[rows, : part.ancestors.shape[1]] = part.ancestors
        if part.labels is not latest:
            for index in set(part.label_ids.tolist()) - {-1}:
                if part.labels[index] != latest[index]:
                    label_ids[rows][part.label_ids == index] = len(latest) + len(former)
                    former.append(part.labels[index])
        start = rows.stop
    return Predictions(
        class_ids=np.concatenate([part.class_ids for part in parts]),
        label_ids=label_ids,
        labels=(*latest, *former) if former else latest,
        confidence=np.concatenate([part.confidence for part in parts]),
        ancestors=ancestors,
        novelty=np.concatenate([part.novelty for part in parts]),
        topics=np.concatenate([part.topics for part in parts]),
    )
