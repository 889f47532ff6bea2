"""The tree of classes: ids, names and places. It holds no evidence."""

import unicodedata
from collections.abc import Iterable
from itertools import repeat
from typing import Literal

import msgspec
import numpy as np

from streamer.arrays import Ints
from streamer.errors import StreamerError
from streamer.state import State, Stateful

ROOT = 0
FORMER_NAMES = 32  # kept per class, so that labels written before a rename or move still reach it
CACHED_LABELS = 50_000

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


class UnknownClass(TreeError):
    """An id that no class has."""


class Node(msgspec.Struct, omit_defaults=True):
    name: str
    parent: int
    status: Status = "known"
    discovered: bool = False
    declared: bool = False
    merged_into: int | None = None
    former: tuple[tuple[int, str], ...] = ()  # earlier parents and names, the oldest first
    alerted: str | None = None  # when its discovery was announced, ISO 8601


def fold(name: str) -> str:
    """The form in which names are compared."""
    return unicodedata.normalize("NFC", name.strip().casefold())


class Tree(Stateful):
    """A class's id is its place in `nodes`. Nodes are never removed, so no id is used twice.

    A class that is not merged never has a merged parent, nor a sibling of the same name.
    """

    def __init__(self, max_classes: int) -> None:
        self.max_classes = max_classes
        self.nodes = [Node("", -1)]
        self.version = 0  # rises with every change
        self._index()

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def full(self) -> bool:
        return len(self.nodes) > self.max_classes

    def label(self, class_id: int) -> str:
        """The class's path, such as "billing/refund"; "" for the root."""
        return self._labels[class_id]

    def labels(self) -> tuple[str, ...]:
        return tuple(self._labels)

    def survivor(self, class_id: int) -> int:
        """The class itself, or the one that it was merged into."""
        while (target := self.nodes[class_id].merged_into) is not None:
            class_id = target
        return class_id

    def survivors(self) -> Ints:
        return np.array(self._survivors, np.int32)

    def parents(self) -> Ints:
        """Each class's parent, -1 for the root. After a move, a parent's id may be the higher."""
        return np.array([node.parent for node in self.nodes], np.int32)

    def children(self, class_id: int) -> list[int]:
        """Without the merged ones."""
        return [
            i for i, n in enumerate(self.nodes) if n.parent == class_id and n.merged_into is None
        ]

    def within(self, class_id: int, ancestor: int) -> bool:
        """Whether the class is `ancestor` or lies below it."""
        while class_id not in (ancestor, -1):
            class_id = self.nodes[class_id].parent
        return class_id == ancestor

    def holder(self, parent: int, name: str) -> int | None:
        """The child that bears this name now."""
        child = self._children.get((parent, fold(name)))
        if child is None:
            return None
        node = self.nodes[child]
        bears = node.parent == parent and fold(node.name) == fold(name)
        return child if bears and node.merged_into is None else None

    def follow(self, label: str) -> tuple[int, list[str]]:
        """The deepest class on a label's path, and the names below it that do not exist."""
        class_id, names = ROOT, label.split("/")
        for depth, name in enumerate(names):
            child = self._children.get((class_id, fold(name)))
            if child is None:
                return class_id, names[depth:]
            class_id = self._survivors[child]
        return class_id, []

    def find(self, label: str) -> int | None:
        class_id, missing = self.follow(label)
        return None if missing else class_id

    def ensure(self, label: str) -> int:
        """The class that a label names, created with its ancestors if need be."""
        if label in self._found:
            return self._found[label]
        class_id, missing = self.follow(label)
        self._make_room(len(missing))
        for name in missing:
            class_id = self._add(Node(name, class_id))
        if len(self._found) < CACHED_LABELS:
            self._found[label] = class_id
        return class_id

    def recall(self, labels: Iterable[str]) -> list[int]:
        """What `ensure` is known to give for each label, without a call for each; else -1."""
        return list(map(self._found.get, labels, repeat(-1)))

    def declare(self, label: str) -> None:
        node = self.nodes[self.ensure(label)]
        if not node.declared:
            node.declared = True
            self.version += 1

    def add_branch(self, parent: int, status: Status = "new") -> int:
        self._make_room(1)
        parent = self.survivor(parent)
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
        self._place(class_id, self.survivor(parent), name)
        self._changed()

    def merge(self, class_id: int, into: int) -> None:
        """The survivor takes over the class's children, and merges those that share a name."""
        class_id, into = self.survivor(class_id), self.survivor(into)
        if class_id == into:
            return
        if self.within(into, class_id):  # it would become its own ancestor
            self._place(into, self.nodes[class_id].parent, self.nodes[class_id].name)
        self._absorb(class_id, into)
        self._changed()

    def name_after(self, branch: int, labelled: int) -> None:
        """A branch has proved to be a freshly labelled class: it takes over its name and place."""
        if not self.within(labelled, branch):
            self._place(branch, self.nodes[labelled].parent, self.nodes[labelled].name)
            self._absorb(labelled, branch)
        self.nodes[branch].status = "known"
        self._changed()

    def replace(self, nodes: list[Node]) -> None:
        """Take on other nodes for the same ids."""
        self.nodes = nodes
        self._changed()

    def state(self) -> State:
        return {"nodes": msgspec.to_builtins(self.nodes), "version": self.version}

    def restore(self, state: State) -> None:
        self.nodes = msgspec.convert(state["nodes"], list[Node])
        self.version = state["version"]
        self._index()

    def _make_room(self, needed: int) -> None:
        if needed and len(self.nodes) - 1 + needed > self.max_classes:
            raise TreeError(
                f"the tree is full at {self.max_classes} classes: is the label really a unique id? "
                "If not, raise max_classes"
            )

    def _add(self, node: Node) -> int:
        class_id = len(self.nodes)
        self.nodes.append(node)
        self._survivors.append(class_id)
        self._labels.append(_below(self._labels[node.parent], node.name))
        self._children[node.parent, fold(node.name)] = class_id
        self.version += 1
        return class_id

    def _place(self, class_id: int, parent: int, name: str) -> None:
        node = self.nodes[class_id]
        node.former = (*node.former, (node.parent, node.name))[-FORMER_NAMES:]
        node.parent, node.name = parent, name

    def _absorb(self, class_id: int, into: int) -> None:
        self.nodes[class_id].merged_into, self.nodes[class_id].status = into, "merged"
        for child in self.children(class_id):
            name = fold(self.nodes[child].name)
            twins = [i for i in self.children(into) if fold(self.nodes[i].name) == name]
            if twins:
                self._absorb(child, twins[0])
            else:
                self.nodes[child].parent = into

    def _changed(self) -> None:
        self.version += 1
        self._index()

    def _index(self) -> None:
        self._found: dict[str, int] = {}
        self._survivors = [self.survivor(i) for i in range(len(self.nodes))]
        self._labels = [self._path(node) for node in self.nodes]
        classes = list(enumerate(self.nodes))[1:]
        # Later entries win: a present name before a merged class's, and that before a former one.
        places = [(i, *place) for i, node in classes for place in node.former]
        places += [(i, n.parent, n.name) for i, n in classes if n.merged_into is not None]
        places += [(i, n.parent, n.name) for i, n in classes if n.merged_into is None]
        self._children = {(self._survivors[above], fold(name)): i for i, above, name in places}

    def _path(self, node: Node) -> str:
        names = [node.name]
        while node.parent > ROOT:
            node = self.nodes[node.parent]
            names.append(node.name)
        return "/".join(reversed(names))


def _below(parent: str, name: str) -> str:
    return f"{parent}/{name}" if parent else name
