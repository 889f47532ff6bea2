"""The metrics port: /metrics, /healthz and /readyz."""

from collections.abc import Iterator
from contextlib import contextmanager

from bottle import Bottle, HTTPResponse
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from streamer.daemon.handle import Handle
from streamer.monitoring import web
from streamer.monitoring.metrics import DaemonCollector
from streamer.printable import printable


@contextmanager
def serve(address: str, handle: Handle, console_url: str | None = None) -> Iterator[str]:
    """Yields the port's URL. Alerts about new classes link to `console_url`."""
    registry = CollectorRegistry()
    registry.register(DaemonCollector(handle, console_url))
    ProcessCollector(namespace="streamer", registry=registry)

    def readiness() -> HTTPResponse:
        reason = handle.status().unready
        return _text(200, "ready") if reason is None else _text(503, reason)

    app = Bottle()
    app.get("/metrics")(lambda: _exposition(registry))
    app.get("/healthz")(lambda: _text(200, "alive"))
    app.get("/readyz")(readiness)
    app.error(404)(lambda _: _text(404, "try /metrics, /healthz or /readyz"))
    with web.listen(address, "--metrics") as listener, web.serving(app, listener):
        yield web.url_of(listener)


def _exposition(registry: CollectorRegistry) -> HTTPResponse:
    return HTTPResponse(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _text(status: int, line: str) -> HTTPResponse:
    return HTTPResponse(printable(line) + "\n", status, content_type="text/plain; charset=utf-8")
