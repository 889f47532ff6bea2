"""Saving, loading and pickling an estimator, by way of its plain state."""

import os
from pathlib import Path
from typing import Any, Self

from river import base

from streamer.checkpoint import format
from streamer.disk import attempting, replacing, write_all
from streamer.errors import StreamerError
from streamer.state import State, Stateful


class Saveable(Stateful, base.Estimator):
    """For an estimator whose parameters and `state()` are all there is to it."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replace the file atomically. Unlike a pickle, it runs no code when it is loaded."""
        path = Path(path)
        draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
        frame = format.Frame.of({"estimator": type(self).__name__, **self.__getstate__()})
        with attempting(f"save to {path}"), replacing(path, draft) as file:
            for piece in frame.pieces():
                write_all(file, piece)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file that `save` wrote, or a daemon's state directory, which is left as it is."""
        if Path(path).is_dir():
            from streamer.checkpoint.store import load_model  # the topic models rarely need it

            return cls._from_model(load_model(Path(path)))
        with attempting(f"read {path}"), Path(path).open("rb") as file:
            try:
                saved = format.read(file)
            except format.Damaged as error:
                raise StreamerError(f"cannot load {path}: {error}") from error
        if (kind := saved.get("estimator", "no estimator")) != cls.__name__:
            raise StreamerError(f"{path} holds {kind}, not {cls.__name__}")
        estimator = cls.__new__(cls)
        estimator.__setstate__(saved)
        return estimator

    @classmethod
    def _from_model(cls, model: Any) -> Self:
        """The estimator that a daemon's `Model` holds."""
        raise NotImplementedError

    def __getstate__(self) -> State:
        return {"parameters": self._get_params(), "state": self.state()}

    def __setstate__(self, saved: State) -> None:
        type(self).__init__(self, **saved["parameters"])
        self.restore(saved["state"])
