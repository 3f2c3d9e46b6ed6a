"""Rasa's messages, actions and events as acts: the part that stories and trackers share."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.corpus.dialogue import SYSTEM, USER, Turn
from apfsba.corpus.readers.fields import act, plain_value

NAME = re.compile(r"[\w./+:-]+")
_UNHEARD = ("action_listen", "action_session_start")


class Step(NamedTuple):
    speaker: int | None  # None for a side effect, which belongs to the turn that caused it.
    acts: tuple[str, ...] = ()
    slots: tuple[tuple[str, str | None], ...] = ()  # What a conditional checkpoint sees.
    context: Context = NO_CONTEXT


def message(intent: object, entities: Iterable[tuple[object, object]]) -> Step:
    informs = [act("inform", entity, value) for entity, value in entities]
    return Step(USER, tuple(informs if intent is None else [act(intent), *informs]))


def action(name: object) -> Step:
    return Step(None) if name in _UNHEARD else Step(SYSTEM, (act(name),))


def loop(name: object) -> Step:
    return Step(None, (act("active_loop", name or "null"),))


def slot(name: object, value: object) -> Step:
    if name == "requested_slot":  # How a form says what it asks for.
        acts = (act("request", value),) if isinstance(value, str) and NAME.fullmatch(value) else ()
    else:
        acts = (act("slot_was_reset", name) if value is None else act("slot_was_set", name, value),)
    return Step(None, acts, ((str(name), plain_value(value)),))


def turns(steps: list[Step]) -> list[Turn]:
    speaker = next((step.speaker for step in steps if step.speaker is not None), SYSTEM)
    spoken = []
    for step in steps:
        if step.speaker is not None or step.acts:
            speaker = speaker if step.speaker is None else step.speaker
            spoken.append(Turn(speaker, step.acts, step.context))
    return spoken
