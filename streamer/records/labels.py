"""Labels and ids as people send them, made plain. Importing this loads no NumPy."""

import unicodedata
from functools import lru_cache

from streamer.records.limits import MAX_LABEL_CHARACTERS, MAX_LABEL_DEPTH, RecordError

Name = str | int | float | bool


def as_text(name: Name) -> str:
    """7, 7.0 and "7" are the same name."""
    if isinstance(name, bool):
        return "true" if name else "false"
    if isinstance(name, float) and name.is_integer():
        return str(int(name))
    return str(name)


@lru_cache(maxsize=4096, typed=True)
def clean_label(label: Name) -> str | None:
    """The path without stray spaces and slashes, or None if nothing is left."""
    text = as_text(label)
    if len(text) > MAX_LABEL_CHARACTERS:
        raise RecordError(f"the label is longer than {MAX_LABEL_CHARACTERS} characters")
    names = [" ".join(name.split()) for name in unicodedata.normalize("NFC", text).split("/")]
    path = [name for name in names if name]
    if len(path) > MAX_LABEL_DEPTH:
        raise RecordError(f"the label is more than {MAX_LABEL_DEPTH} levels deep")
    return "/".join(path) or None
