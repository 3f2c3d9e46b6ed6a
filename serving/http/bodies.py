"""From a request's bytes to its model, and from a reply's model to bytes."""

import json
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from apfsba.errors import InputError, excerpt

BODY_BYTES = 256 * 1024


class ModelRoute(APIRoute):
    """A route whose endpoint takes a model named `body`, or nothing, and returns a model or a `Response`.

    FastAPI's own handler would read a body of any size, and answer 422 to one that is not JSON. This one runs no
    dependencies, so those of a route serve only to describe it.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = self.endpoint
        model = get_type_hints(endpoint).get("body")

        async def handle(request: Request) -> Response:
            try:
                arguments = [_validated(model, await _json(request))] if model else []
                reply = await endpoint(*arguments)
            except RecursionError:  # From parsing a value, or from quoting it in a refusal.
                raise HTTPException(400, "the body is nested too deeply") from None
            if isinstance(reply, Response):
                return reply
            return Response(reply.model_dump_json(), media_type="application/json")

        return handle


async def _json(request: Request) -> object:
    try:
        return json.loads(await _bytes(request))
    except ValueError as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None


async def _bytes(request: Request) -> bytearray:
    """The size is counted as the body arrives, since a chunked body declares none."""
    _check_size(int(request.headers.get("content-length", 0)))
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        _check_size(len(data))
    return data


def _check_size(size: int) -> None:
    if size > BODY_BYTES:
        raise HTTPException(413, f"the body is larger than the limit of {BODY_BYTES:,} bytes")


def _validated(model: type[BaseModel], body: object) -> BaseModel:
    try:
        return model.model_validate(body)
    except ValidationError as error:
        fault = error.errors()[0]
    if not fault["loc"]:
        keys = (f'"{one.alias or name}"' for name, one in model.model_fields.items() if one.is_required())
        raise InputError(f"the body must be an object with {' and '.join(keys)}")
    key = fault["loc"][0]
    if fault["type"] == "missing":
        raise InputError(f'"{key}" is missing')
    raise InputError(f'"{key}" is {excerpt(fault["input"])}, not {fault["msg"]}')
