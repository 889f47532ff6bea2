"""Plain Python versions of the scan, and a way to read its result."""

import re
import unicodedata
from collections import Counter

import msgspec
import numpy as np

from streamer.records import characters, limits
from streamer.records.decode import Decoder
from streamer.records.terms import PAIRED_WORDS

# Over a text's roles: gap 0, letter 1, digit 2, mark 3, unspaced 5, symbol 6.
TOKEN = re.compile(r"(?P<word>[12][123]*)|(?P<unspaced>(?:53*)+)|6")


def decode(*payloads, **options):
    raw = [p if isinstance(p, bytes | None) else msgspec.json.encode(p) for p in payloads]
    return Decoder(**options).decode(raw, [f"in:{i}" for i in range(len(raw))])


def rows(terms):
    words = terms.spell(np.arange(len(terms.hashes)))
    spans = map(slice, terms.indptr[:-1], terms.indptr[1:])
    return [dict(zip(words[s], terms.counts[s].tolist(), strict=True)) for s in spans]


def words_of(payload):
    records = decode(payload)
    assert not records.rejects
    return rows(records.terms)[0]


def shown(word):
    letters, longest = word.encode(), limits.MAX_SPELLING_BYTES
    return word if len(letters) <= longest else letters[:longest].decode(errors="ignore") + "…"


def role(character):
    roles = characters.all_roles()
    return roles[min(ord(character), len(roles) - 1)]


def tokenise(text):
    text = "".join(
        c.lower() if c.isascii() else c
        for c in characters.fold(text)
        if role(c) != characters.IGNORED
    )
    roles = "".join(str(role(c)) for c in text)
    found, previous, n_words = Counter(), None, 0
    for token in TOKEN.finditer(roles):
        word = text[slice(*token.span())]
        if token["word"]:
            if token[0].count("2") > 4:
                stem = re.fullmatch("([13]*)2+", token[0])
                word = word[: stem.end(1) if stem else 0] + "#"
            n_words += 1
            if previous and n_words <= PAIRED_WORDS:
                found[f"{previous} {word}"] += 1
            previous = word
        if token["unspaced"]:
            units = [word[slice(*unit.span())] for unit in re.finditer("53*", token[0])]
            found.update(list(map(str.__add__, units, units[1:])) or units)
            previous = None
        else:
            found[word] += 1
    return found


def counts_by_msgspec(payload):
    """The words of a record's `counts`, or None if it should be rejected."""
    record = msgspec.defstruct("Record", [("counts", dict[str, float] | list[float])])
    try:
        counts = msgspec.json.decode(payload, type=record, strict=False).counts
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    found = Counter()
    for word, count in counts.items() if isinstance(counts, dict) else enumerate(counts):
        found[unicodedata.normalize("NFC", str(word))] += count
        if not count >= 0 or max(found.values()) > limits.MAX_COUNT:
            return None
    scale = limits.MAX_TOTAL_COUNT / max(found.total(), limits.MAX_TOTAL_COUNT)
    return {shown(word): count * scale for word, count in found.items() if count * scale >= 1e-12}
