"""The console's port: the page's files, and the API behind the guard."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from bottle import Bottle, HTTPError, HTTPResponse, request, response

from streamer.classes.tree import TreeError, UnknownClass
from streamer.console.api import Api
from streamer.console.guard import HEADERS, Guard
from streamer.daemon.handle import Handle, Unavailable
from streamer.errors import StreamerError
from streamer.monitoring import web

log = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
STATUS_OF_ERROR = {UnknownClass: 404, TreeError: 409, Unavailable: 503, StreamerError: 400}


@contextmanager
def serve(
    address: str, handle: Handle, token: str | None = None, public_url: str | None = None
) -> Iterator[str]:
    """Yields the URL to give to users: `public_url`, if the console is behind another name."""
    host, _ = web.split_address(address, "--console")
    with web.listen(address, "--console") as listener:
        url = public_url.rstrip("/") if public_url else web.url_of(listener)
        with web.serving(_application(Api(handle), Guard(host, url, token)), listener):
            yield url


def _application(api: Api, guard: Guard) -> Bottle:
    app = Bottle()
    app.default_error_handler = _error_body
    app.add_hook("before_request", lambda: guard.check_host(request.environ))
    app.add_hook("after_request", lambda: response.headers.update(HEADERS))
    # The page holds no data, so it loads without the token, and then asks for it.
    app.get("/")(_file(STATIC / "index.html"))
    for path in STATIC.iterdir():
        if path.suffix in MEDIA_TYPES:
            app.get(f"/static/{path.name}")(_file(path))
    for method, route, answer in api.routes():
        app.route(f"/api/{route}", method)(_endpoint(answer, guard))
    return app


def _file(path: Path) -> Callable[[], HTTPResponse]:
    content_type = f"{MEDIA_TYPES[path.suffix]}; charset=utf-8"
    return lambda: HTTPResponse(path.read_bytes(), content_type=content_type)


def _endpoint(answer: Callable[..., Any], guard: Guard) -> Callable[..., bytes]:
    def respond(**arguments: Any) -> bytes:
        guard.check_caller(request.environ)
        if request.method == "POST":
            # No form on another site can send this type without the browser asking first.
            if request.content_type.partition(";")[0].strip() != "application/json":
                raise HTTPError(415, "send the header Content-Type: application/json")
            arguments["body"] = request.environ["wsgi.input"].read()
        try:
            result = answer(**arguments)
        except StreamerError as error:
            status = next(code for kind, code in STATUS_OF_ERROR.items() if isinstance(error, kind))
            raise HTTPError(status, str(error)) from None
        except Exception:
            log.exception("the console failed to answer %s", request.route.rule)
            raise HTTPError(500, "the daemon failed to answer; its log has the cause") from None
        response.content_type = "application/json"
        return msgspec.json.encode(result)

    return respond


def _error_body(error: HTTPError) -> bytes:
    response.content_type = "application/json"
    return msgspec.json.encode({"error": error.body})
