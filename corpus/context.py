"""What the application knew at a system turn, besides the acts: its signals, and what it could carry out."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

CONFIDENCE = "confidence"


class Context(NamedTuple):
    signals: Mapping[str, float] = MappingProxyType({})  # From the user's turn before.
    allowed: frozenset[str] | None = None  # Acts in lower case and without values. None allows all.
    probability: float | None = None  # With which the turn was chosen.


NO_CONTEXT = Context()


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
