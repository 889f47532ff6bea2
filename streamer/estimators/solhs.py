"""The daemon's whole model as a river classifier."""

import inspect
import os
from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from itertools import compress
from typing import Any, Self

import msgspec
import numpy as np
from river import base

from streamer.classes.commands import Command
from streamer.errors import StreamerError
from streamer.estimators.given_labels import GivenLabels
from streamer.estimators.saving import Saveable
from streamer.model.events import Event
from streamer.model.model import Model
from streamer.model.view import Explanation, View
from streamer.options import ClassifierName, DetectorName, ModelOptions, PriorName, TopicModelName
from streamer.records.limits import MAX_DISTINCT_WORDS
from streamer.records.records import Records, records_from_features
from streamer.records.terms import content_of
from streamer.state import State

DEFAULTS = ModelOptions()
KEPT_EVENTS = 10_000
SAFE_CHARACTERS = MAX_DISTINCT_WORDS  # a text that is no longer cannot hold too many words

Features = Mapping[Any, Any] | str


class SOLHS(Saveable, base.Classifier):
    """Classifies texts or word counts, and grows a branch when a new class appears.

    The parameters are the daemon's settings of the same names; `n_topics` is its `topics`. Like the
    daemon, it learns in steps that grow with the stream, so its predictions may lag by a few
    records. `flush` catches up.

    >>> model = SOLHS()
    >>> model.learn_one("I was charged twice", "billing/refund")
    >>> model.learn_one("My parcel never arrived", "shipping/lost")
    >>> model.predict_one("Where is my parcel?")
    'shipping/lost'
    """

    _contents: list[str | bytes]  # of the records that wait for their step to fill,
    _paths: list[str | None]  # and their labels

    def __init__(
        self,
        *,
        model: TopicModelName = DEFAULTS.model,
        n_topics: int = DEFAULTS.topics,
        classifier: ClassifierName = DEFAULTS.classifier,
        prior: PriorName = DEFAULTS.prior,
        detector: DetectorName = DEFAULTS.detector,
        false_alerts_per_million: float = DEFAULTS.false_alerts_per_million,
        half_life: int = DEFAULTS.half_life,
        max_words: int = DEFAULTS.max_words,
        max_classes: int = DEFAULTS.max_classes,
        keep_text: bool = DEFAULTS.keep_text,
        seed: int = DEFAULTS.seed,
    ) -> None:
        self.model = model
        self.n_topics = n_topics
        self.classifier = classifier
        self.prior = prior
        self.detector = detector
        self.false_alerts_per_million = false_alerts_per_million
        self.half_life = half_life
        self.max_words = max_words
        self.max_classes = max_classes
        self.keep_text = keep_text
        self.seed = seed
        chosen = self._get_params() | {"topics": n_topics, "late_label_records": 0}
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in chosen.items()}
        try:
            self._begin(Model(msgspec.convert(plain, ModelOptions)))
        except msgspec.ValidationError as error:
            raise ValueError(f"a parameter is not valid: {error}") from None

    def learn_one(self, x: Features, y: Hashable | None = None) -> None:
        """Without a label, the record still teaches the topics and may reveal a new class."""
        content = x if isinstance(x, str) else content_of(x)
        if isinstance(x, str) and not (x.isascii() and len(x) <= SAFE_CHARACTERS):
            records_from_features([x])  # refuse it now, rather than with the rest of its step
        y = None if y != y else y  # NaN, which is how a data frame leaves a label out
        is_new = y is not None and y not in self._labels.paths
        path = self._labels.add(y) if is_new else self._labels.paths.get(y)
        self._contents.append(content)
        self._paths.append(path)
        self._labelled += path is not None
        most_records, most_labels = self._limits
        if is_new or len(self._paths) >= most_records or self._labelled >= most_labels:
            self.flush()

    def flush(self) -> None:
        """Learn now the records that are waiting for their step to fill."""
        first = self._core.ledger.history.records
        records = records_from_features(self._contents, self._paths, first)
        self._contents, self._paths, self._labelled = [], [], 0
        self._events += self._core.process(records).events
        self._limits = self._core.step_limits()

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        """The best leaf's label, or None while there is no class."""
        path = self._core.predict(_record(x)).label(0)
        return None if path is None else self._labels.of(path)

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        """A probability for each class that has had a label, and for the best-fitting branch."""
        core = self._core
        batch = core.vocabulary.lookup(_record(x).terms)
        chances = core.probabilities(batch)[0]
        layout = core.ledger.layout
        listed = chances > 0
        listed[layout.survivors[core.classifier.taught.nonzero()]] = True
        chances = chances[listed] / (chances.sum() or 1)
        labels = compress(self._labels.of_all(layout.labels), listed.tolist())
        return dict(zip(labels, chances.tolist(), strict=True))

    def explain_one(self, x: Features) -> Explanation:
        """Which words decide the prediction for `x`."""
        return self._core.explain(_record(x))[0]

    def take_events(self) -> list[Event]:
        """The events since the last call. A record's id in them is its number in the stream."""
        events = list(self._events)
        self._events.clear()
        return events

    def declare(self, labels: Iterable[str] | str) -> None:
        """Create classes before any record has them."""
        self._core.declare([labels] if isinstance(labels, str) else labels)

    def curate(self, command: Command) -> None:
        """Apply one of the commands in `streamer.classes.commands`."""
        self.flush()
        self._events += self._core.curate(command)

    def view(self) -> View:
        """The classes, topics and rolling accuracy."""
        return self._core.view()

    def save(self, path: str | os.PathLike[str]) -> None:
        if exotic := self._labels.unsaveable():
            kind = type(exotic[0]).__name__
            raise StreamerError(f"a label of type {kind} cannot be saved as plain data: use pickle")
        super().save(path)

    def state(self) -> State:
        return {
            "model": self._core.state(),
            "labels": self._labels.state(),
            "contents": self._contents,
            "paths": self._paths,
            "events": list(self._events),
        }

    def restore(self, state: State) -> None:
        self._core.restore(state["model"])
        self._begin(self._core)
        self._labels.restore(state["labels"])
        self._contents, self._paths = state["contents"], state["paths"]
        self._labelled = sum(path is not None for path in self._paths)
        self._events += state["events"]

    @classmethod
    def _from_model(cls, model: Model) -> Self:
        options = msgspec.structs.asdict(model.options)
        options["n_topics"] = model.options.topics
        estimator = cls(**{name: options[name] for name in inspect.signature(cls).parameters})
        estimator._core.restore(model.state())
        estimator._begin(estimator._core)
        return estimator

    def _begin(self, core: Model) -> None:
        self._core = core
        self._limits = core.step_limits()
        self._labels = GivenLabels(core.tree)
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._contents, self._paths, self._labelled = [], [], 0

    @property
    def _multiclass(self) -> bool:
        return True

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT}


def _record(x: Features) -> Records:
    return records_from_features([x if isinstance(x, str) else content_of(x)])
