"""The server's OpenAPI description. Bodies are checked by the readers of logs, so their shapes are only told here."""

from importlib.metadata import version
from typing import Any

from apfsba import limits
from apfsba.corpus.dialogue import ROLES, SPEAKERS
from apfsba.serving.live import REASONS

BODY_BYTES = 256 * 1024
Schema = dict[str, Any]


def _field(kind: str | list[str], text: str, **more: Any) -> Schema:
    return {"type": kind, "description": text, **more}


def _strings(text: str, **more: Any) -> Schema:
    return _field("array", text, items={"type": "string"}, **more)


def _object(required: dict[str, Schema], **optional: Schema) -> Schema:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _json(schema: Schema, **more: Any) -> Schema:
    return {"content": {"application/json": {"schema": schema, **more}}}


_TURN = _object(
    {
        "speaker": _field("string", "Neighbouring turns by one speaker are joined.", enum=SPEAKERS),
        "acts": _strings("Each is name, name(slot) or name(slot=value).", maxItems=limits.ACTS_IN_TURN),
    }
)
_TURNS = {"turns": _field("array", "From the start of the dialogue.", items=_TURN, maxItems=limits.TURNS)}
_EXAMPLE = {
    "turns": [
        {"speaker": "system", "acts": ["welcome", "request(departure)"]},
        {"speaker": "user", "acts": ["inform(departure=Elm Square)"]},
    ]
}
_QUESTION = _object(
    _TURNS,
    version=_field(["integer", "string"], "A number or tag. By default the active version."),
    policy=_field("string", "Such as mp or tcp:depth=5,beta=0.5. By default the version's own."),
    seed=_field("integer", "Fixes the draws of a policy such as rs."),
)
_REPLY = _object(
    {
        "acts": _strings("What to say. Empty at the end, and for a silent turn."),
        "end": _field("boolean", "Whether to end the dialogue."),
        "version": _field("integer", "Send it with later requests to keep a conversation on one version."),
        "policy": _field("string", "The configuration that decided."),
        "attributes": _strings("The task's attributes that are set."),
        "slots": _field("object", "The latest value of each slot.", additionalProperties={"type": "string"}),
        "smoothed": _field("boolean", "Whether the state was unseen, so that the nearest one stood in."),
        "distance": _field("number", "How far that state is."),
        "reason": _field("string", "What settled the decision.", enum=REASONS),
    }
)
_DIALOGUE = _object(
    _TURNS,
    id=_field("string", "Makes a retry count once. Without it, every post is a new dialogue."),
    success=_field("boolean", "The application's own verdict, which overrides the task's rule."),
    version=_field("integer", "The version that served it."),
    group=_field("string", "Such as the caller. A group is never split across roles."),
    role=_field("string", "By default a hash of the group or id decides.", enum=ROLES),
    time=_field("string", "When it took place."),
)
_RECEIPT = _object(
    {
        "id": _field("string", "The id that was sent, or a new one."),
        "queued": _field("integer", "1 if the dialogue is new."),
        "duplicates": _field("integer", "1 if it was already stored."),
    }
)
_HEALTH = _object({"status": _field("string", "Always ok."), "version": _field("integer", "The active version.")})
_ERROR = _json(_object({"detail": _field("string", "The cause.")}))
_ERRORS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin header is another site's.",
    413: f"The body is larger than {BODY_BYTES:,} bytes.",
    415: "The content type is not application/json.",
    422: "The JSON is not a sound request.",
    503: "The server is busy or the database cannot be used. Try again.",
}


def _post(summary: str, body: Schema, reply: Schema, errors: dict[int, str]) -> Schema:
    refusals = {str(status): {"description": text, **_ERROR} for status, text in sorted((_ERRORS | errors).items())}
    request = {"required": True, **_json(body, example=_EXAMPLE)}
    responses = {"200": {"description": "Done.", **_json(reply)}} | refusals
    return {"post": {"summary": summary, "requestBody": request, "responses": responses}}


def _get(summary: str, content: Schema, **more: Any) -> Schema:
    return {"get": {"summary": summary, "responses": {"200": {"description": "Done.", **content}}, **more}}


def document(token: bool) -> Schema:
    return {
        "openapi": "3.1.0",
        "info": {"title": "apfsba", "version": version("apfsba"), "summary": "A dialogue manager that keeps learning."},
        "paths": {
            "/v1/next": _post("Decide the system's next turn", _QUESTION, _REPLY, {404: "There is no such version."}),
            "/v1/dialogues": _post(
                "Queue a finished dialogue, durably", _DIALOGUE, _RECEIPT, {409: "It contradicts a stored dialogue."}
            ),
            "/health": _get("See that the server answers", _json(_HEALTH), security=[]),
            "/metrics": _get("Prometheus metrics", {"content": {"text/plain": {"schema": {"type": "string"}}}}),
        },
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if token else [],
    }
