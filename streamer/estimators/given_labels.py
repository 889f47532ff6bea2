"""Labels of any hashable type, and the paths that stand for them in the tree."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamer.classes.tree import Tree, fold
from streamer.records.labels import as_text, clean_label
from streamer.state import State, Stateful

LONGEST_NAME = 200
PLAIN_TYPES = (str, int, float, bool, bytes, type(None))


class GivenLabels(Stateful):
    """A string is a path, as in the daemon. Any other value is a class of its own at the top."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.paths: dict[Hashable, str] = {}
        self._given: dict[str, Hashable] = {}  # by folded path: the first label to name it
        self._all: tuple[tuple[str, ...], list[Any]] = (), []

    def add(self, label: Hashable) -> str:
        """Create the class of a label that is not yet in `paths`."""
        stem = (clean_label(str(label)) if isinstance(label, str) else None) or _name(label)
        path, number = stem, 1
        while self._belongs_to_another(path, label):
            number += 1
            path = f"{stem} ({number})"
        self.tree.ensure(path)
        self._keep(label, path)
        return path

    def of(self, path: str) -> Any:
        """The label as it was given; for a branch or a renamed class, the path itself."""
        return self._given.get(fold(path), path)

    def of_all(self, paths: tuple[str, ...]) -> list[Any]:
        """Quick when it is asked about the same paths again."""
        if self._all[0] is not paths:
            self._all = paths, list(map(self.of, paths))
        return self._all[1]

    def unsaveable(self) -> list[Hashable]:
        return [label for label in self.paths if not _is_plain(label)]

    def state(self) -> State:
        return {"labels": list(self.paths), "paths": list(self.paths.values())}

    def restore(self, state: State) -> None:
        for label, path in zip(state["labels"], state["paths"], strict=True):
            self._keep(_hashable(label), path)

    def _keep(self, label: Hashable, path: str) -> None:
        label = str(label) if type(label) is np.str_ else label
        self.paths[label] = path
        self._all = (), []
        self._given.setdefault(fold(path), label)

    def _belongs_to_another(self, path: str, label: Hashable) -> bool:
        if fold(path) not in self._given:
            return False
        return not (isinstance(label, str) and isinstance(self.of(path), str))


def _name(label: Hashable) -> str:
    text = as_text(label) if isinstance(label, int | float) else str(label)
    return clean_label(text.replace("/", "|")[:LONGEST_NAME]) or "blank"


def _is_plain(label: Any) -> bool:
    if type(label) is tuple:
        return all(map(_is_plain, label))
    return type(label) in PLAIN_TYPES or isinstance(label, np.integer | np.floating | np.bool_)


def _hashable(stored: Any) -> Hashable:
    return tuple(map(_hashable, stored)) if isinstance(stored, list) else stored
