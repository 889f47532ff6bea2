"""From an address to the transport that serves it."""

import re
import threading
from pathlib import Path

from streamer.disk import attempting
from streamer.errors import SettingError
from streamer.transport.files import FileSink, FileSource
from streamer.transport.interface import Sink, Source
from streamer.transport.kafka.options import KafkaOptions
from streamer.transport.pipes import PipeSink, PipeSource

KAFKA = "kafka://"


def make_source(
    address: str, kafka: KafkaOptions, stop: threading.Event, spool_directory: Path | None = None
) -> Source:
    """An over-long line waits in `spool_directory` for its turn to be rejected."""
    if address.startswith(KAFKA):
        from streamer.transport.kafka.source import KafkaSource

        return KafkaSource(address, kafka, stop)
    path = _path(address)
    if path is None or _is_pipe(path):
        return PipeSource(path, spool_directory, stop)
    return FileSource(path, spool_directory, stop)


def make_sink(address: str, kafka: KafkaOptions, stop: threading.Event) -> Sink:
    if address.startswith(KAFKA):
        from streamer.transport.kafka.sink import KafkaSink

        return KafkaSink(address, kafka, stop)
    path = _path(address)
    return PipeSink(path) if path is None or _is_pipe(path) else FileSink(path)


def _path(address: str) -> Path | None:
    # Only the scheme is quoted, as the rest may hold a password.
    if scheme := re.match(r".*?://|kafka:/*", address):
        raise SettingError(f"{scheme[0]} is not known: give a path, - or kafka://host:port/topic")
    return None if address == "-" else Path(address)


def _is_pipe(path: Path) -> bool:
    with attempting(f"use {path}"):
        return path.is_fifo() or path.is_char_device()
