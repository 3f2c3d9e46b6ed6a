"""Rasa tracker events: whole trackers, or single events as an event broker writes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue, describe, join_contexts, join_turns
from apfsba.corpus.readers import rasa_steps
from apfsba.corpus.readers.fields import Records, field, heard_with
from apfsba.corpus.readers.rasa_steps import NAME, Step
from apfsba.corpus.readers.report import Report
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError, excerpt

_REVERTS = {"rewind": USER, "undo": SYSTEM}


@dataclass
class _Session:
    origin: str
    sender: object
    steps: list[Step]
    time: str | None = None
    spoilt: bool = False


def read(source: Source, records: Records) -> Iterator[Dialogue]:
    """Each session of a sender is a dialogue."""
    report = source.report
    unfinished: dict[str, _Session] = {}
    for origin, record in records:
        finished = []
        with report.record(origin):
            single = bool(field(record, "event", str, ""))
            sender = record.get("sender_id", record.get("conversation_id"))
            sessions = unfinished if single else {}
            for event in [record] if single else field(record, "events", list):
                session = sessions.setdefault(str(sender), _Session(origin, sender, []))
                try:
                    if field(event, "event", str) in ("session_started", "restart"):
                        finished.append(sessions.pop(str(sender)))
                    else:
                        _apply(session, event, origin, report)
                except InputError as error:
                    session.spoilt = True
                    report.bad(origin, str(error))
            if not single:
                finished += sessions.values()
                if not any(session.steps or session.spoilt for session in finished):
                    report.skip(origin, "trackers in which nobody speaks")
        yield from _dialogues(finished, report)
    yield from _dialogues(list(unfinished.values()), report)


def _dialogues(sessions: list[_Session], report: Report) -> Iterator[Dialogue]:
    for session in sessions:
        if session.steps and not session.spoilt:
            with report.record(session.origin):
                name = f"{session.sender}@{session.time}" if session.sender and session.time else None
                details = {"id": name, "group": session.sender, "time": session.time}
                turns = rasa_steps.turns(session.steps)
                yield describe(join_turns(turns), details, session.origin, join_contexts(turns))


def _apply(session: _Session, event: dict[str, Any], origin: str, report: Report) -> None:
    kind = event["event"]
    steps = session.steps
    if kind in _REVERTS:
        report.skip(origin, "turns that Rasa took back with rewind or undo")
        while steps and steps.pop().speaker != _REVERTS[kind]:
            pass
    elif kind == "action" and event.get("name") is None and event.get("action_text"):
        report.skip(origin, "sessions with end-to-end actions, which have text but no name")
        session.spoilt = True
    elif (step := _step(event)) is None:
        if kind not in ("bot", "user_featurization", "entities"):  # These only repeat an action or a message.
            report.skip(origin, f"{excerpt(kind)} events, which are not turns")
    elif steps or step.speaker is not None:  # Slots set before anyone speaks are carried over from another session.
        session.time = session.time or _time(event.get("timestamp"))
        steps.append(step)


def _step(event: dict[str, Any]) -> Step | None:
    match event["event"]:
        case "user":
            return _message(event)
        case "action":
            return rasa_steps.action(field(event, "name", str))
        case "slot":
            return rasa_steps.slot(field(event, "name", str), event.get("value"))
        case "active_loop" | "form":
            return rasa_steps.loop(event.get("name"))
    return None


def _message(event: dict[str, Any]) -> Step:
    parsed = field(event, "parse_data", dict, {})
    recognised = field(parsed, "intent", dict, {})
    intent = field(recognised, "name", str, "")
    entities = [(field(item, "entity", str), item.get("value")) for item in field(parsed, "entities", list, [])]
    typed = field(event, "text", str, "").lstrip().startswith("/")
    # Rasa takes whatever follows a slash for an intent and its entities, though it may be the user's own words.
    if typed and not all(NAME.fullmatch(name) for name in (intent, *(name for name, _ in entities))):
        return Step(USER)
    # The figure that Rasa gives its fallback intent is not the recogniser's.
    confidence = recognised.get("confidence") if intent not in ("", "nlu_fallback") else None
    return rasa_steps.message(intent or None, entities)._replace(context=heard_with(confidence))


def _time(timestamp: Any) -> str | None:
    try:
        return None if timestamp is None else datetime.fromtimestamp(float(timestamp), UTC).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        raise InputError(f'"timestamp" is {excerpt(timestamp)}, not seconds since 1970') from None
