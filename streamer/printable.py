"""Users' text made harmless for terminals, logs, metric labels and pages."""

import re

# Control characters, line separators, lone surrogates, and the marks that reorder nearby text.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""`text` on one line, with characters that act rather than show spelled out, as in `\x1b`."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
