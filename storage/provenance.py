"""How a version was made, and the real dialogues behind its groups of users: the columns `making` and `users`."""

from dataclasses import dataclass, field
from typing import Any

from apfsba.figures import RealFigures
from apfsba.records import FLAT, as_dict, named


@dataclass(frozen=True)
class Tally:
    """A set of real dialogues, and their own figures."""

    user_set: str = field(default="", metadata=named("set"))  # A hash that names the set.
    dialogues: int = field(default=0, metadata=named("calls"))
    completed: int = 0
    turns: int = 0

    @staticmethod
    def from_stored(stored: Any) -> "Tally":
        return Tally(stored["set"], stored["calls"], stored["completed"], stored["turns"])

    def figures(self) -> RealFigures:
        return RealFigures(self.dialogues, self.completed / self.dialogues, self.turns / self.dialogues)


@dataclass(frozen=True)
class Following:
    """How well the automaton and the network each predict held-out system turns."""

    automaton: float
    network: float
    turns: int
    dialogues: int  # The real ones that both learned from.
    well_enough: bool  # False if the automaton falls short beyond doubt.


@dataclass(frozen=True)
class RuleFindings:
    """How far the task's success rule can be trusted on a version's real dialogues."""

    dialogues: int = 0
    passed: int = 0  # By the rule alone.
    labelled: int = 0
    false_passes: int = 0  # Passed by the rule, and labelled a failure.
    false_failures: int = 0
    useless: list[str] = field(default_factory=list)  # Warnings about useless managers, found once for each line.

    @property
    def contradicted(self) -> bool:
        """Whether the rule is wrong about more than a fifth of the labels."""
        return 5 * (self.false_passes + self.false_failures) > self.labelled


@dataclass(frozen=True)
class OutcomeFindings:
    """What the labelled dialogues say about a version."""

    dialogues: int  # The labelled ones that the old system's figures are of.
    success: float
    success_interval: list[float]
    choice: str  # Why the policy that learns from outcomes is served, or is not.
    no_estimate: str | None = None  # Why real success cannot be estimated.
    simulation: str | None = None  # Why sessions do not simulate.
    simulation_tried_at: int = 0  # The labelled dialogues when simulation was last found not to help.


@dataclass(frozen=True)
class SessionFacts:
    """What a session simulated, and whether its version was promoted."""

    seed: int
    batch: int | None
    simulated: int
    merged: int
    promoted: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """A field that older versions lack needs a default, which `from_stored` then gives them."""

    session: SessionFacts | None = field(default=None, metadata=FLAT)  # None unless a session made the version.
    policies: list[str]  # The configurations that were asked for.
    evaluation: int  # Dialogues for each configuration and group of users.
    cross_validated: bool
    following: Following | None = None
    taken: int
    rule: RuleFindings | None = None  # None if release 0.1.0 made the version.
    split_given: bool = False  # Whether `init` was given a split.
    labels: int = 0  # Stands for the labels of its line when it was made.
    growth: int = 0  # Likewise for the dialogues that had given way to a longer form.
    simulated_at: int = 0  # The real training dialogues when its line last simulated.
    outcomes: OutcomeFindings | None = None  # None unless its dialogues have labels of both kinds.
    amends: int | None = None  # If it is an amendment, the measured version whose counts it has.

    @staticmethod
    def from_stored(stored: Any) -> "Provenance":
        session = None
        if "reason" in stored:
            session = SessionFacts(**{key: stored[key] for key in SessionFacts.__match_args__})
        following = stored.get("following")
        rule = stored.get("rule")
        return Provenance(
            session=session,
            policies=stored["policies"],
            evaluation=stored["evaluation"],
            cross_validated=stored["cross_validated"],
            following=Following(**following) if following else None,
            taken=stored["taken"],
            rule=RuleFindings(**rule) if rule else None,
            split_given=stored.get("split_given", False),
            simulated_at=stored.get("simulated_at", 0),
            labels=stored.get("labels", 0),
            growth=stored.get("growth", 0),
            outcomes=OutcomeFindings(**stored["outcomes"]) if "outcomes" in stored else None,
            amends=stored.get("amends"),
        )

    def to_stored(self, kind: str) -> dict[str, object]:
        """As a version of this kind stores it, which is also how `report --json` prints it."""
        stored = as_dict(self)
        del stored["split_given"]
        for key in ("labels", "simulated_at", "growth", "outcomes", "amends"):
            if not stored[key]:
                del stored[key]
        if self.rule is None:
            del stored["following"], stored["rule"]
        elif kind == "init":
            stored = {"split_given": self.split_given} | stored
        elif self.split_given:
            stored["split_given"] = True
        return stored
