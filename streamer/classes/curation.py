"""An operator's changes to the tree: checked first, and kept so that they can be undone."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from streamer.classes.commands import Command, Dismiss, Merge, Move, Rename, Undo
from streamer.classes.tree import ROOT, Node, Tree, TreeError, UnknownClass, fold
from streamer.records.labels import clean_label
from streamer.records.limits import RecordError
from streamer.state import Stateful

UNDO_DEPTH = 50
REASON = "curation"

Finding = dict[str, Any]


class Curator(Stateful):
    """Changes only the tree. Evidence stays with its class id, so undoing loses none."""

    saved = ("actions",)

    def __init__(self, tree: Tree, has_labels: Callable[[int], bool]) -> None:
        self.tree = tree
        self._has_labels = has_labels
        # Each has a `summary`, a `class_id`, and the fields that it changed in each node.
        self.actions: list[dict[str, Any]] = []

    @property
    def undoable(self) -> str | None:
        return self.actions[-1]["summary"] if self.actions else None

    def apply(self, command: Command) -> Finding:
        """The command's event. A refusal raises TreeError and changes nothing."""
        if isinstance(command, Undo):
            return self._undo()
        class_id = self._live(command.class_id)
        if class_id == ROOT:
            raise TreeError("class 0 is the root of the tree, which cannot be changed")
        before = [replace(node) for node in self.tree.nodes]
        former = self.tree.label(class_id)
        match command:
            case Rename(name=name):
                self._rename(class_id, name)
                kind, summary = "class_renamed", f"rename {former} to {self.tree.label(class_id)}"
            case Move(parent=parent):
                self._move(class_id, self._receiver(parent))
                kind, summary = "class_moved", f"move {former} to {self.tree.label(class_id)}"
            case Merge(into=into):
                self._merge(class_id, self._receiver(into))
                kind, summary = "class_merged", f"merge {former} into {self.tree.label(into)}"
            case Dismiss():
                self._dismiss(class_id)
                kind, summary = "class_dismissed", f"dismiss {former}"
        action = {"summary": summary, "class_id": class_id, "changes": self._changes(before)}
        self.actions = [*self.actions, action][-UNDO_DEPTH:]
        finding = {"type": kind, "class_id": class_id, "label": former, "reason": REASON}
        if isinstance(command, Merge):
            return finding | {"into": self.tree.label(command.into), "into_id": command.into}
        if isinstance(command, Dismiss):
            return finding
        return finding | {"label": self.tree.label(class_id), "former_label": former}

    def _live(self, class_id: int) -> int:
        if not 0 <= class_id < len(self.tree):
            raise UnknownClass(f"there is no class {class_id}")
        if (survivor := self.tree.survivor(class_id)) != class_id:
            raise TreeError(f"class {class_id} has been merged into {self._title(survivor)}")
        return class_id

    def _receiver(self, class_id: int) -> int:
        if self.tree.nodes[self._live(class_id)].status == "dismissed":
            raise TreeError(f"{self._title(class_id)} is dismissed; rename it to bring it back")
        return class_id

    def _title(self, class_id: int) -> str:
        return f"{self.tree.label(class_id)} (class {class_id})"

    def _rename(self, class_id: int, name: str) -> None:
        try:
            label = clean_label(name)
        except RecordError as error:
            raise TreeError(str(error)) from error
        if label is None:
            raise TreeError("the new name is empty")
        path, _, name = label.rpartition("/")
        node = self.tree.nodes[class_id]
        parent, missing = self.tree.follow(path) if path else (node.parent, [])
        self._refuse_cycle(class_id, self._receiver(parent))
        if missing:
            parent = self.tree.ensure(path)
        self._refuse_clash(class_id, parent, name)
        if (parent, name, "known") == (node.parent, node.name, node.status):
            raise TreeError(f"{self._title(class_id)} already has that name")
        self.tree.move(class_id, parent, name)
        self.tree.set_status(class_id, "known")

    def _move(self, class_id: int, parent: int) -> None:
        node = self.tree.nodes[class_id]
        if parent == node.parent:
            raise TreeError(f"{self._title(class_id)} is already there")
        self._refuse_cycle(class_id, parent)
        self._refuse_clash(class_id, parent, node.name)
        self.tree.move(class_id, parent, node.name)

    def _merge(self, class_id: int, into: int) -> None:
        if into == ROOT:
            raise TreeError("nothing can be merged into the root; dismiss or move the class")
        if self.tree.within(into, class_id):
            raise TreeError(
                f"{self._title(class_id)} cannot be merged into itself or a class below it"
            )
        self.tree.merge(class_id, into)

    def _dismiss(self, class_id: int) -> None:
        node, title = self.tree.nodes[class_id], self._title(class_id)
        if node.status == "dismissed":
            raise TreeError(f"{title} is already dismissed")
        if not node.discovered or self._has_labels(class_id):
            raise TreeError(f"{title} is a labelled or declared class; merge it into another")
        if self.tree.children(class_id):
            raise TreeError(f"{title} has classes below it; move them first")
        self.tree.set_status(class_id, "dismissed")

    def _refuse_cycle(self, class_id: int, parent: int) -> None:
        if self.tree.within(parent, class_id):
            raise TreeError(f"{self._title(class_id)} cannot be placed below itself")

    def _refuse_clash(self, class_id: int, parent: int, name: str) -> None:
        holder = self.tree.holder(parent, name)
        if holder not in (None, class_id):
            raise TreeError(
                f"{self._title(holder)} already has that name; merge the two or choose another"
            )

    def _changes(self, before: list[Node]) -> list[dict[str, Any]]:
        changes = []
        for class_id, (old, new) in enumerate(zip(before, self.tree.nodes, strict=False)):
            if old != new:
                fields = [f for f in Node.__struct_fields__ if getattr(old, f) != getattr(new, f)]
                was, now = ({f: getattr(node, f) for f in fields} for node in (old, new))
                changes.append({"class_id": class_id, "was": was, "now": now})
        return changes

    def _undo(self) -> Finding:
        if not self.actions:
            raise TreeError("there is nothing to undo")
        action = self.actions[-1]
        nodes = list(self.tree.nodes)
        overtaken = False
        for change in action["changes"]:
            node = nodes[change["class_id"]]
            overtaken |= _with(node, change["now"]) != node
            overtaken |= node.merged_into is not None and "merged_into" not in change["now"]
            nodes[change["class_id"]] = _with(node, change["was"])
        if overtaken or not _is_sound(nodes):
            raise TreeError(f"cannot undo '{action['summary']}': those classes have changed since")
        self.tree.replace(nodes)
        self.actions = self.actions[:-1]
        return {
            "type": "curation_undone",
            "class_id": action["class_id"],
            "label": self.tree.label(action["class_id"]),
            "undone": action["summary"],
            "reason": REASON,
        }


def _with(node: Node, fields: dict[str, Any]) -> Node:
    return msgspec.convert(msgspec.to_builtins(node) | fields, Node)


def _is_sound(nodes: list[Node]) -> bool:
    """No class has a merged parent, a sibling of its name, or itself as an ancestor."""
    live = [node for node in nodes[1:] if node.merged_into is None]
    if len({(node.parent, fold(node.name)) for node in live}) < len(live):
        return False
    if any(nodes[node.parent].merged_into is not None for node in live):
        return False
    reach = [max(node.parent, ROOT) for node in nodes]
    for _ in range(len(nodes).bit_length()):  # each round doubles the distance climbed
        reach = [reach[above] for above in reach]
    return not any(reach)
