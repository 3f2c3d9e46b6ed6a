"""Task completion (TC) and average dialogue length (ADL), as evaluation gives them and storage keeps them."""

from dataclasses import dataclass, field
from typing import ClassVar

from apfsba.records import FLAT, named

SIMULATED = "simulated"
"""The evidence behind a figure that comes from a user model."""
ESTIMATED = "estimated"
"""The evidence behind an estimate of real success, from labelled dialogues."""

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


@dataclass(frozen=True)
class Departure:
    """A way in which a manager departs from the system that wrote the logs."""

    says: str
    in_place_of: str
    when: list[str]  # What mostly holds where it does.
    turns: float  # For each logged dialogue.
    gain: float  # For each dialogue, in success less the cost of exchanges, as the critic expects it.
