"""A Rasa bot's rules as turns, and what its domain says about their forms and slots."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any, NamedTuple

from apfsba import limits
from apfsba.corpus.dialogue import Turns, join_turns
from apfsba.corpus.readers import fields, rasa_steps
from apfsba.corpus.readers.rasa_stories import alternatives, documents, is_end_to_end, origin_of, read_step
from apfsba.corpus.readers.source import Source
from apfsba.errors import InputError


class RasaRule(NamedTuple):
    origin: str
    form: str | None  # That must be active, or "" if none may be.
    slots: tuple[tuple[str, str | None], ...]  # That must hold. None is no value, and "" any value.
    at_start: bool
    waits: bool  # Whether the bot listens after the last action.
    ways: list[Turns]  # One for each way through its "or" steps.


class Slot(NamedTuple):
    kind: str
    influences: bool
    has_initial_value: bool


@dataclass
class Bot:
    rules: list[RasaRule] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)  # The origin of each other rule, and the cause.
    forms: list[str] = field(default_factory=list)
    slots: dict[str, Slot] = field(default_factory=dict)


def read_bot(sources: Iterable[Source]) -> Bot:
    bot = Bot()
    for source in sources:
        for document in _documents(source):
            if isinstance(forms := document.get("forms"), dict):
                bot.forms += map(str, forms)
            if isinstance(slots := document.get("slots"), dict):
                bot.slots.update((name, _slot(one)) for name, one in slots.items() if isinstance(one, dict))
            for rule in document["rules"] if isinstance(document.get("rules"), list) else []:
                origin = origin_of(source, rule)
                try:
                    bot.rules.append(_rule(rule, origin))
                except InputError as error:
                    bot.unread.append((origin, str(error)))
    return bot


def _documents(source: Source) -> list[dict[str, Any]]:
    """A broken domain file is no reason to refuse the stories beside it."""
    try:
        return list(documents(source, "slots:", "forms:"))
    except InputError as error:
        source.report.bad(str(source), str(error))
        return []


def _flag(record: dict[str, Any], key: str, default: bool) -> bool:
    return str(record.get(key, default)).casefold() == "true"


def _slot(record: dict[str, Any]) -> Slot:
    kind = str(record.get("type"))
    return Slot(kind, _flag(record, "influence_conversation", kind != "any"), record.get("initial_value") is not None)


def _rule(rule: Any, origin: str) -> RasaRule:
    written = [alternatives(step) for step in fields.field(rule, "steps", list)]
    if any(is_end_to_end(option) for options in written for option in options):
        raise InputError("it gives text in place of an intent or action")
    if prod(map(len, written)) > limits.RULES:
        raise InputError(f'its "or" steps expand past the limit of {limits.RULES:,}')
    conditions = list(map(read_step, fields.field(rule, "condition", list, [])))
    form = next((step.form for step in conditions if step.form is not None), None)
    choices = [list(map(read_step, options)) for options in written]
    return RasaRule(
        origin,
        form,
        tuple((name, _wanted(step, name, value)) for step in conditions for name, value in step.slots),
        _flag(rule, "conversation_start", False),
        _flag(rule, "wait_for_user_input", True),
        [join_turns(rasa_steps.turns(list(steps), form or "")) for steps in product(*choices)],
    )


def _wanted(step: rasa_steps.Step, name: str, value: str | None) -> str | None:
    return "" if f"slot_was_set({name})" in step.acts else value
