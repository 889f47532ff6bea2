"""Keeps users' text from acting on a terminal or forging a log line."""


def printable(text: str) -> str:
    """`text` with control characters, line breaks among them, written as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
