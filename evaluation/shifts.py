"""The tests behind alerts: has a bad event become more common in the latest dialogues?

Each test takes `totals`, where item i is how many of the first i dialogues had the event. It compares a few windows,
all of which end at the latest dialogue, with the usual rate by a likelihood ratio. The threshold is high enough for a
look after every dialogue, which `benchmarks/alerts.py` measures. No test keeps any state.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

WINDOWS = (20, 40, 80, 160, 320, 640)
HISTORY = 2_000
"""The most dialogues that a test looks back over."""

_TO_RAISE = 11  # Log likelihood ratios.
_TO_CLEAR = 5
_FEWEST_DIALOGUES = 10
_FEWEST_EVENTS = 5
_TOLERATED = 0.05  # A gap under a promise that must not alert, however many dialogues show it.
_WELL_UNDER = 0.1
_LEAST_FALL = 0.05
_LEAST_UNSEEN = 0.1
_OWN_UNSEEN = 0.5  # What the manager itself may add to the usual rate, as a share of it.
_LEAST_NEW = 0.02
_TINY = 1e-3


class Count(NamedTuple):
    events: int
    dialogues: int

    @property
    def rate(self) -> float:
        return self.events / self.dialogues


class Shift(NamedTuple):
    evidence: float
    latest: Count
    usual: float  # The rate that it was compared with.


def running_totals(events: Iterable[bool]) -> list[int]:
    return list(accumulate(events, initial=0))


def under_promise(failures: Sequence[int], promised: float) -> Shift | None:
    """Whether success is well under a promised share."""
    usual = 1 - promised

    def test(latest: Count) -> Shift | None:
        if latest.rate < usual + _WELL_UNDER:
            return None
        return Shift(_own_fit(latest) - _fit(latest, usual + _TOLERATED), latest, usual)

    return _strongest(failures, test)


def fall(failures: Sequence[int]) -> Shift | None:
    """Whether the latest dialogues fail more often than those before them."""
    dialogues = min(len(failures) - 1, HISTORY)
    events = failures[-1] - failures[-1 - dialogues]

    def test(latest: Count) -> Shift | None:
        return _above(latest, Count(events - latest.events, dialogues - latest.dialogues), _LEAST_FALL)

    return _strongest(failures, test)


def more_unseen(unseen: Sequence[int], usual: Count) -> Shift | None:
    """Whether more dialogues reach an unseen state than is usual.

    The usual rate is that of the logs. A manager that talks otherwise than they do, or explores, has a higher one.
    """
    margin = min(_OWN_UNSEEN * usual.events, _LEAST_UNSEEN * usual.dialogues, usual.dialogues - usual.events)
    tolerated = Count(usual.events + int(margin), usual.dialogues)
    shift = _strongest(unseen, lambda latest: _above(latest, tolerated, _LEAST_UNSEEN))
    return shift._replace(usual=usual.rate) if shift else None


def new_habit(said: Sequence[int], learned_from: int) -> Shift | None:
    """Whether an act is too common to have been missing by chance from so many training dialogues."""
    never = Count(0, learned_from)
    return _strongest(said, lambda latest: _above(latest, never, _LEAST_NEW))


def _above(latest: Count, usual: Count, least: float) -> Shift | None:
    if not usual.dialogues or latest.rate < usual.rate + least:
        return None
    pooled = Count(latest.events + usual.events, latest.dialogues + usual.dialogues)
    return Shift(_own_fit(latest) + _own_fit(usual) - _own_fit(pooled), latest, usual.rate)


def _strongest(totals: Sequence[int], test: Callable[[Count], Shift | None]) -> Shift | None:
    """The window with the most evidence, of those that no shorter window shows to be over."""
    dialogues = len(totals) - 1
    if dialogues < _FEWEST_DIALOGUES:
        return None
    shorter: list[Count] = []
    found = []
    for window in WINDOWS:
        size = min(window, dialogues)
        latest = Count(totals[-1] - totals[-1 - size], size)
        shift = test(latest) if latest.events >= _FEWEST_EVENTS else None
        if shift and shift.evidence >= _TO_RAISE and not any(_is_over(shift, since) for since in shorter):
            found.append(shift)
        shorter.append(latest)
    return max(found, default=None)


def _is_over(shift: Shift, since: Count) -> bool:
    return _fit(since, shift.usual) - _fit(since, shift.latest.rate) >= _TO_CLEAR


def _fit(count: Count, rate: float) -> float:
    """The log likelihood of a rate that is not quite certain."""
    rate = min(max(rate, _TINY), 1 - _TINY)
    return count.events * math.log(rate) + (count.dialogues - count.events) * math.log(1 - rate)


def _own_fit(count: Count) -> float:
    parts = count.events, count.dialogues - count.events
    return sum(part * math.log(part / count.dialogues) for part in parts if part)
