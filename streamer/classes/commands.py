"""What an operator can do to the tree. Importing this is cheap: it loads no NumPy."""

from msgspec import Struct


class _Action(Struct, frozen=True, forbid_unknown_fields=True, tag_field="action", tag=str.lower):
    """As JSON: {"action": "rename", "class_id": 41, "name": "chargeback"}."""


class Rename(_Action, frozen=True):
    """A plain name keeps the class under its parent; a path such as "a/b" also moves it."""

    class_id: int
    name: str


class Merge(_Action, frozen=True):
    """The class's records, labels and children become those of `into`."""

    class_id: int
    into: int


class Move(_Action, frozen=True):
    """`parent` is a class id, or 0 for the top level."""

    class_id: int
    parent: int


class Dismiss(_Action, frozen=True):
    """A discovered branch is not worth a class: it takes no records and raises no more alerts."""

    class_id: int


class Undo(_Action, frozen=True):
    """Take back the latest action that still stands."""


Command = Rename | Merge | Move | Dismiss | Undo
