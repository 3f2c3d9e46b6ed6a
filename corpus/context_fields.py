"""The fields `signals`, `allowed` and `probability`, checked as they come from a log or from a program."""

import re
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from math import isfinite, nan
from typing import Any
from unicodedata import normalize

from apfsba import limits
from apfsba.corpus.act_names import is_name, is_slot
from apfsba.corpus.context import NO_CONTEXT, Context, bare_act
from apfsba.corpus.memo import memoised
from apfsba.corpus.written_acts import read_acts
from apfsba.errors import InputError, excerpt

FIELDS = frozenset(Context._fields)
_SIGNAL = re.compile(r"\s*([\w.-]+)\s*(?:\(\s*([\w.-]+(?: [\w.-]+)?)\s*\))?\s*")


def signal_name(name: object) -> str:
    """A signal's name as it is stored. It has no room for a value or a sentence."""
    if isinstance(name, str):
        limits.within(len(name), limits.SIGNAL_CHARACTERS, "characters in a signal's name")
        if found := _SIGNAL.fullmatch(normalize("NFC", name)):
            stem, slot = found.groups()
            if not is_name(stem) or (slot and not is_slot(slot)):
                raise InputError(
                    f"the signal's name {excerpt(name)} holds what reads like a value, and names are stored"
                )
            return (f"{stem}({slot})" if slot else stem).casefold()
    raise InputError(f"{excerpt(name)} is not a signal's name: write name or name(slot), in letters, digits and _ . -")


@memoised
def _signal_names(names: tuple[str, ...]) -> tuple[str, ...]:
    limits.within(len(names), limits.SIGNALS, "signals in a turn")
    tidy = tuple(map(signal_name, names))
    if len(set(tidy)) < len(tidy):
        raise InputError(f"the signal {excerpt(max(tidy, key=tidy.count))} is given twice")
    return tidy


def _number(value: Any) -> float:
    """NaN for what is no number. Unlike `float`, an array takes no text."""
    try:
        return float(array("d", [value])[0])
    except (TypeError, ValueError, OverflowError):
        return nan


def _shown(value: object) -> str:
    if isinstance(value, int) and not isfinite(_number(value)):
        return "too large"
    return f"the text {excerpt(value)}" if isinstance(value, str) else excerpt(value)


def checked_signals(signals: object) -> Mapping[str, float]:
    """A copy with tidy names and plain floats. A signal that is None is missing."""
    if signals is None:
        return NO_CONTEXT.signals
    if not isinstance(signals, dict | Mapping):
        raise InputError(f'"signals" is {excerpt(signals)}, not an object of names and numbers')
    names = _signal_names(tuple(signals))
    with suppress(TypeError, ValueError, OverflowError):
        values = array("d", list(signals.values())).tolist()
        if isfinite(sum(values)):
            return dict(zip(names, values, strict=True))
    given = {name: value for name, value in zip(names, signals.values(), strict=True) if value is not None}
    for name, value in given.items():
        if not isfinite(_number(value)):
            raise InputError(f"the signal {excerpt(name)} is {_shown(value)}, not a finite number")
    return {name: _number(value) for name, value in given.items()}


@memoised
def _bare_acts(acts: tuple[str, ...]) -> frozenset[str]:
    limits.within(len(acts), limits.ALLOWED_ACTS, "allowed acts")
    return frozenset(bare_act(act) for text in acts for act in read_acts(text))


def checked_allowed(allowed: object) -> frozenset[str] | None:
    """The acts in lower case and without values. Equal lists share a set."""
    if allowed is None:
        return None
    if isinstance(allowed, list) or (isinstance(allowed, Iterable) and not isinstance(allowed, str | Mapping)):
        with suppress(TypeError, AttributeError):
            return _bare_acts(tuple(allowed))
    raise InputError(f'"allowed" is {excerpt(allowed)}, not a list of acts')


def checked_probability(probability: object) -> float | None:
    if probability is None:
        return None
    if isinstance(probability, bool) or not 0 < (number := _number(probability)) <= 1:
        raise InputError(f'"probability" is {_shown(probability)}, not a number above 0 and at most 1')
    return number


def of_turn(by_user: bool, fields: Mapping[str, object]) -> Context:
    """What one turn's fields say."""
    context = Context(
        checked_signals(fields.get("signals")),
        checked_allowed(fields.get("allowed")),
        checked_probability(fields.get("probability")),
    )
    if not by_user and context.signals:
        raise InputError("signals belong to the user's turn that they follow, and this turn is the system's")
    if by_user and (context.allowed or context.probability):
        key = "allowed" if context.allowed else "probability"
        raise InputError(f"\"{key}\" belongs to a turn of the system's, and this one is the user's")
    return Context(context.signals) if by_user else context


def as_fields(by_user: bool, context: Context) -> dict[str, object]:
    """The fields that `of_turn` reads."""
    if by_user:
        return {"signals": dict(sorted(context.signals.items()))} if context.signals else {}
    allowed = None if context.allowed is None else sorted(context.allowed)
    fields = {"allowed": allowed, "probability": context.probability}
    return {key: value for key, value in fields.items() if value is not None}
