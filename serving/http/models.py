"""The bodies of requests and replies. FastAPI makes the OpenAPI document from them.

The rules for turns and dialogues are those of logs, in `corpus/dialogue.py`. The models apply them and add none.
"""

from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, JsonValue, PlainValidator, SkipValidation
from pydantic_core import core_schema

from apfsba import limits
from apfsba.corpus.context import Given
from apfsba.corpus.context_fields import checked_allowed
from apfsba.corpus.dialogue import (
    ROLES,
    SPEAKERS,
    Dialogue,
    Turns,
    describe,
    live_acts,
    parse_contexts,
    parse_json_turns,
    parse_key,
    storable,
)
from apfsba.daemon.live import REASONS

_EXAMPLE: dict[str, JsonValue] = {
    "turns": [
        {"speaker": "system", "acts": ["welcome", "request(departure)"]},
        {"speaker": "user", "acts": ["inform(departure=Elm Square)"], "signals": {"confidence": 0.9}},
    ]
}


def _expected(meaning: str) -> GetPydanticSchema:
    """What a refusal says that the value should have been."""
    return GetPydanticSchema(
        lambda kind, handler: core_schema.custom_error_schema(handler(kind), "expected", custom_error_message=meaning)
    )


class Choice(BaseModel):
    """How the system chose a turn, or its ending."""

    allowed: list[str] | None = Field(
        default=None, description="The acts that the application could carry out.", max_length=limits.ALLOWED_ACTS
    )
    probability: float | None = Field(default=None, description="The chance with which it was chosen.", gt=0, le=1)


class Turn(Choice):
    """What one speaker said. Neighbouring turns by one speaker are joined."""

    speaker: str = Field(json_schema_extra={"enum": [*SPEAKERS]})
    acts: list[str] = Field(description="Each is name, name(slot) or name(slot=value).", max_length=limits.ACTS_IN_TURN)
    signals: dict[str, float | None] | None = Field(
        default=None,
        description="Numbers that the application knew after a user's turn, each named name or name(slot).",
        max_length=limits.SIGNALS,
    )


class _Parsed(NamedTuple):
    turns: Turns
    contexts: Given


def _parse(turns: Any) -> _Parsed:
    return _Parsed(parse_json_turns(turns, live_acts), parse_contexts(turns))


_OPAQUE = GetPydanticSchema(lambda *_: core_schema.any_schema())  # Or Pydantic would try to describe what is parsed.
_TurnsAsSent = Annotated[list[Turn], Field(max_length=limits.TURNS)]


class History(BaseModel):
    model_config = ConfigDict(strict=True, json_schema_extra={"examples": [_EXAMPLE]})

    history: Annotated[_Parsed, _OPAQUE, PlainValidator(_parse, json_schema_input_type=_TurnsAsSent)] = Field(
        alias="turns", description="From the start of the dialogue."
    )


class NextRequest(History):
    """A dialogue so far, in which it is the system's turn."""

    version: Annotated[int | str | None, _expected("a version's number or tag")] = Field(
        default=None, description="A number or tag. By default the active version."
    )
    policy: Annotated[str | None, _expected('a policy such as "mp"')] = Field(
        default=None, description="Such as mp or tcp:depth=5,beta=0.5. By default the version's own."
    )
    seed: Annotated[int | None, _expected("a whole number")] = Field(
        default=None, description="Fixes the draws of a policy such as rs."
    )
    key: Annotated[str | None, PlainValidator(parse_key, json_schema_input_type=str | float | None)] = Field(
        default=None, description="Names the caller or the conversation, for trials and exploration."
    )
    allowed: Annotated[
        frozenset[str] | None, PlainValidator(checked_allowed, json_schema_input_type=list[str] | None)
    ] = Field(default=None, description="The acts that the application can carry out now. By default all.")


class FinishedDialogue(History):
    """A dialogue, as a line of a JSON Lines log."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"id": "call-1", **_EXAMPLE}]})

    id: SkipValidation[str | float | None] = Field(
        default=None, description="Makes a retry count once. Without it, every post is a new dialogue."
    )
    success: SkipValidation[bool | None] = Field(
        default=None, description="The application's own verdict, which overrides the task's rule."
    )
    version: SkipValidation[int | None] = Field(default=None, description="The version that served it.")
    policy: SkipValidation[str | None] = Field(default=None, description="Its policy, if not the version's own.")
    key: SkipValidation[str | float | None] = Field(default=None, description="The key that its requests had.")
    group: SkipValidation[str | float | None] = Field(
        default=None, description="Such as the caller. A group is never split across roles."
    )
    role: SkipValidation[str | None] = Field(
        default=None,
        description="By default a hash of the group or id decides.",
        json_schema_extra={"enum": [*ROLES, None]},
    )
    time: SkipValidation[str | float | None] = Field(default=None, description="When it took place.")
    handwritten: SkipValidation[bool] = Field(default=False, description="Whether it is a story that was written.")
    ending: SkipValidation[Choice | None] = Field(default=None, description="How the system chose to end it.")

    def checked(self) -> Dialogue:
        """The fields that skip validation are checked here, as a log's are."""
        return describe(storable(self.history.turns), dict(self), contexts=self.history.contexts)


class LateOutcome(BaseModel):
    """Whether a stored dialogue went well."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"id": "call-1", "success": True}]})

    id: SkipValidation[str | float] = Field(description="The dialogue's id.")
    success: SkipValidation[bool] = Field(description="It replaces any earlier verdict.")


class OutcomeReceipt(BaseModel):
    """The outcome is on disk."""

    id: str = Field(description="The dialogue's id.")
    changed: bool = Field(description="False if the dialogue had this outcome already.")


class NextReply(BaseModel):
    """The manager's decision."""

    acts: tuple[str, ...] = Field(description="What to say. Empty at the end, and for a silent turn.")
    end: bool = Field(description="Whether to end the dialogue.")
    version: int = Field(description="Send it with later requests to keep a conversation on one version.")
    policy: str = Field(description="The configuration that decided.")
    attributes: tuple[str, ...] = Field(description="The task's attributes that are set.")
    slots: dict[str, str] = Field(description="The latest value of each slot, unless the user rejected it.")
    smoothed: bool = Field(description="Whether the state was unseen, so that the nearest one stood in.")
    distance: float = Field(description="How far that state is.")
    reason: str = Field(description="What settled the decision.", json_schema_extra={"enum": [*REASONS]})
    probability: float = Field(
        description="The chance with which it was chosen. Send it back in the finished dialogue."
    )
    filled: tuple[str, ...] = Field(description="The acts with the values that are known.")


class Receipt(BaseModel):
    """The dialogue is on disk."""

    id: str = Field(description="The id that was sent, or a new one.")
    queued: int = Field(description="1 if the dialogue is new.")
    duplicates: int = Field(description="1 if it was already stored.")


class Health(BaseModel):
    status: str = Field(description="Always ok.")
    version: int = Field(description="The active version.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause.")
