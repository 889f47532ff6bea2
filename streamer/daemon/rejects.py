"""Writes rejected records with their original bytes, so that they can be replayed."""

import base64
import io
import logging
import time
from collections.abc import Iterator, Sequence
from typing import IO

import msgspec

from streamer.daemon.status import RecentReject, Tally
from streamer.records.records import Reject
from streamer.transport.interface import Messages, Sink

log = logging.getLogger(__name__)

PIECE_BYTES = 3 * 2**18  # a multiple of three, so that pieces of base64 join without padding
CAUSE_CHARACTERS = 1000
PART_FIELDS_BYTES = 100  # room for the names and numbers that follow the cause


class RejectWriter:
    def __init__(self, sink: Sink, tally: Tally, keep_text: bool) -> None:
        self._sink, self._tally, self._keep_text = sink, tally, keep_text

    def write(self, messages: Messages, rejects: Sequence[Reject]) -> None:
        for position, cause in rejects:
            key = messages.keys[position] if messages.keys else None
            payload = messages.payloads[position]
            # Only files and pipes lack keys, and there the line break is no part of the record.
            content = io.BytesIO(payload if messages.keys else payload.removesuffix(b"\n"))
            self._write(messages.sources[position], cause, content, key)
        for record in messages.oversized:
            with record.content:
                self._write(record.source, record.cause, record.content, None)

    def _write(self, source: str, cause: str, content: IO[bytes], key: bytes | None) -> None:
        cause = cause[:CAUSE_CHARACTERS]
        log.warning("rejected %s: %s", source, cause)
        opening = msgspec.json.encode({"source": source, "cause": cause}).removesuffix(b"}")
        pieces = self._encode(opening, content) if self._keep_text else [opening + b"}\n"]
        for piece in pieces:
            self._sink.write(piece, [key])
        self._tally.counts.rejected += 1
        self._tally.recent_rejects.append(RecentReject(time.time(), source, cause))

    def _encode(self, opening: bytes, content: IO[bytes]) -> Iterator[bytes]:
        size, limit = content.seek(0, io.SEEK_END), self._sink.max_value_bytes
        content.seek(0)
        step = PIECE_BYTES if limit is None else (limit - len(opening) - PART_FIELDS_BYTES) // 4 * 3
        parts = max(1, -(-size // step))
        for part in range(1, parts + 1):
            text = base64.b64encode(content.read(step))
            if limit is not None and parts > 1:
                yield b'%b,"part":%d,"parts":%d,"base64":"%b"}\n' % (opening, part, parts, text)
            else:  # one line, in as many pieces as it takes
                before = opening + b',"base64":"' if part == 1 else b""
                yield before + text + (b'"}\n' if part == parts else b"")
