"""What Uvicorn lacks: bounds on a request's time and headers, and the body of a request that offers an upgrade."""

import asyncio
import json
from http import HTTPStatus

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADER_BYTES = 64 * 1024
REQUEST_SECONDS = 30
"""From a request's first byte to its last. The time that the answer takes does not count."""
IDLE_SECONDS = 75


class BoundedProtocol(HttpToolsProtocol):
    """One connection. A request that arrives in one piece sets no timer."""

    _arriving = False
    _refused = False
    _header_bytes = 0  # Since the last part of a body, so that the trailers of a chunked one are bounded too.
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._arriving = True  # Even blank lines, which begin no request.
        while data and not self._refused and not self.transport.is_closing():
            if room := HEADER_BYTES - self._header_bytes:
                piece, data = data[:room], data[room:]
                self._header_bytes += len(piece)
                self._parse(piece)
            else:
                self._too_large()
        if self._arriving:
            self._timer = self._timer or self.loop.call_later(REQUEST_SECONDS, self._too_slow)
        elif not self._answering():  # The request was refused before the end of its body.
            self._idle()

    def _parse(self, data: bytes) -> None:
        """The parser stops at an offer of another protocol, so such a request is parsed again without the offer."""
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                if self.parser.get_method() == b"CONNECT":
                    break
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                break
        self.send_400_response("Invalid HTTP request received.")

    def _head_without_offer(self) -> bytes:
        start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([start, *headers, b"", b""])

    def on_message_begin(self) -> None:
        self._arriving = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._arriving = False
        self._header_bytes = 0
        self._stop_timer()
        super().on_message_complete()

    def _answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _idle(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _too_large(self) -> None:
        cause = f"the headers are larger than the limit of {HEADER_BYTES:,} bytes"
        self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, cause)
        if self._answering():
            self.transport.abort()
        else:
            self.transport.write_eof()  # To close while the client still sends would reset it, and lose the refusal.

    def _too_slow(self) -> None:
        self._refuse(HTTPStatus.REQUEST_TIMEOUT, f"the request did not arrive whole in {REQUEST_SECONDS} seconds")
        self.transport.abort()

    def _refuse(self, status: HTTPStatus, cause: str) -> None:
        """Say why, unless this request has an answer already or an earlier one still waits for its own."""
        if self.cycle is not None and self.cycle.scope is self.scope and self.cycle.more_body:
            silent = self.cycle.response_started or bool(self.pipeline)
        else:
            silent = self._answering()
        if not silent and not self._refused and not self.transport.is_closing():
            body = json.dumps({"detail": cause})
            head = f"content-type: application/json\r\ncontent-length: {len(body)}\r\nconnection: close"
            self.transport.write(f"HTTP/1.1 {status.value} {status.phrase}\r\n{head}\r\n\r\n{body}".encode())
        self._refused = True
