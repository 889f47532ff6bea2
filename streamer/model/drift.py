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

    saved = ("drifts", "labels", "announced")

    def __init__(self) -> None:
        self.drifts = 0
        self.labels = 0
        self.announced = 0  # labels seen at the latest rise
        self._restart(b"")

    def observe(self, errors: Flags) -> dict[str, Any] | None:
        """An event's fields if the error rate has risen. A fall only resets the watch."""
        replayed = max(0, self.announced - self.labels)
        first, self.labels = self.labels + replayed + 1, self.labels + len(errors)
        finding = None
        for seen, error in enumerate(errors.tobytes()[replayed:], first):
            self._errors.append(error)
            self._adwin.update(error)
            if self._adwin.drift_detected:
                if rise := self._rise():
                    finding, self.announced = rise, seen
                self._restart(b"")
            elif len(self._errors) == LONGEST_WINDOW:
                self._restart(self._errors[LONGEST_WINDOW // 2 :])
        self.drifts += finding is not None
        return finding

    def announcements(self) -> State:
        return {"drifts": self.drifts, "announced": self.announced}

    def adopt(self, announcements: State) -> None:
        """Pass over the labels behind a later self's events, in whatever order they come again."""
        if announcements["announced"] > self.announced:
            self.drifts, self.announced = announcements["drifts"], announcements["announced"]
            self._restart(b"")

    def state(self) -> State:
        return super().state() | {"errors": bytes(self._errors)}

    def restore(self, state: State) -> None:
        super().restore(state)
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
