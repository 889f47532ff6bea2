"""Reasons to stop a run that would otherwise go on rejecting records."""

import re

from streamer.daemon.reader import Decoded
from streamer.errors import StreamerError
from streamer.model.model import Outcome
from streamer.settings import RunOptions

TRIAL_RECORDS = 1000
# What to do about an input in the wrong format, by the look of its first line.
ADVICE = {
    rb"\x1f\x8b": "It is gzipped: end its name in .gz, or pipe it through zcat",
    rb"\xff\xfe|\xfe\xff|{\x00": "It is UTF-16: save it as UTF-8",
    rb"\s*\[": "If it is one JSON array, convert it with: jq -c '.[]'",
    rb"{\s*$|{.*}\r?{": "Put each object on a line of its own, as with: jq -c .",
    rb"{.*}\s*$": "If its fields have other names, give them, as in --fields-text body",
    rb"": 'It must hold one JSON object a line, such as {"text": "Charged twice"}',
}
OPEN_ARRAY = re.compile(rb"\s*\[(.*,)?\s*$")


class FormatCheck:
    """An input is in the wrong format if it begins with TRIAL_RECORDS rejects, or has no other."""

    def __init__(self, name: str, *, enabled: bool) -> None:
        self.failure: StreamerError | None = None
        self._name, self._on_trial = name, enabled
        self._rejected = self._usable = 0
        self._first_line, self._first_cause = b"", ""

    def note(self, decoded: Decoded, outcome: Outcome | None) -> None:
        if not self._on_trial or outcome is None:
            return
        messages, records = decoded.messages, decoded.records
        rejects = sorted(records.rejects + outcome.rejects)
        causes = [f"{messages.sources[at]}: {cause}" for at, cause in rejects]
        causes += [f"{record.source}: {record.cause}" for record in messages.oversized]
        if not self._first_line:
            lines = messages.payloads or [messages.oversized[0].opening]
            self._first_line = lines[0]
        self._first_cause = self._first_cause or next(iter(causes), "")
        self._rejected += len(causes)
        self._usable += len(records) or len(records.late_labels) - len(outcome.rejects)
        # An array's last element has no comma after it, so it alone passes for a record.
        if self._usable > (1 if OPEN_ARRAY.match(self._first_line) else 0):
            self._on_trial = False
        elif self._rejected >= TRIAL_RECORDS:
            self.conclude()

    def conclude(self) -> None:
        if self._on_trial and self._rejected:
            self._on_trial = False
            advice = next(text for look, text in ADVICE.items() if re.match(look, self._first_line))
            lines = "line" if self._rejected == 1 else f"{self._rejected:,} lines"
            self.failure = StreamerError(
                f"found no usable record in the first {lines} of {self._name} "
                f"({self._first_cause}). {advice}"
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
