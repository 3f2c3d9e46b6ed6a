"""Tests of signals, such as `confidence < 0.5`, and the marker acts that stand for them.

A test that holds adds its marker to the user's symbol. States, the user model and the simulator then need know
nothing of signals.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from apfsba import limits
from apfsba.errors import InputError, excerpt

_PREFIX = "@when "
_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_TEST = re.compile(r"([^<>=!]*)([<>=!]+)(.*)", re.DOTALL)
_SIGNAL = re.compile(r"([^()\[\]]+)(?:\(([^()\[\]]+)\))?")


class SignalTest(NamedTuple):
    signal: str  # In lower case.
    comparison: str
    number: float
    marker: str

    def holds(self, signals: Mapping[str, float]) -> bool:
        """A missing signal fails every test."""
        value = signals.get(self.signal)
        return value is not None and _OPERATORS[self.comparison](value, self.number)


def is_marker(act: str) -> bool:
    return act.startswith(_PREFIX)


def unmarked(acts: Iterable[str]) -> list[str]:
    """The acts that were really said."""
    return [act for act in acts if not is_marker(act)]


def written(marker: str) -> str:
    """The test that a marker stands for."""
    return marker.removeprefix(_PREFIX).replace("[", "(").replace("]", ")")


def parse_test(text: str) -> SignalTest:
    """All ways to write one test give the same marker. It has square brackets, so that it is an act with no slot."""
    found = _TEST.fullmatch(text.casefold())
    named = found and _SIGNAL.fullmatch(found[1].strip())
    if not found or not named:
        raise InputError(f'{excerpt(text)} is not a test: write it like "confidence < 0.5" or "belief(food) >= 0.6"')
    comparison = found[2]
    if comparison not in _OPERATORS:
        raise InputError(f"{excerpt(text)} has the operator {excerpt(comparison)}, not one of {', '.join(_OPERATORS)}")
    try:
        number = float(found[3]) + 0.0  # The sum turns -0.0 into 0.0.
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{excerpt(text)} must end with one finite number; give each test a string of its own")
    signal = named[1].strip() + (f"({named[2].strip()})" if named[2] else "")
    marker = f"{_PREFIX}{signal.replace('(', '[').replace(')', ']')} {comparison} {repr(number).removesuffix('.0')}"
    limits.within(len(marker), limits.NAME_CHARACTERS, "characters in a test")
    return SignalTest(signal, comparison, number, marker)
