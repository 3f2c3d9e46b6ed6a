"""The rows of a table that belong to one dialogue, and the dialogue that they make."""

import math
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

from apfsba import limits
from apfsba.corpus import times
from apfsba.corpus.context import as_given
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue, Turn, describe, join_contexts, join_turns
from apfsba.corpus.readers import cells
from apfsba.errors import InputError, excerpt

FIXED = ("role", "group", "success")
"""The details on which a dialogue's rows must agree."""

_ALTERNATING = (SYSTEM, USER) * (limits.TURNS // 2)


@dataclass(slots=True)
class Rows:
    origin: str
    turns: list[Turn] = field(default_factory=list)
    orders: list[float] = field(default_factory=list)
    times: list[str] = field(default_factory=list)  # Each row's, if the table has times and does not number its turns.
    details: dict[str, Any] = field(default_factory=dict)
    noted: object = None  # A row with these cells for its fixed details has nothing new to `note`.
    first: float = math.inf
    spoilt: bool = False  # With a turn missing it would be a dialogue that never took place.

    def note(self, order: float, row: list[str], columns: dict[str, int]) -> None:
        """Take the dialogue's details from a row."""
        for key, at in columns.items():
            if (value := cells.detail(key, row[at])) is not None:
                self._note_one(key, value, order)
        self.first = min(self.first, order)

    def _note_one(self, key: str, value: object, order: float) -> None:
        earlier = self.details.setdefault(key, value)
        if key in FIXED and earlier != value:
            raise InputError(f'"{key}" is {excerpt(value)}, but an earlier row has {excerpt(earlier)}')
        if order < self.first:
            self.details[key] = value

    def followed_by(self, later: "Rows") -> "Rows":
        """With its rows from the next export in the file, which either goes on with it or has it from the start."""
        if self.spoilt or later.spoilt:
            return replace(self, spoilt=True)
        shorter, longer = sorted((self._forwards(), later._forwards()), key=lambda rows: len(rows.turns))
        if longer._begins_with(shorter):
            return replace(longer, details=shorter.details | longer.details)
        for key, value in later.details.items():
            self._note_one(key, value, later.first)
        return replace(
            self, turns=self.turns + later.turns, orders=self.orders + later.orders, times=self.times + later.times
        )

    def _begins_with(self, other: "Rows") -> bool:
        pairs = (self.turns, other.turns), (self.orders, other.orders), (self.times, other.times)
        return all(own[: len(start)] == start for own, start in pairs)

    def _forwards(self) -> "Rows":
        if not _newest_first(self.times):
            return self
        details = self.details | {"time": self.times[-1].strip()}
        return replace(self, turns=self.turns[::-1], times=self.times[::-1], details=details)

    def dialogue(self, name: str) -> Dialogue:
        rows = self._forwards()
        turns = rows.turns
        if self.orders != sorted(set(self.orders)):
            turns = _by_number(self.orders, turns)
        speakers, acts, contexts = zip(*turns, strict=True)
        whole = acts if speakers == _ALTERNATING[: len(turns)] else join_turns(turns)
        given = join_contexts(turns) if as_given(contexts) else ()
        return describe(whole, rows.details | {"id": name}, self.origin, given)


def _by_number(orders: list[float], turns: list[Turn]) -> list[Turn]:
    """Rows that share a number stay in the file's order. If they only repeat a turn or an exchange, it counts once."""
    ordered = []
    for _, pairs in groupby(sorted(zip(orders, turns, strict=True), key=itemgetter(0)), key=itemgetter(0)):
        ordered += _once([turn for turn, _ in groupby(turn for _, turn in pairs)])
    return ordered


def _once(turns: list[Turn]) -> list[Turn]:
    for size in range(1, len(turns) // 2 + 1):
        if not len(turns) % size and turns == turns[:size] * (len(turns) // size):
            return turns[:size]
    return turns


def _newest_first(written: list[str]) -> bool:
    """Whether the times fall from the first row to the last and never rise, whichever way round the dates are."""
    if not written or written[0] == written[-1]:
        return False
    for day_first in (True, False):
        first, last = (_seconds(text, day_first) for text in (written[0], written[-1]))
        if not first > last:
            return False
        if not all(one >= following for one, following in pairwise(_seconds(text, day_first) for text in written)):
            return False
    return True


def _seconds(text: str, day_first: bool) -> float:
    """NaN for what is no time."""
    time = times.parse(text.strip(), day_first)
    return times.seconds(time) if time else math.nan
