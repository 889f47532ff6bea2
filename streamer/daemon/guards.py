"""Reasons to stop a run that would otherwise go on rejecting records."""

from streamer.daemon.reader import Decoded
from streamer.errors import StreamerError
from streamer.model.model import Outcome
from streamer.settings import RunOptions

TRIAL_RECORDS = 1000


class FormatCheck:
    """An input is in the wrong format if it begins with TRIAL_RECORDS rejects, or has no other."""

    def __init__(self, name: str, *, enabled: bool) -> None:
        self.failure: StreamerError | None = None
        self._name, self._on_trial = name, enabled
        self._rejected = 0
        self._first = ""

    def note(self, decoded: Decoded, outcome: Outcome | None) -> None:
        if not self._on_trial or outcome is None:
            return
        messages, records = decoded.messages, decoded.records
        if len(records) or len(outcome.rejects) < len(records.late_labels):
            self._on_trial = False
            return
        rejects = sorted(records.rejects + outcome.rejects)
        causes = [f"{messages.sources[at]}: {cause}" for at, cause in rejects]
        causes += [f"{record.source}: {record.cause}" for record in messages.oversized]
        self._first = self._first or next(iter(causes), "")
        self._rejected += len(causes)
        if self._rejected >= TRIAL_RECORDS:
            self.conclude()

    def conclude(self) -> None:
        if self._on_trial and self._rejected:
            self._on_trial = False
            self.failure = StreamerError(
                f"found no usable record in the first {self._rejected:,} lines of {self._name}, "
                f"which must hold one JSON object a line, in UTF-8 ({self._first})"
            )


class RejectsCap:
    """Limits the rejects that are kept in the state directory."""

    def __init__(self, options: RunOptions) -> None:
        self._path = options.default_rejects
        self._limit = None if options.rejects else options.max_rejects_bytes

    def failure(self) -> StreamerError | None:
        if (
            self._limit is None
            or not self._path.exists()
            or self._path.stat().st_size <= self._limit
        ):
            return None
        return StreamerError(
            f"{self._path} has passed {self._limit:,} bytes, so streamer stopped rather than drop "
            "rejects: move the file away, set --rejects, or raise --max-rejects-bytes"
        )
