"""The topic models as river transformers that also take sparse matrices."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
import numpy as np
from river import base

from streamer.arrays import Flags, Floats
from streamer.errors import StreamerError
from streamer.estimators import matrices
from streamer.estimators.saving import Saveable
from streamer.kernels.topics import Result
from streamer.options import ModelOptions, TopicModelName
from streamer.records.records import records_from_features
from streamer.records.vocabulary import Vocabulary
from streamer.state import State
from streamer.topics.model import TopicModel
from streamer.topics.table import Counts

if TYPE_CHECKING:
    from streamer.model.model import Model

DEFAULTS = ModelOptions()

Features = Mapping[Any, Any] | str


class TopicEstimator(Saveable, base.Transformer):
    """The first thing learned decides whether the features are a matrix's columns or words.

    Column 17 and the word "17" are the same feature. Words go through the daemon's vocabulary,
    which is bounded and leaves out stop words; columns are taken as they are.
    """

    NAME: ClassVar[TopicModelName]

    def __init__(
        self, n_topics: int = DEFAULTS.topics, seed: int = DEFAULTS.seed, n_threads: int = 1
    ) -> None:
        self.n_topics = n_topics
        self.seed = seed
        self.n_threads = n_threads
        try:
            chosen = {"topics": n_topics, "seed": seed}
            plain = {k: v.item() if isinstance(v, np.integer) else v for k, v in chosen.items()}
            options = msgspec.convert(plain, ModelOptions)
        except msgspec.ValidationError as error:
            raise ValueError(f"a parameter is not valid: {error}") from None
        if not isinstance(n_threads, int | np.integer) or n_threads < 1:
            raise ValueError(f"n_threads must be a whole number from 1 up, not {n_threads!r}")
        self._model = TopicModel(self.NAME, options.topics, options.seed)
        self._n_columns = 0
        self._vocabulary: Vocabulary | None = None

    def learn_one(self, x: Features) -> None:
        self._learn(*self._read([x], learning=True))

    def transform_one(self, x: Features) -> dict[Any, float]:
        """The proportion of each topic, by its number."""
        return dict(enumerate(self._model.infer(*self._read([x], learning=False))[0].tolist()))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn the rows of a matrix of counts, in one pass. `y` is ignored."""
        bags = matrices.bags_of(X)
        if self._vocabulary is None:
            self._learn(bags, None)
            self._n_columns = max(self._n_columns, bags.n_words)
        else:
            for features in matrices.as_features(bags):
                self._learn(*self._read(features, learning=True))
        self._model.table.flush(self._model.priors)
        return self

    def transform(self, X: Any) -> Floats:
        """Topic proportions, (rows, topics)."""
        bags = matrices.bags_of(X)
        if self._vocabulary is None:
            return self._model.infer(bags)
        batches = (self._read(part, learning=False) for part in matrices.as_features(bags))
        return np.concatenate([self._model.infer(*batch) for batch in batches])

    @property
    def components_(self) -> Floats:
        """Each topic's probability of each feature, (topics, features). Rows sum to 1."""
        table = self._model.table
        if self._vocabulary is None:
            return table.probabilities(slice(self._n_columns), spread=self._n_columns).T
        table.reserve(self._vocabulary.size)
        slots = np.flatnonzero(self._vocabulary.informative).astype(np.int32)
        probabilities = table.probabilities(slots)
        return (probabilities / probabilities.sum(axis=0, dtype=np.float64)).T.astype(np.float32)

    @property
    def features_(self) -> list[str] | list[int]:
        """What the columns of `components_` stand for: words, or the numbers of columns."""
        if self._vocabulary is None:
            return list(range(self._n_columns))
        return self._vocabulary.spell(np.flatnonzero(self._vocabulary.informative))

    def state(self) -> State:
        state = {"model": self._model.state(), "n_columns": self._n_columns}
        if (vocabulary := self._vocabulary) is None:
            return state
        return state | {"vocabulary": vocabulary.state(), "max_words": len(vocabulary.keys)}

    def restore(self, state: State) -> None:
        self._model.restore(state["model"])
        self._n_columns = state["n_columns"]
        self._model.table.reserve(self._n_columns)
        if "vocabulary" in state:
            self._vocabulary = Vocabulary(state["max_words"])
            self._vocabulary.restore(state["vocabulary"])

    @classmethod
    def _from_model(cls, model: "Model") -> Self:
        if (name := model.options.model) != cls.NAME:
            raise StreamerError(f"the daemon's topics are {name.upper()}, not {cls.__name__}")
        estimator = cls(model.options.topics, model.options.seed)
        estimator._model, estimator._vocabulary = model.topics.model, model.vocabulary
        return estimator

    def _learn(self, batch: Counts, mask: Flags | None) -> None:
        self._model.learn(batch, mask, Result.NOTHING, self.n_threads)

    def _read(self, features: list[Features], learning: bool) -> tuple[Counts, Flags | None]:
        if self._n_columns:
            return matrices.from_features(features, self._n_columns), None
        terms = records_from_features(features).terms
        vocabulary = (
            Vocabulary(DEFAULTS.max_words) if self._vocabulary is None else self._vocabulary
        )
        if not learning:
            return vocabulary.lookup(terms), vocabulary.informative
        self._vocabulary = vocabulary
        batch, evicted = vocabulary.learn(terms)
        if len(evicted):
            self._model.forget_words(evicted)
        return batch, vocabulary.informative

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT}


class LDA(TopicEstimator):
    """Online latent Dirichlet allocation.

    >>> model = LDA(n_topics=2)
    >>> for _ in range(20):
    ...     model.learn_one({"refund": 3, "card": 2})
    ...     model.learn_one({"parcel": 2, "late": 3})
    >>> sorted(model.transform_one({"refund": 4}))
    [0, 1]
    """

    NAME = "lda"


class LGDA(TopicEstimator):
    """Online LDA with a generalized Dirichlet prior, under which topics may be correlated."""

    NAME = "lgda"


class LBLA(TopicEstimator):
    """Online LDA with a Beta-Liouville prior, which sets the last topic against all the others."""

    NAME = "lbla"
