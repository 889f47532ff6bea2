"""Logging to standard error: one line a message, as text or JSON, with repeats held back."""

import logging
import sys
from datetime import UTC, datetime

import msgspec

from streamer.printable import printable

WINDOW_SECONDS = 60
LINES_PER_WINDOW = 5  # from any one place in the code


class RateLimit(logging.Filter):
    """Holds back a message that keeps coming, and has its next line say how many were held."""

    def __init__(self) -> None:
        super().__init__()
        self._windows: dict[tuple[str, int], tuple[float, int]] = {}  # start, and lines since

    def filter(self, record: logging.LogRecord) -> bool:
        place = (record.pathname, record.lineno)
        start, lines = self._windows.get(place, (record.created, 0))
        if record.created - start >= WINDOW_SECONDS:
            record.suppressed = max(0, lines - LINES_PER_WINDOW)
            start, lines = record.created, 0
        self._windows[place] = (start, lines + 1)
        return lines < LINES_PER_WINDOW


class TextFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{_time(record)} {record.levelname.lower()}: {printable(record.getMessage())}"
        if suppressed := getattr(record, "suppressed", 0):
            line += f" ({suppressed:,} more like this were not logged)"
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line


class JsonFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": printable(record.getMessage()),
            **getattr(record, "figures", {}),
        }
        if suppressed := getattr(record, "suppressed", 0):
            entry["suppressed"] = suppressed
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return msgspec.json.encode(entry).decode()


class StandardError(logging.Handler):
    """Looks sys.stderr up each time, because the progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except OSError:
            self.handleError(record)


def configure(level: str, form: str) -> None:
    handler = StandardError()
    handler.addFilter(RateLimit())
    handler.setFormatter(JsonFormat() if form == "json" else TextFormat())
    # Client libraries narrate every retry; the transports report a fault once, in plain words.
    libraries = logging.INFO if level == "debug" else logging.CRITICAL
    logging.basicConfig(handlers=[handler], level=libraries, force=True)
    logging.getLogger("streamer").setLevel(level.upper())


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
