"""Fitted Q-iteration on gradient-boosted trees, which LightGBM grows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from apfsba.automaton.arrays import Floats
from apfsba.policies.value.situations import Rows
from apfsba.policies.value.turns import Turns

TRACE = 0.5
"""λ: how far a return trusts what really followed, against the fitted value of the next turn."""

_KEPT = 0.6  # Of the earlier rounds' fit. Shrinking it averages the rounds, and lets early targets fade.
_PARAMETERS = {
    "objective": "none",
    "num_leaves": 15,
    "learning_rate": 0.12,
    "min_data_in_leaf": 20,
    "lambda_l2": 5,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,  # On a busy machine, threads make small fits many times slower.
    "verbose": -1,
}


class Effort(NamedTuple):
    rounds: int
    trees: int  # In each round.


class Trees:
    """A fitted sum of trees. Its text is LightGBM's own format, which holds numbers and no code."""

    def __init__(self, text: str, base: float) -> None:
        self.text = text
        self.base = base
        self._booster = lightgbm.Booster(model_str=text)

    def __call__(self, rows: Rows) -> Floats:
        values: Floats = np.asarray(self._booster.predict(rows, num_threads=1)) + self.base
        return values

    def contributions(self, rows: Rows) -> Floats:
        """(row, feature) What each feature adds to each row's value (its Shapley value)."""
        return np.asarray(self._booster.predict(rows, pred_contrib=True, num_threads=1))[:, :-1]


def iterate(turns: Turns, rewards: Floats, others: Rows, choose: Callable[[Floats], Floats], effort: Effort) -> Trees:
    """The value of replies, if the manager goes on choosing as `choose` does.

    `choose` is given the values of `others`, and returns the value of the manager's choice at each turn.
    """
    booster = _booster(turns.rows)
    nothing = np.zeros(len(turns))
    targets = turns.returns(rewards, nothing, nothing, 1)
    base = float(targets.mean())
    logged = nothing
    values = np.zeros(len(others))
    grown = nothing  # All trees at full weight, as LightGBM adds them up.
    ages = []
    for age in reversed(range(effort.rounds)):
        first = booster.current_iteration()
        _grow(booster, grown + targets - base - _KEPT * logged, effort.trees)
        added = booster.current_iteration() - first
        ages += [age] * added
        on_logged, on_others = (_part(booster, rows, first, added) for rows in (turns.rows, others))
        grown = grown + on_logged
        logged = _KEPT * logged + on_logged
        values = _KEPT * values + on_others
        targets = turns.returns(rewards, base + logged, choose(base + values), TRACE)
    for tree, (age, shape) in enumerate(zip(ages, _leaf_counts(booster), strict=True)):
        for leaf in range(shape):
            booster.set_leaf_output(tree, leaf, _KEPT**age * booster.get_leaf_output(tree, leaf))
    return Trees(booster.model_to_string(), base)


def regress(rows: Rows, targets: Floats, trees: int) -> Trees:
    booster = _booster(rows)
    _grow(booster, targets - targets.mean(), trees)
    return Trees(booster.model_to_string(), float(targets.mean()))


def _booster(rows: Rows) -> lightgbm.Booster:
    return lightgbm.Booster(_PARAMETERS, lightgbm.Dataset(rows, np.zeros(len(rows)), params=_PARAMETERS))


def _grow(booster: lightgbm.Booster, targets: Floats, trees: int) -> None:
    curvature = np.ones(len(targets), np.float32)

    def squared_error(predicted: Any, _: object) -> tuple[Any, Any]:
        return predicted - targets, curvature

    for _ in range(trees):
        booster.update(fobj=squared_error)


def _part(booster: lightgbm.Booster, rows: Rows, first: int, trees: int) -> Floats:
    if not trees:
        return np.zeros(len(rows))
    return np.asarray(booster.predict(rows, start_iteration=first, num_iteration=trees, num_threads=1))


def _leaf_counts(booster: lightgbm.Booster) -> list[int]:
    lines = booster.model_to_string().splitlines()
    return [int(line.partition("=")[2]) for line in lines if line.startswith("num_leaves=")]
