"""Runs a WSGI application on threads beside the model."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import WSGIApplication

import waitress
from waitress import wasyncore

from streamer.errors import SettingError, StreamerError

MAX_BODY_BYTES = 2**20
MAX_HEADER_BYTES = 2**15
MAX_CONNECTIONS = 100
IDLE_SECONDS = 30
SPILL_BYTES = 2**25  # above any request or answer, so that none goes to a temporary file


def split_address(address: str, setting: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port is not None and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise SettingError(f"{setting} must be HOST:PORT, such as 127.0.0.1:8080, not {address!r}")


def listen(address: str, setting: str) -> socket.socket:
    host, port = split_address(address, setting)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise StreamerError(f"{setting}: cannot listen on {address}: {error.strerror}") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(application: WSGIApplication, listener: socket.socket) -> Iterator[None]:
    """Waitress reads a whole request before a worker sees it, so a slow client holds up nobody."""
    channels: dict[int, Any] = {}
    server = waitress.create_server(
        application,
        map=channels,
        sockets=[listener],
        ident="streamer",
        max_request_body_size=MAX_BODY_BYTES + 1,  # the least that is refused
        inbuf_overflow=SPILL_BYTES,
        outbuf_overflow=SPILL_BYTES,
        max_request_header_size=MAX_HEADER_BYTES,
        connection_limit=MAX_CONNECTIONS,
        channel_timeout=IDLE_SECONDS,
        asyncore_use_poll=True,
    )
    thread = threading.Thread(target=server.run, name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        # Sockets are closed on the loop's own thread; the loop ends when it has none.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join()
