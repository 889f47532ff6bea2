"""Online topic models and a class tree that grows a branch when a new class appears."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamer.estimators.solhs import SOLHS
    from streamer.estimators.topics import LBLA, LDA, LGDA

__all__ = ["LBLA", "LDA", "LGDA", "SOLHS"]


def __getattr__(name: str) -> Any:
    """The estimators load on first use, so that the command line starts without NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'streamer' has no attribute {name!r}")
    module = "solhs" if name == "SOLHS" else "topics"
    return getattr(importlib.import_module(f"streamer.estimators.{module}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
