"""Fitted Q-iteration on gradient-boosted trees, which LightGBM grows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from apfsba.automaton.arrays import Floats
from apfsba.automaton.tree import Facts
from apfsba.policies.value.trees import LEAVES, RegressionTree, Trees
from apfsba.policies.value.turns import TRACE, Turns

_KEPT = 0.6  # Of the earlier rounds' fit. Shrinking it averages the rounds, and lets early targets fade.
_FADED = 0.01  # The weight below which a round's trees are dropped.
_PARAMETERS = {
    "objective": "l2",
    "num_leaves": LEAVES,
    "learning_rate": 0.18,
    "min_data_in_leaf": 20,
    "lambda_l2": 5,
    "feature_fraction": 0.35,
    "max_bin": 40,
    "use_missing": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,  # On a busy machine, threads make small fits many times slower.
    "verbose": -1,
}


class Effort(NamedTuple):
    rounds: int
    trees: int  # In each round.


def iterate(turns: Turns, rewards: Floats, others: Facts, choose: Callable[[Floats], Floats], effort: Effort) -> Trees:
    """The value of replies, if the manager goes on choosing as `choose` does.

    `choose` is given the values of `others`, and returns the value of the manager's choice at each turn.
    """
    dataset = _dataset(turns.rows, turns.weights)
    logged = np.zeros(len(turns))
    values = np.zeros(len(others))
    targets = turns.returns(rewards, logged, logged, 1)
    kept: list[RegressionTree] = []
    base = 0.0
    for age in reversed(range(effort.rounds)):
        added = _grow(dataset, targets - _KEPT * logged, effort.trees, age)
        logged = _KEPT * logged + added(turns.rows)
        values = _KEPT * values + added(others)
        targets = turns.returns(rewards, logged, choose(values), TRACE)
        base = _KEPT * base + added.base
        if _KEPT**age >= _FADED:
            kept += [tree.scaled(_KEPT**age) for tree in added.trees]
    return Trees(kept, base)


def regress(rows: Facts, targets: Floats, trees: int) -> Trees:
    return _grow(_dataset(rows), targets, trees, 0)


def _dataset(rows: Facts, weights: Floats | None = None) -> lightgbm.Dataset:
    return lightgbm.Dataset(rows.astype(np.float32), weight=weights, params=_PARAMETERS | {"feature_pre_filter": False})


def _grow(dataset: lightgbm.Dataset, targets: Floats, trees: int, seed: int) -> Trees:
    base = float(targets.mean())
    dataset.set_label(targets - base)
    booster = lightgbm.train(_PARAMETERS | {"seed": seed}, dataset, trees, keep_training_booster=True)
    return Trees([_tree(one["tree_structure"]) for one in booster.dump_model()["tree_info"]], base)


def _tree(root: dict[str, Any]) -> RegressionTree:
    tree = RegressionTree([], [])

    def visit(node: dict[str, Any]) -> None:
        if "leaf_value" in node:
            tree.leaves.append(node["leaf_value"])
            return
        first = len(tree.leaves)
        visit(node["left_child"])
        struck = (1 << len(tree.leaves)) - (1 << first)
        tree.nodes.append((node["split_feature"], math.floor(node["threshold"]) + 1, struck))
        visit(node["right_child"])

    visit(root)
    return tree
