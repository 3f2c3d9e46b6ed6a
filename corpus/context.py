"""What the application knew at a system turn, besides the acts: its signals, and what it could carry out."""

import sys
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from apfsba.corpus.acts import parse_act, split_act
from apfsba.corpus.memo import memoised

CONFIDENCE = "confidence"


class Context(NamedTuple):
    signals: Mapping[str, float] = MappingProxyType({})  # From the user's turn before.
    allowed: frozenset[str] | None = None  # Acts in lower case and without values. None allows all.
    probability: float | None = None  # With which the turn was chosen.


NO_CONTEXT = Context()

Given = tuple[Context, ...]
"""A dialogue's contexts as the application gave them, or () if it gave none.

Context k is that of turn 2k. If the user spoke last there is one more, for the system's ending.
"""


def split_signal(name: str) -> tuple[str, str]:
    """A signal's stem, and the slot that it is about, if any."""
    stem, _, slot = name.partition("(")
    return stem, slot[:-1]


def remembered(earlier: Mapping[str, float], signals: Mapping[str, float], slots: Iterable[str]) -> dict[str, float]:
    """The recogniser's confidence in the latest turn that gave each slot, after a turn about these slots."""
    names = [f"{CONFIDENCE}({slot})" for slot in slots]
    if CONFIDENCE in signals:
        return {**earlier, **dict.fromkeys(names, signals[CONFIDENCE])}
    return {name: value for name, value in earlier.items() if name not in names}


@memoised
def bare_act(act: str) -> str:
    """An act as `allowed` holds it."""
    return parse_act(act).bare.casefold()


@memoised
def slots_given(symbol: tuple[str, ...]) -> tuple[str, ...]:
    """The slots that a user's symbol says something about. To ask for one is not to give it."""
    return tuple({act.slot: None for act in map(split_act, symbol) if act.slot and not act.name.startswith("request")})


def recall(earlier: Mapping[str, float], given: Context, slots: Iterable[str]) -> tuple[Mapping[str, float], Context]:
    """After a user's turn that gave these slots: what is `remembered`, and the context that the manager sees."""
    if not earlier and CONFIDENCE not in given.signals:
        return earlier, given
    memory = remembered(earlier, given.signals, slots) if slots else earlier
    return memory, Context({**memory, **given.signals}, given.allowed, given.probability)


def joined(first: Context, second: Context, said: Iterable[str] = ()) -> Context:
    """The context of two turns that count as one. `said` are all the system's acts in it.

    A signal's later value holds, but the turn is only as sure as its least sure part. What either part allowed or said
    is allowed, and the chance of the whole is the product of those that are known.
    """
    signals = {**first.signals, **second.signals}
    if CONFIDENCE in first.signals:
        signals[CONFIDENCE] = min(signals[CONFIDENCE], first.signals[CONFIDENCE])
    allowed = None
    if first.allowed is not None or second.allowed is not None:
        allowed = frozenset(map(bare_act, said)).union(first.allowed or (), second.allowed or ())
    probability = first.probability or second.probability
    if first.probability and second.probability:
        probability = max(first.probability * second.probability, sys.float_info.min)
    return Context(signals, allowed, probability)


def as_given(contexts: Iterable[Context]) -> Given:
    given = tuple(contexts)
    return given if given.count(NO_CONTEXT) < len(given) else ()
