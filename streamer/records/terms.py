"""The words of a batch before the vocabulary has given them slots."""

import unicodedata
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from streamer.arrays import Floats, Hashes, Ints, Longs, Rows
from streamer.kernels import scan
from streamer.kernels.features import are_plain
from streamer.records import characters, limits
from streamer.records.limits import RecordError

PAIRED_WORDS = 24  # pairs tell short texts apart; in long ones they only cost time
PAIR = np.uint64(1)  # the bit of a hash that marks a pair of words
TOO_MANY_WORDS = f"there are more than {limits.MAX_DISTINCT_WORDS:,} distinct words"

# Folded text, JSON counts, or indices with their values.
Content = str | bytes | msgspec.Raw | tuple[array, array]

_decode_counts = msgspec.json.Decoder(dict[str, float] | list[float], strict=False).decode


@dataclass(frozen=True, slots=True)
class Terms:
    """CSR rows of distinct words with positive counts, each row in order of hash."""

    indptr: Ints
    hashes: Hashes
    counts: Floats
    starts: Longs  # where each word begins in `letters`
    letters: bytes  # UTF-8, with the byte 0xFF after each word

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def slice(self, start: int, stop: int) -> "Terms":
        indptr = self.indptr[start : stop + 1]
        part = slice(indptr[0], indptr[-1])
        return Terms(
            indptr - indptr[0],
            self.hashes[part],
            self.counts[part],
            self.starts[part],
            self.letters,
        )

    def spell(self, entries: Rows) -> list[str]:
        return scan.spell(self.letters, self.starts[entries], limits.MAX_SPELLING_BYTES)


def read_terms(contents: Sequence[Content], ascii_text: bool) -> tuple[Terms, dict[int, str]]:
    """The words of the usable contents, and what is wrong with each of the others."""
    roles = characters.ASCII_ROLES if ascii_text else characters.all_roles()
    terms, verdicts, bounds = _scan(contents, roles)
    doubtful = [
        row
        for row in verdicts.nonzero()[0].tolist()
        if verdicts[row] != scan.Verdict.BEYOND_ASCII
        or not _is_normal(terms.letters[bounds[row] : bounds[row + 1]])
    ]
    if not doubtful:
        return terms, {}
    mended, faults = dict(enumerate(contents)), {}
    for row in doubtful:
        try:
            if verdicts[row] == scan.Verdict.TOO_MANY_WORDS:
                raise RecordError(TOO_MANY_WORDS)
            mended[row] = _mend(contents[row])
        except RecordError as error:
            faults[row] = str(error)
            del mended[row]
    return _scan(list(mended.values()), roles)[0], faults


def content_of(features: Mapping[Any, Any]) -> bytes:
    """The content that holds these counts by word. Raises RecordError unless it can be read."""
    if are_plain(features, limits.MAX_COUNT) and len(features) <= limits.MAX_DISTINCT_WORDS:
        try:
            content = msgspec.json.encode(features)
            if content.isascii() or _is_normal(content):
                return content
        except UnicodeEncodeError:
            pass  # named below
    try:
        return _named_counts(features.items())
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise RecordError(f"features must be text, or counts by word: {error}") from None


def indexed_counts(indices: list[Any], values: list[float]) -> Content:
    if len(indices) != len(values):
        raise RecordError(f"there are {len(indices)} indices but {len(values)} values")
    try:
        try:
            whole = array("Q", indices)
        except TypeError:
            whole = array("Q", [int(index) if index % 1 == 0 else -1 for index in indices])
        return whole, array("d", values)
    except OverflowError:
        raise RecordError("an index is not a whole number from 0 to 2^64 - 1") from None


def _scan(contents: Sequence[Content], roles: bytes) -> tuple[Terms, Any, Longs]:
    verdicts, bounds, arrays = scan.scan(
        contents,
        roles,
        PAIRED_WORDS,
        limits.MAX_DISTINCT_WORDS,
        limits.MAX_COUNT,
        limits.MAX_TOTAL_COUNT,
    )
    return Terms(*arrays), verdicts, bounds


def _is_normal(letters: bytes) -> bool:
    try:
        return unicodedata.is_normalized("NFC", letters.replace(b"\xff", b" ").decode())
    except UnicodeDecodeError:
        return False


def _mend(content: Content) -> Content:
    """The slow way through a content: a form that the scan accepts, or the reason for none."""
    if isinstance(content, tuple):
        for value in content[1]:
            _checked(value)
    elif not isinstance(content, str):
        try:
            counts = _decode_counts(content)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RecordError(f"the counts are not numbers by word or position: {error}") from None
        content = _named_counts(counts.items() if isinstance(counts, dict) else enumerate(counts))
    return content


def _named_counts(counts: Iterable[tuple[Any, Any]]) -> bytes:
    merged: dict[str, float] = {}
    for word, count in counts:
        if number := _checked(float(count)):
            name = characters.normalise("NFC", str(word))
            merged[name] = _checked(merged.get(name, 0) + number)
            if len(merged) > limits.MAX_DISTINCT_WORDS:
                raise RecordError(TOO_MANY_WORDS)
    return msgspec.json.encode(merged)


def _checked(count: float) -> float:
    if not 0 <= count <= limits.MAX_COUNT:
        raise RecordError(f"a count is not between 0 and {limits.MAX_COUNT:g}")
    return count
