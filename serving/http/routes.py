"""The HTTP application. Decisions are made on the event loop, and all that reads or writes the database is not."""

import asyncio
import json
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client.exposition import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from apfsba.corpus.dialogue import from_record, parse_turns
from apfsba.daemon import ingestion
from apfsba.errors import InputError, excerpt
from apfsba.serving.conversation import Conversation, Reply
from apfsba.serving.http import openapi
from apfsba.serving.http.access import Access
from apfsba.serving.http.metrics import Metrics
from apfsba.serving.http.openapi import BODY_BYTES
from apfsba.serving.live import LiveManager
from apfsba.serving.manager_cache import ManagerCache
from apfsba.storage.errors import ConflictError, StorageError, UnknownVersionError

_STATUS = ((ConflictError, 409), (UnknownVersionError, 404), (StorageError, 503), (InputError, 422))
_TURNS_ON_LOOP = 200  # A longer history may hold enough unseen states to keep other requests waiting.
Value = TypeVar("Value")


class _Lane:
    """A thread for one kind of slow work, so that no kind holds up another, with a bound on what may wait for it."""

    def __init__(self, room: int) -> None:
        self._thread, self._room = ThreadPoolExecutor(1), room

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
        self._managers, self._metrics = managers, Metrics(managers)
        self._loading, self._walking, self._writing, self._reading = _Lane(256), _Lane(64), _Lane(1024), _Lane(64)

    async def next(self, request: Request) -> Response:
        body = await _body(request)
        turns, seed = parse_turns(body.get("turns")), _optional(body, "seed", "a whole number", int)
        version = _optional(body, "version", "a version's number or tag", int, str)
        policy = _optional(body, "policy", 'a policy such as "mp"', str)

        def decide(live: LiveManager) -> Reply:
            return Conversation(self._managers.database, live, turns, seed).decide()

        live = self._managers.ready(version, policy) or await self._loading.run(self._managers.get, version, policy)
        reply = decide(live) if len(turns) <= _TURNS_ON_LOOP else await self._walking.run(decide, live)
        self._metrics.count(reply)
        return JSONResponse(reply._asdict())

    async def dialogues(self, request: Request) -> Response:
        dialogue = from_record(await _body(request))
        dialogue = replace(dialogue, id=dialogue.id or uuid.uuid4().hex)
        receipt = await self._writing.run(ingestion.ingest, self._managers.database, [dialogue])
        self._metrics.posted["queued" if receipt.queued else "duplicate"] += 1
        return JSONResponse({"id": dialogue.id, "queued": receipt.queued, "duplicates": receipt.duplicates})

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok", "version": self._managers.active.version.id})

    async def metrics(self, request: Request) -> Response:
        return Response(await self._reading.run(generate_latest, self._metrics), media_type=CONTENT_TYPE_LATEST)


def application(managers: ManagerCache, token: str | None) -> ASGIApp:
    routes, app = _Routes(managers), FastAPI(title="apfsba", redoc_url=None, redirect_slashes=False)
    app.add_route("/v1/next", routes.next, ["POST"])
    app.add_route("/v1/dialogues", routes.dialogues, ["POST"])
    app.add_route("/health", routes.health)
    app.add_route("/metrics", routes.metrics)
    app.add_exception_handler(InputError, _refuse)
    app.openapi = lambda: openapi.document(bool(token))  # type: ignore[method-assign]
    return Access(app, token)


async def _refuse(request: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUS if isinstance(error, kind))
    return Response(json.dumps({"detail": str(error)}), status, media_type="application/json")


async def _body(request: Request) -> dict[str, Any]:
    """The JSON object that was sent. Its size is counted as it arrives, since a chunked body declares none."""
    data = bytearray()
    try:
        size = int(request.headers.get("content-length", 0))
        if size <= BODY_BYTES:
            async for chunk in request.stream():
                data += chunk
                if (size := len(data)) > BODY_BYTES:
                    break
        if size > BODY_BYTES:
            raise HTTPException(413, f"the body is larger than the limit of {BODY_BYTES:,} bytes")
        body = json.loads(data)
    except ValueError as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    except RecursionError:
        raise HTTPException(400, "the body is nested too deeply") from None
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    if not isinstance(body, dict):
        raise InputError('the body must be an object with "turns"')
    return body


def _optional(body: dict[str, Any], key: str, meaning: str, *kinds: type) -> Any:
    value = body.get(key)
    if value is not None and type(value) not in kinds:
        raise InputError(f'"{key}" is {excerpt(value)}, not {meaning}')
    return value
