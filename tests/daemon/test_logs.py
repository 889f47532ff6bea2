import json
import logging

from streamer import logs


def record(message, at=0.0, line=1):
    return logging.makeLogRecord(
        {"msg": message, "created": at, "lineno": line, "levelname": "WARNING", "name": "streamer"}
    )


def test_a_repeated_fault_is_held_back_and_then_counted():
    limit = logs.RateLimit()
    passed = sum(limit.filter(record("bad", at=second / 10)) for second in range(100))
    assert passed == logs.LINES_PER_WINDOW
    assert limit.filter(record("another fault", at=11, line=2))
    later = record("bad", at=61)
    assert limit.filter(later)
    assert "95 more like this" in logs.TextFormat().format(later)
    assert json.loads(logs.JsonFormat().format(later))["suppressed"] == 95


def test_users_text_cannot_forge_a_line_or_drive_a_terminal():
    hostile = record("label a\n2027 error: b \x1b[2J \udcff")
    assert logs.TextFormat().format(hostile).isprintable()
    assert logs.JsonFormat().format(hostile).isprintable()
