"""The server's process: its socket, the thread that follows the active version, and a clean stop."""

import gc
import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable

import uvicorn

from apfsba.errors import InputError, describe, excerpt
from apfsba.serving.http.access import is_loopback
from apfsba.serving.http.protocol import IDLE_SECONDS, BoundedProtocol
from apfsba.serving.http.routes import application
from apfsba.serving.manager_cache import POLL_SECONDS, ManagerCache
from apfsba.storage.database import Database

log = logging.getLogger("apfsba")
_GRACE_SECONDS = 5
_RETRY_SECONDS = 1
_SWITCH_SECONDS = 0.0002  # Each request gives up the interpreter several times, and a loading thread then keeps it.


def serve(database: Database, host: str, port: int, token: str | None, announce: Callable[[str, int], None]) -> None:
    """Answer until SIGINT or SIGTERM, then finish the requests in hand. `announce` gets the URL and the port."""
    with _bound(host, port, token) as listener:
        managers = ManagerCache(database, thrifty=True)
        stop = threading.Event()
        config = uvicorn.Config(
            application(managers, token),
            http=BoundedProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises the signal again once it has stopped.
            signal.signal(number, server.handle_exit)
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.freeze()  # Or each full collection would walk through every imported module while requests wait.
        threading.Thread(target=_follow, args=(managers, stop), daemon=True).start()
        listener.listen(config.backlog)
        address, port = listener.getsockname()[:2]
        announce(f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}", port)
        try:
            server.run([listener])
        finally:
            stop.set()
        log.info("server stopped")


def _bound(host: str, port: int, token: str | None) -> socket.socket:
    listener = None
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        if not token and not is_loopback(str(address[0])):
            raise InputError(
                f"other machines could reach {excerpt(host)}, so it needs a token: set APFSBA_TOKEN or use --token-file"
            )
        listener = socket.socket(family, kind, protocol)  # Without the protocol, asyncio leaves Nagle's delay on.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        raise InputError(
            f"cannot listen on {excerpt(host)}, port {port}: {getattr(error, 'strerror', error)}"
        ) from None
    return listener


def _follow(managers: ManagerCache, stop: threading.Event) -> None:
    """Whatever goes wrong with the database, the loaded version goes on answering. Each change is logged once."""
    told = ""
    while True:
        try:
            managers.refresh()
            fault = ""
        except Exception as error:
            fault = f"; cannot follow the database: {describe(error)}"
        news = f"serving version {managers.active.version.id} with {managers.active.manager.spec}{fault}"
        if news != told:
            log.log(logging.ERROR if fault else logging.INFO, "%s", told := news)
        if stop.wait(_RETRY_SECONDS if fault else POLL_SECONDS):
            return
