"""Notices a rise in the error rate, with river's ADWIN."""

import functools
from importlib import machinery, util
from typing import Any

from streamer.arrays import Flags
from streamer.state import State, Stateful

LONGEST_WINDOW = 2**16  # labels; on reaching it, the watch restarts from the later half


@functools.cache
def adwin_class() -> type:
    """river.drift.ADWIN, from its own module alone: its package would also import scipy.stats."""
    package: Any = util.find_spec("river.drift")
    spec: Any = machinery.PathFinder.find_spec(
        "river.drift.adwin", package.submodule_search_locations
    )
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.ADWIN


class DriftWatch(Stateful):
    """Saves the errors that ADWIN has seen, not its insides, which differ between releases."""

    def __init__(self) -> None:
        self.drifts = 0
        self._restart(b"")

    def observe(self, errors: Flags) -> dict[str, Any] | None:
        """An event's fields if the error rate has risen. A fall only resets the watch."""
        finding = None
        for error in errors.tobytes():
            self._errors.append(error)
            self._adwin.update(error)
            if self._adwin.drift_detected:
                finding = self._rise() or finding
                self._restart(b"")
            elif len(self._errors) == LONGEST_WINDOW:
                self._restart(self._errors[LONGEST_WINDOW // 2 :])
        self.drifts += finding is not None
        return finding

    def state(self) -> State:
        return {"drifts": self.drifts, "errors": bytes(self._errors)}

    def restore(self, state: State) -> None:
        self.drifts = state["drifts"]
        self._restart(state["errors"])

    def _rise(self) -> dict[str, Any] | None:
        recent = int(self._adwin.width)
        earlier = self._errors[:-recent]
        before, after = earlier.count(1) / len(earlier), self._adwin.estimation
        if after <= before:
            return None
        return {
            "type": "drift_detected",
            "error_before": round(before, 4),
            "error_after": round(after, 4),
            "labels": recent,
        }

    def _restart(self, errors: bytes | bytearray) -> None:
        self._errors = bytearray()
        self._adwin = adwin_class()()
        for error in errors:
            self._errors.append(error)
            self._adwin.update(error)
            if self._adwin.drift_detected:  # ADWIN starts afresh after a change; so must its log
                self._errors, self._adwin = bytearray(), adwin_class()()
