"""The HTTP application. Decisions are made on the event loop, and all that reads or writes the database is not."""

import asyncio
import json
import math
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import metadata
from typing import Any, TypeVar

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client.exposition import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import ASGIApp

from apfsba.corpus.dialogue import parse_outcome
from apfsba.daemon import admission, ingestion
from apfsba.daemon.live import LiveManager
from apfsba.errors import InputError
from apfsba.serving.conversation import Conversation, Keyed, Reply
from apfsba.serving.http.access import Access
from apfsba.serving.http.bodies import BODY_BYTES, ModelRoute
from apfsba.serving.http.metrics import Metrics
from apfsba.serving.http.models import (
    FinishedDialogue,
    Health,
    LateOutcome,
    NextReply,
    NextRequest,
    OutcomeReceipt,
    Receipt,
    Refusal,
)
from apfsba.serving.manager_cache import ManagerCache
from apfsba.storage.errors import ConflictError, StorageError, UnknownDialogueError, UnknownVersionError

_STATUS = (
    (ConflictError, 409),
    (UnknownVersionError, 404),
    (UnknownDialogueError, 404),
    (StorageError, 503),
    (InputError, 422),
)
_CAUSES = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin header is another site's.",
    404: "There is no such version or dialogue.",
    408: "The request took too long to arrive.",
    409: "It contradicts a stored dialogue.",
    413: f"The body is larger than {BODY_BYTES:,} bytes.",
    415: "The content type is not application/json.",
    422: "The JSON is not a sound request.",
    431: "The headers are too large.",
    503: "The server is busy or the database cannot be used. Try again.",
}
_TURNS_ON_LOOP = 200  # A longer history may hold enough unseen states to keep other requests waiting.
_KEYED_SECONDS = 3_600  # For so long after a keyed request, a post is taken to be of a keyed conversation.
Value = TypeVar("Value")


class _Lane:
    """A thread for one kind of slow work, so that no kind holds up another, with a bound on what may wait for it."""

    def __init__(self, room: int) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._room = room

    async def run(self, work: Callable[..., Value], *args: Any) -> Value:
        if not self._room:
            raise HTTPException(503, "too many requests of this kind are waiting; try again", {"Retry-After": "1"})
        self._room -= 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *args)
        finally:
            self._room += 1


class _Routes:
    def __init__(self, managers: ManagerCache) -> None:
        self._managers = managers
        self._metrics = Metrics(managers)
        self._loading = _Lane(256)
        self._walking = _Lane(64)
        self._writing = _Lane(1024)
        self._reading = _Lane(64)
        self._last_key = -math.inf  # When a request last had one.

    async def next(self, body: NextRequest) -> NextReply:
        """Decide the system's next turn."""
        turns, contexts = body.history
        managers = self._managers
        keyed = None
        if body.key:
            keyed = Keyed(body.key, managers.explore, managers.expire)
            self._last_key = time.monotonic()

        def decide(live: LiveManager) -> Reply:
            return Conversation(managers.database, live, turns, body.seed, contexts, keyed).decide(allowed=body.allowed)

        version = managers.side(body.version, body.policy, body.key)
        live = managers.ready(version, body.policy)
        if live is None:
            live = await self._loading.run(managers.get, version, body.policy)
        reply = decide(live) if len(turns) <= _TURNS_ON_LOOP else await self._walking.run(decide, live)
        self._metrics.count(reply)
        return NextReply(**reply._asdict())

    async def dialogues(self, body: FinishedDialogue) -> Receipt:
        """Queue a finished dialogue, durably."""
        dialogue = body.checked()
        if dialogue.version and dialogue.key is None and time.monotonic() - self._last_key < _KEYED_SECONDS:
            dialogue = replace(dialogue, key="")
        name = dialogue.id or uuid.uuid4().hex
        ingested = await self._writing.run(admission.post, self._managers.database, replace(dialogue, id=name))
        receipt = Receipt(id=name, queued=ingested.queued + ingested.grown, duplicates=ingested.duplicates)
        self._metrics.posted["queued" if receipt.queued else "duplicate"] += 1
        return receipt

    async def outcomes(self, body: LateOutcome) -> OutcomeReceipt:
        """Set or correct the outcome of a stored dialogue, durably."""
        outcome = parse_outcome(body.id, body.success)
        labelled = await self._writing.run(ingestion.label, self._managers.database, [outcome])
        return OutcomeReceipt(id=outcome.id, changed=not labelled.unchanged)

    async def health(self) -> Health:
        """See that the server answers."""
        return Health(status="ok", version=self._managers.active.version.id)

    async def metrics(self) -> Response:
        """Give the Prometheus metrics."""
        return Response(await self._reading.run(generate_latest, self._metrics), media_type=CONTENT_TYPE_LATEST)


def application(managers: ManagerCache, token: str | None) -> ASGIApp:
    app = FastAPI(
        title="apfsba",
        version=_release(),
        summary="A dialogue manager that keeps learning.",
        redoc_url=None,
        redirect_slashes=False,
    )
    app.router.route_class = ModelRoute
    routes = _Routes(managers)
    bearer = [Depends(HTTPBearer(scheme_name="token"))] if token else []  # `Access` is what checks it.
    app.post("/v1/next", dependencies=bearer, responses=_refusals(404))(routes.next)
    app.post("/v1/dialogues", dependencies=bearer, responses=_refusals(404, 409))(routes.dialogues)
    app.post("/v1/outcomes", dependencies=bearer, responses=_refusals(404))(routes.outcomes)
    app.get("/health")(routes.health)
    app.get("/metrics", dependencies=bearer, response_class=PlainTextResponse)(routes.metrics)
    app.add_exception_handler(InputError, _refuse)
    return Access(app, token)


def _release() -> str:
    try:
        return metadata.version("apfsba")
    except metadata.PackageNotFoundError:
        return "not installed"


def _refusals(*own: int) -> dict[int | str, dict[str, Any]]:
    """Those that any post may get, and the route's own, as FastAPI takes them."""
    statuses = sorted([400, 401, 403, 408, 413, 415, 422, 431, 503, *own])
    return {status: {"model": Refusal, "description": _CAUSES[status]} for status in statuses}


async def _refuse(request: Request, error: Exception) -> Response:
    """`json.dumps` escapes a broken Unicode character in the cause, which a model could not write."""
    status = next(status for kind, status in _STATUS if isinstance(error, kind))
    return Response(json.dumps({"detail": str(error)}), status, media_type="application/json")
