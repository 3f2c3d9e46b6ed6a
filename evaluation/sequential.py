"""The test behind a live trial, which stays valid however often it is looked at (Wald 1945; Ville 1939).

Each question is a likelihood ratio between two true differences. If the second is the truth, the ratio reaches N at
any time with a chance of at most 1 in N. The sides are compared stage by stage, so that a change in the callers while
the share grows favours neither.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from typing import NamedTuple

from apfsba.figures import KeyOutcomes, Outcomes, Stage

LOSS = 0.05
"""The difference, either way, that a trial is built to tell."""
DISASTER = 0.2
SHARES = (0.1, 0.25, 0.5)

_TO_DECIDE = math.log(50)
_TO_CLEAR = math.log(2_000)
_TO_SHOW_ALONE = math.log(10)  # Against a loss, from a version's own dialogues, whatever it inherits.
_TO_GROW = (math.log(3), math.log(20))  # Against a disaster, for each share after the first.
_IF_EQUAL = 0.25  # The weight of "no difference" beside "a gain", so that an equal version's trial ends too.
_LEAST_VARIANCE = 0.05  # That of a side which fails as often as `LOSS`.
_THIN_CONTROL = 20
_LOPSIDED = 4  # Dialogues on trial for each of a thin control side.


class Difference(NamedTuple):
    """The trial side less the control side."""

    total: float  # The difference in each stage, times its weight.
    weight: float  # A stage's is n₁n₂ / (n₁ + n₂).
    variance: float  # Of one dialogue's score.

    @staticmethod
    def of(stages: Sequence[Stage], turn_cost: float) -> tuple["Difference", "Difference"]:
        """In success, and in success less the cost of exchanges."""
        success = objective = weight = 0.0
        for _, _, tried, control in stages:
            if tried.dialogues and control.dialogues:
                own = tried.dialogues * control.dialogues / (tried.dialogues + control.dialogues)
                success += own * (tried.mean() - control.mean())
                objective += own * (tried.mean(turn_cost) - control.mean(turn_cost))
                weight += own
        tried, control = Stage.sides(stages)
        return (
            Difference(success, weight, max(_LEAST_VARIANCE, tried.variance(), control.variance())),
            Difference(objective, weight, max(_LEAST_VARIANCE, tried.variance(turn_cost), control.variance(turn_cost))),
        )

    def evidence(self, truth: float, rival: float) -> float:
        """The log likelihood ratio of one true difference over another."""
        return (truth - rival) * (self.total - self.weight * (truth + rival) / 2) / self.variance

    def against_loss(self) -> float:
        equal, better = self.evidence(0, -LOSS), self.evidence(LOSS, -LOSS)
        top = max(equal, better)
        return top + math.log(_IF_EQUAL * math.exp(equal - top) + (1 - _IF_EQUAL) * math.exp(better - top))

    def against_disaster(self) -> float:
        return self.evidence(0, -DISASTER)

    @property
    def share(self) -> float:
        """The share of keyed conversations that the evidence warrants."""
        return SHARES[bisect(_TO_GROW, self.against_disaster())]

    def discounted(self, design_effect: float) -> "Difference":
        return self._replace(variance=self.variance * design_effect)


class Comparison(NamedTuple):
    """A trial's evidence: that of all the versions that it has tried, and the present one's own."""

    success: Difference
    objective: Difference
    own_success: Difference
    own_objective: Difference

    @staticmethod
    def of(stages: Sequence[Stage], version: int, turn_cost: float) -> "Comparison":
        own = [stage for stage in stages if stage.version == version]
        whole = Difference.of(stages, turn_cost)
        return Comparison(*whole, *(whole if len(own) == len(stages) else Difference.of(own, turn_cost)))

    @property
    def lost(self) -> bool:
        """Whether the trial side is worse. Shorter dialogues cannot make up for a clear loss of success."""
        return any(
            objective.evidence(-LOSS, LOSS) >= _TO_DECIDE or success.evidence(-2 * LOSS, 0) >= _TO_CLEAR
            for success, objective in (self[:2], self[2:])
        )

    @property
    def cleared(self) -> bool:
        """Whether the present version's own dialogues rule out a disaster, which no predecessor can do for it."""
        return self.own_success.against_disaster() >= _TO_CLEAR

    @property
    def replaceable(self) -> bool:
        """Whether a newer version may take over. One that lacks only evidence of its own stays to gather it."""
        return self.cleared and not self._winning

    @property
    def _winning(self) -> bool:
        if min(self.objective.total, self.own_objective.total) < 0:
            return False
        return min(self.success.against_loss(), self.objective.against_loss()) >= _TO_DECIDE

    @property
    def won(self) -> bool:
        if not self.cleared or not self._winning:
            return False
        return min(self.own_success.against_loss(), self.own_objective.against_loss()) >= _TO_SHOW_ALONE

    def discounted(self, design_effect: float) -> "Comparison":
        """With the variance that repeated callers really give."""
        return Comparison(*(part.discounted(design_effect) for part in self))


