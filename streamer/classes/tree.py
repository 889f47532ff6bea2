"""The tree of classes: ids, names and places. It holds no evidence."""

import unicodedata
from typing import Literal

import msgspec
import numpy as np

from streamer.arrays import Ints
from streamer.errors import StreamerError
from streamer.state import State, Stateful

ROOT = 0

Status = Literal[
    "known",  # labelled, declared, or a branch that has been given a name
    "new",  # discovered, and awaiting review
    "unnamed",  # grouped from the first stretch of a stream without labels
    "retired",  # a branch that fell silent; it may wake
    "dismissed",  # a branch that is not worth a class; its records go where they would have gone
    "merged",  # lives on as part of another class
]


class TreeError(StreamerError):
    """A change that the tree cannot take."""


class Node(msgspec.Struct):
    name: str
    parent: int
    status: Status = "known"
    discovered: bool = False
    merged_into: int | None = None


def fold(name: str) -> str:
    """The form in which names are compared."""
    return unicodedata.normalize("NFC", name.strip().casefold())


class Tree(Stateful):
    """A class's id is its place in `nodes`. Nodes are never removed, so no id is used twice."""

    def __init__(self, max_classes: int) -> None:
        self.max_classes = max_classes
        self.nodes = [Node("", -1)]
        self.version = 0  # rises with every change
        self._index()

    def __len__(self) -> int:
        return len(self.nodes)

    def label(self, class_id: int) -> str:
        """The class's path, such as "billing/refund"; "" for the root."""
        node = self.nodes[class_id]
        if node.parent <= ROOT:
            return node.name
        return f"{self.label(node.parent)}/{node.name}"

    def survivor(self, class_id: int) -> int:
        """The class itself, or the one that it was merged into."""
        while (target := self.nodes[class_id].merged_into) is not None:
            class_id = target
        return class_id

    def parents(self) -> Ints:
        """Each class's parent, -1 for the root. After a move, a parent's id may be the higher."""
        return np.array([node.parent for node in self.nodes], np.int32)

    def find(self, label: str) -> int | None:
        class_id = ROOT
        for name in label.split("/"):
            child = self._children.get((class_id, fold(name)))
            if child is None:
                return None
            class_id = self.survivor(child)
        return class_id

    def ensure(self, label: str) -> int:
        """The class that a label names, created with its ancestors if need be."""
        class_id = ROOT
        for name in label.split("/"):
            child = self._children.get((class_id, fold(name)))
            class_id = self._add(Node(name, class_id)) if child is None else self.survivor(child)
        return class_id

    def add_branch(self, parent: int, status: Status = "new") -> int:
        stem = "new" if status == "new" else "group"
        number = 1 + sum(node.discovered for node in self.nodes)
        while (parent, f"{stem}-{number}") in self._children:
            number += 1
        return self._add(Node(f"{stem}-{number}", parent, status, discovered=True))

    def set_status(self, class_id: int, status: Status) -> None:
        self.nodes[class_id].status = status
        self.version += 1

    def move(self, class_id: int, parent: int, name: str) -> None:
        """Give a class a new place, a new name or both."""
        self.nodes[class_id].parent, self.nodes[class_id].name = parent, name
        self.version += 1
        self._index()

    def merge(self, class_id: int, into: int) -> None:
        self.nodes[class_id].merged_into = into
        self.set_status(class_id, "merged")

    def name_after(self, branch: int, labelled: int) -> None:
        """A branch has proved to be a freshly labelled class: it takes over its name and place."""
        self.merge(labelled, branch)
        self.move(branch, self.nodes[labelled].parent, self.nodes[labelled].name)
        self.set_status(branch, "known")

    def state(self) -> State:
        return {"nodes": msgspec.to_builtins(self.nodes), "version": self.version}

    def restore(self, state: State) -> None:
        self.nodes = msgspec.convert(state["nodes"], list[Node])
        self.version = state["version"]
        self._index()

    def _add(self, node: Node) -> int:
        if len(self.nodes) > self.max_classes:
            raise TreeError(
                f"the tree is full at {self.max_classes} classes: is the label really a unique id? "
                "If not, raise max_classes"
            )
        self.nodes.append(node)
        self._children[node.parent, fold(node.name)] = len(self.nodes) - 1
        self.version += 1
        return len(self.nodes) - 1

    def _index(self) -> None:
        self._children = {(node.parent, fold(node.name)): i for i, node in enumerate(self.nodes)}
