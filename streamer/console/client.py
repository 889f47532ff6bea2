"""Calls a running daemon's HTTP API."""

from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

import msgspec

from streamer.errors import StreamerError

TIMEOUT_SECONDS = 30


class Client:
    """Uses no proxy and follows no redirect, so the token goes only where it was meant to."""

    def __init__(self, address: str, token: str | None) -> None:
        self._url = address if "://" in address else f"http://{address}"
        self._headers = {"Content-Type": "application/json"}
        if token is not None:
            if not (token.isascii() and token.isprintable()):
                raise StreamerError("the console's token must be printable ASCII")
            self._headers["Authorization"] = f"Bearer {token}"

    def call(self, route: str, answer_type: Any, body: Any = None) -> Any:
        """A GET, or a POST if there is a body."""
        try:
            status, content = self._exchange(route, body)
        except (OSError, HTTPException, ValueError) as error:
            raise StreamerError(
                f"no answer from {self._url} ({error}): is the daemon running with --console?"
            ) from None
        try:
            if status == 200:
                return msgspec.json.decode(content, type=answer_type)
            refusal = msgspec.json.decode(content, type=_Refusal)
        except msgspec.DecodeError:
            raise StreamerError(
                f"{self._url} is not a streamer console (status {status})"
            ) from None
        hint = ": set STREAMER_CONSOLE_TOKEN or --console-token-file" if status == 401 else ""
        raise StreamerError(refusal.error + hint)

    def _exchange(self, route: str, body: Any) -> tuple[int, bytes]:
        url = urlsplit(self._url)
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        method, payload = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
        with closing(connect(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request(
                method, f"{url.path.rstrip('/')}/api/{route}", payload, self._headers
            )
            response = connection.getresponse()
            return response.status, response.read()


class _Refusal(msgspec.Struct):
    error: str
