"""Task completion (TC) and average dialogue length (ADL), as evaluation gives them and storage keeps them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from apfsba.records import FLAT, named

SIMULATED = "simulated"
"""The evidence behind a figure that comes from a user model."""
ESTIMATED = "estimated"
"""The evidence behind an estimate of real success, from labelled dialogues."""

LIVE = "live"
"""The evidence behind a figure from real dialogues that the version itself held."""

Interval = tuple[float, float]


@dataclass(frozen=True)
class Headline:
    """TC and ADL, or a change in them, with 95% intervals."""

    tc: float
    tc_interval: Interval
    adl: float
    adl_interval: Interval

    def headline(self) -> "Headline":
        """Without what a subclass adds."""
        return Headline(self.tc, self.tc_interval, self.adl, self.adl_interval)


@dataclass(frozen=True)
class Failures:
    """Shares of all dialogues, the largest first."""

    ended_by: dict[str, float]
    unmet: dict[str, float]


@dataclass(frozen=True)
class Figures(Headline):
    """What one evaluation found."""

    leading_keys: ClassVar = ("dialogues",)

    dialogues: int
    failures: Failures


@dataclass(frozen=True)
class Result:
    """An evaluation, and how it was made."""

    leading_keys: ClassVar[tuple[str, ...]] = ("policy", "users", "user_set", "seed", "dialogues", "calls")

    policy: str
    users: str
    user_set: str
    logged_dialogues: int = field(metadata=named("calls"))  # Those behind the users.
    seed: int
    figures: Figures = field(metadata=FLAT)
    evidence: str = SIMULATED

    @property
    def basis(self) -> tuple[str, str, int, int]:
        """Results under one task are comparable only if this is equal."""
        return self.users, self.user_set, self.seed, self.figures.dialogues


@dataclass(frozen=True)
class FreshResult(Result):
    """A result that was just measured. `evaluate` and `diff` print its keys in another order than `report`."""

    leading_keys = ()


@dataclass(frozen=True)
class RealFigures:
    """Of logged or live dialogues."""

    dialogues: int = field(metadata=named("calls"))
    tc: float
    adl: float


class Outcomes(NamedTuple):
    """Sums over real dialogues, from which their means and spreads follow."""

    dialogues: int = 0
    successes: int = 0
    turns: int = 0
    squared_turns: int = 0
    successful_turns: int = 0

    @staticmethod
    def total(parts: Iterable["Outcomes"]) -> "Outcomes":
        return Outcomes(*map(sum, zip(*parts, strict=True)))

    def mean(self, turn_cost: float = 0) -> float:
        """Of success less the cost of exchanges. An exchange is two turns."""
        return (self.successes - turn_cost / 2 * self.turns) / self.dialogues

    def variance(self, turn_cost: float = 0) -> float:
        if not self.dialogues:
            return 0
        squares = self.successes - turn_cost * self.successful_turns + (turn_cost / 2) ** 2 * self.squared_turns
        return squares / self.dialogues - self.mean(turn_cost) ** 2


class KeyOutcomes(NamedTuple):
    """A key's labelled dialogues on one side of a trial, and how many keys have had the same."""

    tried: bool
    dialogues: int
    successes: int
    keys: int


class Stage(NamedTuple):
    """A stretch of a trial in which one version had one share."""

    version: int
    share: float
    tried: Outcomes
    control: Outcomes

    @staticmethod
    def sides(stages: Sequence["Stage"]) -> tuple[Outcomes, Outcomes]:
        """The trial side and the control side, over all these stages."""
        if len(stages) == 1:
            return stages[0].tried, stages[0].control
        return Outcomes.total([one.tried for one in stages]), Outcomes.total([one.control for one in stages])


@dataclass(frozen=True)
class Departure:
    """A way in which a manager departs from the system that wrote the logs."""

    says: str
    in_place_of: str
    when: list[str]  # What mostly holds where it does.
    turns: float  # For each logged dialogue.
    gain: float  # For each dialogue, in success less the cost of exchanges, as the critic expects it.
