"""Reasons to stop a run that would otherwise go on rejecting records."""

import codecs

from streamer.daemon.reader import Decoded
from streamer.errors import StreamerError
from streamer.model.model import Outcome
from streamer.settings import RunOptions

TRIAL_RECORDS = 1000
# What to do about an input in the wrong format, by how it begins.
ADVICE = {
    (b"\x1f\x8b",): "It is gzipped: end its name in .gz, or pipe it through zcat",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0"): "It is UTF-16: save it as UTF-8",
    (b"[",): "If it is one JSON array, convert it with: jq -c '.[]'",
    (b"{\n", b"{\r"): "If it is indented JSON, convert it with: jq -c .",
    (b"{",): "If its fields have other names, give them, as in --fields-text body",
    (b"",): 'It must hold one JSON object a line, such as {"text": "Charged twice"}',
}


class FormatCheck:
    """An input is in the wrong format if it begins with TRIAL_RECORDS rejects, or has no other."""

    def __init__(self, name: str, *, enabled: bool) -> None:
        self.failure: StreamerError | None = None
        self._name, self._on_trial = name, enabled
        self._rejected = 0
        self._first = self._advice = ""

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
        if causes and not self._first:
            self._first = causes[0]
            opening = messages.payloads[0] if messages.payloads else messages.oversized[0].opening
            self._advice = next(v for start, v in ADVICE.items() if opening.startswith(start))
        self._rejected += len(causes)
        if self._rejected >= TRIAL_RECORDS:
            self.conclude()

    def conclude(self) -> None:
        if self._on_trial and self._rejected:
            self._on_trial = False
            lines = "line" if self._rejected == 1 else f"{self._rejected:,} lines"
            self.failure = StreamerError(
                f"found no usable record in the first {lines} of {self._name} ({self._first}). "
                f"{self._advice}"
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
