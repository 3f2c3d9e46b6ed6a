"""The test behind a live trial, which stays valid however often it is looked at (Wald 1945; Ville 1939).

Each question is a likelihood ratio between two true differences. If the second is the truth, the ratio reaches N at
any time with a chance of at most 1 in N. The sides are compared stage by stage, so that a change in the callers while
the share grows favours neither.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from apfsba.figures import Stage

LOSS = 0.05
"""The difference, either way, that a trial is built to tell."""
DISASTER = 0.2
SHARES = (0.1, 0.25, 0.5)

_TO_DECIDE = math.log(50)
_TO_CLEAR = math.log(2_000)
_TO_GROW = (math.log(3), math.log(20))  # Against a disaster, for each share after the first.
_IF_EQUAL = 0.25  # The weight of "no difference" beside "a gain", so that an equal version's trial ends too.
_LEAST_VARIANCE = 0.05  # That of a side which fails as often as `LOSS`.


class Difference(NamedTuple):
    """The trial side less the control side."""

    total: float  # The difference in each stage, times its weight.
    weight: float  # A stage's is n₁n₂ / (n₁ + n₂).
    variance: float  # Of one dialogue's score.

    @staticmethod
    def of(stages: Sequence[Stage], turn_cost: float = 0) -> "Difference":
        """In success less the cost of exchanges."""
        total = weight = 0.0
        for _, _, tried, control in stages:
            if tried.dialogues and control.dialogues:
                own = tried.dialogues * control.dialogues / (tried.dialogues + control.dialogues)
                total += own * (tried.mean(turn_cost) - control.mean(turn_cost))
                weight += own
        variances = (side.variance(turn_cost) for side in Stage.sides(stages))
        return Difference(total, weight, max(_LEAST_VARIANCE, *variances))

    @property
    def value(self) -> float:
        return self.total / self.weight if self.weight else 0

    def evidence(self, truth: float, rival: float) -> float:
        """The log likelihood ratio of one true difference over another."""
        return (truth - rival) * (self.total - self.weight * (truth + rival) / 2) / self.variance

    def against_loss(self) -> float:
        equal, better = self.evidence(0, -LOSS), self.evidence(LOSS, -LOSS)
        top = max(equal, better)
        return top + math.log(_IF_EQUAL * math.exp(equal - top) + (1 - _IF_EQUAL) * math.exp(better - top))

    def against_disaster(self) -> float:
        return self.evidence(0, -DISASTER)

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
        return Comparison(*(Difference.of(part, cost) for part in (stages, own) for cost in (0, turn_cost)))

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
    def won(self) -> bool:
        no_loss = min(self.success.against_loss(), self.objective.against_loss()) >= _TO_DECIDE
        return no_loss and self.cleared and min(self.objective.total, self.own_objective.total) >= 0

    @property
    def share(self) -> float:
        """The share of keyed conversations that the evidence warrants."""
        return SHARES[sum(self.success.against_disaster() >= needed for needed in _TO_GROW)]

    def discounted(self, design_effect: float) -> "Comparison":
        """With the variance that repeated callers really give."""
        return Comparison(*(part.discounted(design_effect) for part in self))
