"""One of Rasa's events, reduced to what a dialogue needs, and the records that exports wrap it in."""

import json
import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

from apfsba.corpus.dialogue import USER
from apfsba.corpus.readers import rasa_steps
from apfsba.corpus.readers.fields import act, field, heard_with
from apfsba.corpus.readers.rasa_steps import NAME, Entity, Step
from apfsba.errors import InputError, excerpt

SESSION, END_TO_END, BROKEN = "session_started", "end-to-end action", "broken event"
_COMMON = ("action", "user", "bot", "slot", "session_started", "restart", "active_loop", "user_featurization")
_TYPED_NAME = re.compile(r"[^\W\d][\w.+:-]*")
_COMMAND = re.compile(r"[a-z_]+( [a-z_]+){0,4}")


class Event(NamedTuple):
    kind: str
    time: str | None = None  # In UTC, so that times sort as text.
    step: Step | None = None


def is_export(record: Any) -> bool:
    """Whether a file that begins with this record holds Rasa's events, and not a calendar's or a server's."""
    match record:
        case {"events": [first, *_]}:
            return isinstance(first, dict) and "event" in first and ("sender_id" in record or is_export(first))
        case {"events": _, "sender_id": _} | {"event": _, "sender_id": _} | {"event": _, "conversation_id": _}:
            return True
        case {"sender_id": _, "data": data}:
            return "type_name" in record or "event" in str(data)
        case {"event": kind}:
            return kind in _COMMON
    return False


def unwrapped(record: dict[str, Any]) -> object:
    """A row of the SQL tracker store or event broker has its event in `data`, mostly as JSON text."""
    if "event" in record:
        return record
    if not isinstance(data := record["data"], str):
        return data
    try:
        return json.loads(data)
    except ValueError:
        raise InputError('"data" is not an event in JSON; was the column cut short?') from None


def parse(event: Any) -> Event:
    kind = field(event, "event", str)
    time = _time(event.get("timestamp"))
    match kind:
        case "user":
            return Event(kind, time, _message(event))
        case "action" if event.get("action_text"):
            return Event(END_TO_END, time)
        case "action" if event.get("name") == "action_session_start":
            return Event(SESSION, time)
        case "restart":
            return Event(SESSION, time)
        case "action":
            return Event(kind, time, rasa_steps.action(field(event, "name", str)))
        case "slot":
            return Event(kind, time, rasa_steps.slot(field(event, "name", str), event.get("value")))
        case "active_loop" | "form":
            return Event(kind, time, rasa_steps.loop(event.get("name")))
    return Event(kind, time)


def _message(event: dict[str, Any]) -> Step:
    parsed = field(event, "parse_data", dict, {})
    recognised = field(parsed, "intent", dict, {})
    intent = field(recognised, "name", str, "").partition("/")[0]
    entities = [
        Entity(field(item, "entity", str), item.get("value", ""), item.get("role"), item.get("group"))
        for item in field(parsed, "entities", list, [])
    ]
    commands = tuple(one for command in field(parsed, "commands", list, []) for one in _command(command))
    typed = field(event, "text", str, "").lstrip().startswith("/")
    # Rasa takes whatever follows a slash for an intent and its entities, though it may be the user's own words.
    if typed and not all(_TYPED_NAME.fullmatch(str(name)) for name in (intent, *(one.name for one in entities))):
        return Step(USER, commands)
    # The figure that Rasa gives its fallback intent is not the recogniser's.
    confidence = recognised.get("confidence") if intent not in ("", "nlu_fallback") else None
    step = rasa_steps.message(intent or None, entities)
    return Step(USER, step.acts + commands, context=heard_with(confidence))


def _command(command: Any) -> list[str]:
    """What Rasa Pro understood. Of a command's arguments, only the names of flows and slots are the bot's own."""
    kind = field(command, "command", str)
    if not _COMMAND.fullmatch(kind) or (kind == "set slot" and command.get("value", "") is None):
        return []
    names = {
        "start flow": [command.get("flow")],
        "set slot": [command.get("name")],
        "correct slot": [field(slot, "name", str) for slot in field(command, "corrected_slots", list, [])],
    }.get(kind, [])
    name = "inform" if kind == "set slot" else kind.replace(" ", "_")
    return [act(name, one) for one in names if isinstance(one, str) and NAME.fullmatch(one)] or [name]


def _time(timestamp: Any) -> str | None:
    try:
        return None if timestamp is None else datetime.fromtimestamp(float(timestamp), UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        raise InputError(f'"timestamp" is {excerpt(timestamp)}, not seconds since 1970') from None