class Decision(NamedTuple):
    lost_on: Sequence[Stage]  # The evidence for a withdrawal, or nothing.
    won: bool
    share: float  # That the evidence warrants.
    behind: bool  # Whether the version's own dialogues do worse than the control's, however uncertainly.


def decide(
    stages: Sequence[Stage],
    version: int,
    turn_cost: float,
    record: Callable[[], Outcomes],
    keys: Callable[[], Sequence[KeyOutcomes]],
) -> Decision:
    """What the outcomes so far say of the version on trial. `stages` are oldest first.

    `record` gives the control version's latest dialogues. It and `keys` are slow, and are called only if need be.
    """
    found = Comparison.of(stages, version, turn_cost)
    lost_on = stages if found.lost else _lost_alone(stages, turn_cost, record)
    won = not lost_on and found.won and found.discounted(design_effect(keys())).won
    return Decision(lost_on, won, found.success.share, found.own_objective.total < 0)


def despite_missing(decision: Decision, stages: Sequence[Stage], unlabelled: Sequence[Stage]) -> Decision:
    """What stands of a win and a share if the outcomes that have not come are all failures, or all successes.

    Often one kind comes later than the other, or never. A worse version then shows only in how many labels it has.
    """
    if not unlabelled:
        return decision
    extremes = [Difference.of(_completed(stages, unlabelled, success), 0)[0] for success in (False, True)]
    return decision._replace(
        won=decision.won and all(one.against_loss() >= _TO_DECIDE for one in extremes),
        share=min(decision.share, *(one.share for one in extremes)),
    )


def _completed(stages: Sequence[Stage], unlabelled: Sequence[Stage], success: bool) -> list[Stage]:
    found = {(one.version, one.share): (one.tried, one.control) for one in stages}
    for version, share, *missing in unlabelled:
        known = found.get((version, share), (Outcomes(), Outcomes()))
        added = (Outcomes(side.dialogues, side.dialogues * success) for side in missing)
        tried, control = map(Outcomes.total, zip(known, added, strict=True))
        found[version, share] = tried, control
    return [Stage(*key, *sides) for key, sides in found.items()]


def _lost_alone(stages: Sequence[Stage], turn_cost: float, record: Callable[[], Outcomes]) -> list[Stage]:
    """While hardly any outcome comes from the control side, a version can still lose to that side's record."""
    if not stages:
        return []
    version, share, tried, control = stages[-1]
    if not control.dialogues < _THIN_CONTROL <= tried.dialogues or tried.dialogues < _LOPSIDED * control.dialogues:
        return []
    against = [Stage(version, share, tried, record())]
    return against if Comparison.of(against, version, turn_cost).lost else []


def design_effect(keys: Sequence[KeyOutcomes]) -> float:
    """How much more the difference varies because one caller's dialogues are alike.

    The smaller side counts for more, as it does in the difference.
    """
    if not keys:
        return 1
    dialogues = sum(one.keys * one.dialogues for one in keys)
    rate = sum(one.keys * one.successes for one in keys) / dialogues
    effect = 0.0
    for tried in (True, False):
        side = [one for one in keys if one.tried == tried]
        amount = sum(one.keys * one.dialogues for one in side)
        successes = sum(one.keys * one.successes for one in side)
        independent = successes * (1 - rate) ** 2 + (amount - successes) * rate**2
        clustered = sum(one.keys * (one.successes - one.dialogues * rate) ** 2 for one in side)
        effect += (1 - amount / dialogues) * (clustered / independent if independent else 1)
    return max(1, effect)
