"""Task completion (TC) and average dialogue length (ADL), with intervals and the causes of failure."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apfsba.automaton.arrays import Floats
from apfsba.corpus.dialogue import USER
from apfsba.errors import InputError
from apfsba.evaluation.influence import influence
from apfsba.evaluation.intervals import Z, wilson
from apfsba.figures import Failures, Figures, Headline
from apfsba.policies.manager import Manager
from apfsba.simulation.simulator import BATCH, Batch, Simulator
from apfsba.simulation.users import Users

ENDINGS = ("system", "user", "turn limit")


class Estimate(NamedTuple):
    value: float
    variance: float

    def interval(self, z: float = Z) -> tuple[float, float]:
        margin = z * math.sqrt(self.variance)
        return self.value - margin, self.value + margin

    @staticmethod
    def pooled(estimates: Sequence["Estimate"], weights: Sequence[float]) -> "Estimate":
        """The weighted mean of independent estimates."""
        shares = np.divide(weights, sum(weights))
        values, variances = np.transpose(estimates)
        return Estimate(float(shares @ values), float(np.square(shares) @ variances))


class Change(NamedTuple):
    tc: Estimate
    adl: Estimate

    def figures(self) -> Headline:
        return Headline(self.tc.value, self.tc.interval(), self.adl.value, self.adl.interval())


@dataclass(frozen=True)
class Evaluation:
    passed: NDArray[np.int8]  # (dialogue,)
    lengths: NDArray[np.int16]  # (dialogue,)
    influence: Floats  # (2, logged dialogue) As `influence` gives it. Training users have none here.
    failures: Failures

    @property
    def tc(self) -> Estimate:
        return _estimate(self.passed, self.influence[0])

    @property
    def adl(self) -> Estimate:
        return _estimate(self.lengths, self.influence[1])

    def minus(self, other: "Evaluation") -> Change:
        """The paired difference from an evaluation with the same users, seed and number of dialogues."""
        slopes = self.influence - other.influence
        return Change(
            _estimate(self.passed - other.passed, slopes[0]), _estimate(self.lengths - other.lengths, slopes[1])
        )

    def figures(self) -> Figures:
        tc, variance = self.tc
        adl = self.adl
        worth = tc * (1 - tc) / variance if 0 < tc < 1 else len(self.passed)
        tc_interval = wilson(tc, min(worth, self.influence.shape[1] or worth))
        shortest, longest = adl.interval()
        return Figures(tc, tc_interval, adl.value, (max(shortest, 0.0), longest), len(self.passed), self.failures)


def _estimate(outcomes: NDArray[Any], slopes: Floats) -> Estimate:
    """A mean, whose variance is the simulation's own plus that of resampling the real dialogues."""
    return Estimate(float(outcomes.mean()), float(outcomes.var() / len(outcomes) + np.square(slopes).sum()))


def evaluate(
    manager: Manager, users: Users, dialogues: int, seed: int, advance: Callable[[int], None] = lambda _: None
) -> Evaluation:
    if dialogues < 1:
        raise InputError("an evaluation needs at least one dialogue")
    passed, lengths, traced = [], [], []
    failed: Counter[tuple[int, int]] = Counter()
    for batch in Simulator(manager, users).run(dialogues, [seed], BATCH if users.logs else 0):
        passed.append(batch.passed.astype(np.int8))
        lengths.append(batch.lengths.astype(np.int16))
        traced += [batch] if batch.steps else []
        failed.update(_failed(batch))
        advance(len(batch.finals))
    slopes = influence(users.user_model, users.logs, traced) if users.logs else np.zeros((2, 0))
    space = manager.model.space
    ended_by: Counter[str] = Counter()
    unmet: Counter[str] = Counter()
    for (attributes, ending), count in failed.items():
        ended_by[ENDINGS[ending]] += count
        unmet.update(dict.fromkeys(space.task.unmet(space.attribute_sets[attributes]), count))
    return Evaluation(
        np.concatenate(passed),
        np.concatenate(lengths),
        slopes,
        Failures(_shares(ended_by, dialogues), _shares(unmet, dialogues)),
    )


def _shares(counts: Counter[str], dialogues: int) -> dict[str, float]:
    return {name: count / dialogues for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))}


def endings(batch: Batch, dialogues: NDArray[Any]) -> NDArray[Any]:
    """Who ended these dialogues, as places in `ENDINGS`. A hang-up act counts as the user's ending."""
    final = batch.space.parts(batch.finals[dialogues])
    return np.where(batch.cut[dialogues], 2, (final.turn == USER) | batch.space.hangs_up[final.user])


def _failed(batch: Batch) -> dict[tuple[int, int], int]:
    """Failures counted by final attribute set and ending."""
    failed = np.flatnonzero(~batch.passed)
    keys = batch.space.parts(batch.finals[failed]).attributes * len(ENDINGS) + endings(batch, failed)
    values, counts = np.unique(keys, return_counts=True)
    return {divmod(key, len(ENDINGS)): count for key, count in zip(values.tolist(), counts.tolist(), strict=True)}
