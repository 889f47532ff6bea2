"""Sends a test stream through a new model, in the daemon's batches."""

from dataclasses import dataclass

from streamer.evaluation.dataset import Dataset
from streamer.evaluation.scenarios import Stream
from streamer.model.events import Event
from streamer.model.model import Model
from streamer.options import ModelOptions
from streamer.transport.lines import BATCH_RECORDS


@dataclass(frozen=True)
class Replay:
    """By position in the stream."""

    truths: list[str]
    said: list[str]  # "" for no class; a branch keeps the label that its alert gave it
    groups: list[int]  # the predicted class, after every merge
    confidence: list[float]
    alerts: list[Event]


def replay(data: Dataset, stream: Stream, options: ModelOptions) -> Replay:
    model = Model(options)
    class_ids: list[int] = []
    said: list[str] = []
    confidence: list[float] = []
    alerts = []
    for first in range(0, len(stream.numbers), BATCH_RECORDS):
        part = slice(first, first + BATCH_RECORDS)
        outcome = model.process(data.batch(stream.numbers[part], stream.labelled[part], first))
        labels = (*outcome.predictions.labels, "")
        said += [labels[i] for i in outcome.predictions.label_ids.tolist()]
        class_ids += outcome.predictions.class_ids.tolist()
        confidence += outcome.predictions.confidence.tolist()
        alerts += [event for event in outcome.events if event["type"] == "class_discovered"]
    announced = {alert["class_id"]: alert["label"] for alert in alerts}
    return Replay(
        truths=[data.labels[number] for number in stream.numbers],
        said=list(map(announced.get, class_ids, said)),
        groups=model.ledger.layout.survivors[class_ids].tolist(),
        confidence=confidence,
        alerts=alerts,
    )
