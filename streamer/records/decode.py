"""From the bytes of records to `Records`. Nothing is remembered, so any thread may decode."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any

import msgspec

from streamer.records import characters
from streamer.records.fields import FieldNames
from streamer.records.labels import Name, as_text, clean_label
from streamer.records.limits import (
    MAX_EXCERPT_CHARACTERS,
    MAX_ID_CHARACTERS,
    MAX_RECORD_BYTES,
    RecordError,
)
from streamer.records.records import LateLabel, Records, Reject
from streamer.records.terms import Content, indexed_counts, read_terms

ABSENT = msgspec.Raw()
FIELDS: list[Any] = [
    ("id", str | int | float | None, None),
    ("label", Name | None, None),
    ("text", str | None, None),
    ("counts", msgspec.Raw, ABSENT),  # left for the scan, which is several times as fast
    ("indices", list[int | float] | None, None),
    ("values", list[float] | None, None),
    ("source", msgspec.Raw, ABSENT),  # other records may use this name for anything
]
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Decoder:
    def __init__(self, fields: FieldNames | None = None, keep_text: bool = True) -> None:
        self.fields = fields or FieldNames()
        self.excerpt_length = MAX_EXCERPT_CHARACTERS if keep_text else 0
        names = msgspec.structs.asdict(self.fields)
        record = msgspec.defstruct("Record", FIELDS, rename=names, gc=False)
        self._parse = msgspec.json.Decoder(record, strict=False).decode  # "17" is a number

    def decode(
        self,
        payloads: Sequence[bytes | None],
        sources: Sequence[str],
        keys: Sequence[bytes | None] | None = None,
    ) -> Records:
        """Blank payloads and tombstones are passed over. Give `keys` only if they serve as ids."""
        rows: list[tuple[Any, ...]] = []
        late_labels, rejects = [], []
        ascii_text = True
        for position, payload in enumerate(payloads):
            try:
                record = self._read(payload)
                if record is None:
                    continue
                name = record.id
                if not (type(name) is str and 0 < len(name) <= MAX_ID_CHARACTERS):
                    name = _clean_id(name, keys[position] if keys else None)
                label = None if record.label is None else clean_label(record.label)
                content, excerpt = record.counts, ""
                if record.text is not None:
                    excerpt = record.text[: self.excerpt_length]
                    ascii_text &= record.text.isascii()
                if len(content) <= len(b"null"):
                    content = self._other_content(record)
                if content is None:
                    late_labels.append(self._late_label(record, name, label, position))
                else:
                    source = sources[position]
                    rows.append((name or source, source, label, excerpt, position, content))
            except RecordError as error:
                rejects.append(Reject(position, str(error)))
        terms, faults = read_terms([row[-1] for row in rows], ascii_text)
        if faults:
            rejects += [Reject(rows[row][-2], cause) for row, cause in faults.items()]
            rows = [row for i, row in enumerate(rows) if i not in faults]
        ids, origins, labels, excerpts, positions = ([row[i] for row in rows] for i in range(5))
        return Records(
            ids, origins, labels, excerpts, positions, terms, late_labels, sorted(rejects)
        )

    def _read(self, payload: bytes | None) -> Any:
        if not payload:
            return None
        if len(payload) > MAX_RECORD_BYTES:
            raise RecordError(f"the record is larger than {MAX_RECORD_BYTES:,} bytes")
        try:
            return self._parse(payload)
        except UNREADABLE:
            payload = payload.removeprefix(BOM_UTF8).strip()
        try:
            return self._parse(payload) if payload else None
        except msgspec.ValidationError as error:
            raise RecordError(f"not a record: {error}") from None
        except msgspec.DecodeError as error:
            raise RecordError(f"not JSON: {error}") from None
        except UnicodeDecodeError:
            raise RecordError("not UTF-8") from None
        except RecursionError:
            raise RecordError("the JSON is nested too deeply") from None

    def _other_content(self, record: Any) -> Content | None:
        """The first of counts, indices and text to hold anything, else an empty one, else None."""
        counts = bytes(record.counts)
        if counts not in (b"", b"null", b"{}", b"[]"):
            return counts
        if record.indices or record.values:
            return indexed_counts(record.indices or [], record.values or [])
        if record.text is not None:
            return characters.fold(record.text)
        return None if counts in (b"", b"null") and record.indices is None else ""

    def _late_label(self, record: Any, name: str, label: str | None, position: int) -> LateLabel:
        try:
            source = msgspec.json.decode(record.source, type=str)
        except UNREADABLE:
            source = ""
        if label is not None and (name or source):
            return LateLabel(name or source, label, source or None, position)
        fields = self.fields
        wanted = fields.label if label is None else fields.id
        raise RecordError(
            f"the record has no `{fields.text}`, `{fields.counts}` or `{fields.indices}`, "
            f"and no `{wanted}` to make it a late label"
        )


def _clean_id(given: Name | None, key: bytes | None) -> str:
    """The record's id, else its key, else the empty string."""
    name = "" if given is None else as_text(given)
    if not name and key:
        name = key.decode(errors="backslashreplace")
    if len(name) > MAX_ID_CHARACTERS:
        raise RecordError(f"the id is longer than {MAX_ID_CHARACTERS} characters")
    return name
