"""Who may talk to the server: programs on this machine, or anyone with the token, and never another site's page."""

import hmac
import re
from ipaddress import ip_address

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

OPEN_PATHS = ("/health", "/docs", "/openapi.json")
"""They need no token, since probes and browsers cannot send one."""
_HOST = re.compile(r"(?:\[(.*)\]|([^:]*))(?::\d*)?")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access:
    """ASGI middleware. It answers a request that is refused before any of its body is read."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            status, cause = refusal
            app = JSONResponse({"detail": cause}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
        await app(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        host = headers.get(b"host", b"localhost").lower()
        if self._token is None:
            # A site can point its own name at 127.0.0.1 (DNS rebinding), but its pages then send that name as Host.
            found = _HOST.fullmatch(host.decode("latin-1"))
            if not found or not is_loopback(found[1] or found[2] or ""):
                return 403, "without a token, the Host header must be localhost or a loopback address"
        elif scope["path"] not in OPEN_PATHS:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if not hmac.compare_digest(given.strip(), self._token) or scheme.lower() != b"bearer":
                return 401, "send the server's token as `Authorization: Bearer TOKEN`"
        if b"origin" in headers and headers[b"origin"].lower() not in (b"http://" + host, b"https://" + host):
            return 403, "pages from other sites may not use this server"
        # A page cannot send this type to another site without asking first, and the server never agrees.
        kind = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if scope["method"] == "POST" and kind != b"application/json":
            return 415, "send the body as JSON, with `Content-Type: application/json`"
        return None
