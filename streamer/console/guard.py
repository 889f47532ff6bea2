"""Who may use the console."""

import hmac
import ipaddress
from urllib.parse import SplitResult, urlsplit
from wsgiref.types import WSGIEnvironment

from bottle import HTTPError

from streamer.errors import StreamerError

MIN_TOKEN_CHARACTERS = 16

# The page may load only its own files, run no inline script, and turn no string into markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, host: str, url: str, token: str | None) -> None:
        """`host` is what the console is bound to, and `url` how its users reach it."""
        public = _split(url)
        if public.scheme not in ("http", "https") or not public.hostname or "@" in public.netloc:
            raise StreamerError("--console-url must look like https://streamer.example.com")
        if token is None and not (_is_loopback(host) and _is_loopback(public.hostname)):
            raise StreamerError(
                "the console shows records, so beyond loopback it needs a token: "
                "set STREAMER_CONSOLE_TOKEN or --console-token-file"
            )
        if token is not None and not (
            len(token) >= MIN_TOKEN_CHARACTERS and all("!" <= c <= "~" for c in token)
        ):
            raise StreamerError(
                f"the console's token must be at least {MIN_TOKEN_CHARACTERS} ASCII characters, "
                "without spaces; `openssl rand -hex 16` makes one"
            )
        self._names = {"localhost", host, public.hostname}
        self._origin = f"{public.scheme}://{public.netloc.lower()}"
        self._token = token

    def check_host(self, request: WSGIEnvironment) -> None:
        """Another site can point its own name at this machine, but it cannot own an address."""
        name = _split("//" + request.get("HTTP_HOST", "")).hostname or ""
        if name not in self._names and _address(name) is None:
            raise HTTPError(403, "this host name is not the console's: set --console-url to it")

    def check_caller(self, request: WSGIEnvironment) -> None:
        own = (None, self._origin, f"http://{request['HTTP_HOST']}")
        site = request.get("HTTP_SEC_FETCH_SITE", "none")
        if request.get("HTTP_ORIGIN") not in own or site not in ("none", "same-origin"):
            raise HTTPError(403, "other web origins may not use this API")
        scheme, _, given = request.get("HTTP_AUTHORIZATION", "").partition(" ")
        if self._token is not None and not (
            scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self._token.encode())
        ):
            raise HTTPError(
                401, "the console's token is missing or wrong", WWW_Authenticate="Bearer"
            )


def _split(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback
