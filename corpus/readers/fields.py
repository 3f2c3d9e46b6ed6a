"""Checked access to the parsed records of other toolkits, and their acts in our notation."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from apfsba import limits
from apfsba.corpus.acts import Act
from apfsba.corpus.context import CONFIDENCE, NO_CONTEXT, Context
from apfsba.corpus.context_fields import checked_signals
from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.identity import content_id
from apfsba.corpus.written_acts import as_written, one_value
from apfsba.errors import InputError, excerpt

T = TypeVar("T")
Records = Iterable[tuple[str, Any]]
"""Parsed JSON values, each after its origin."""

NO_DOMAIN = ("", "general")
_KINDS: dict[type, str] = {list: "a list", dict: "an object", str: "a string"}


def field(record: object, key: str, kind: type[T], default: T | None = None) -> T:
    """`record[key]`, which must be of `kind`. With a default it may also be absent or null."""
    if not isinstance(record, dict):
        raise InputError(f'expected an object with "{key}", not {excerpt(record)}')
    value = record.get(key)
    if value is None:
        value = default
    if not isinstance(value, kind):
        raise InputError(f'"{key}" is missing or is not {_KINDS[kind]}')
    return value


def plain_value(value: object) -> str | None:
    """A slot's value as text. Lists, objects and very long strings have no place in an act."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float) and 0 < len(text := str(value)) <= limits.ACT_CHARACTERS // 2:
        return text
    return None


def act(name: object, slot: object = "", value: object = None) -> str:
    """Write an act so that it reads back as the same three parts."""
    if not isinstance(name, str) or not name.strip() or "(" in name or ")" in name:
        raise InputError(f"{excerpt(name)} cannot be the name of an act")
    if not isinstance(slot, str) or "(" in slot or ")" in slot or "=" in slot:
        raise InputError(f"{excerpt(slot)} cannot be the name of a slot")
    text = plain_value(value) if slot else None
    return str(Act(name, slot, text and one_value(text)))


def in_domain(domain: str, slot: str) -> str:
    """A slot's name with its domain or service, so that two of one name stay apart."""
    domain = domain.strip()
    return slot if domain.lower() in NO_DOMAIN else "-".join(filter(None, (domain, slot.strip())))


def heard_with(confidence: object) -> Context:
    """The context of a user's turn, from its recogniser's confidence if the log has it."""
    return NO_CONTEXT if confidence is None else Context(checked_signals({CONFIDENCE: confidence}))


def with_content_id(dialogue: Dialogue) -> Dialogue:
    """Make an id unique that its format lets repeat, in a way that survives moving the file."""
    written = replace(dialogue, turns=tuple(map(as_written, dialogue.turns)))
    return replace(dialogue, id=content_id(str(dialogue.id), written.bare_digest()))
