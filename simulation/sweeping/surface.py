"""What a finished grid says: TC over depth and β, and each policy's best cell, measured afresh."""

from collections.abc import Mapping
from typing import Any

from apfsba.automaton.model import Model
from apfsba.corpus import limits
from apfsba.policies.manager import Manager
from apfsba.simulation.evaluation import Change, Evaluation, evaluate
from apfsba.simulation.sweeping.cells import Figures
from apfsba.simulation.sweeping.grid import BASELINE, Grid
from apfsba.simulation.users import Users

_FRESH_TIMES = 5
_KEPT = ("tc", "tc_interval", "adl", "adl_interval")


def change_figures(change: Change) -> Figures:
    return {
        key: value
        for name, estimate in change._asdict().items()
        for key, value in ((name, estimate.value), (f"{name}_interval", list(estimate.interval())))
    }


class FreshRun:
    """Another seed than the grid's, and more dialogues. The best of many noisy cells is partly the luckiest."""

    def __init__(self, model: Model, users: Users, cell_dialogues: int, grid_seed: int) -> None:
        self._model, self._users = model, users
        self.dialogues, self.seed = min(_FRESH_TIMES * cell_dialogues, limits.SIMULATED_DIALOGUES), grid_seed + 1
        self.baseline = self.evaluate(BASELINE)

    def evaluate(self, policy: str) -> Evaluation:
        return evaluate(Manager(self._model, policy), self._users, self.dialogues, self.seed)

    def beside_baseline(self, policy: str) -> Figures:
        found = self.baseline if policy == BASELINE else self.evaluate(policy)
        change = None if policy == BASELINE else change_figures(found.minus(self.baseline))
        return {"policy": policy, "seed": self.seed, **found.figures(), "over_mp": change}


def summarise(grid: Grid, figures: Mapping[str, Figures], fresh: FreshRun) -> dict[str, Any]:
    """Every cell, then MP and the best cells. The best has the highest TC, then the lowest ADL, then comes first."""
    cells, best = [], [fresh.beside_baseline(BASELINE)]
    for policy in grid.policies:
        own: list[dict[str, Any]] = [
            {"family": policy, "depth": depth, "beta": beta, "policy": cell} | {k: figures[cell][k] for k in _KEPT}
            for depth, row in zip(grid.depths, grid.rows(policy), strict=True)
            for beta, cell in zip(grid.betas, row, strict=True)
        ]
        top = max(own, key=lambda cell: (cell["tc"], -cell["adl"]))
        cells += own
        best.append(fresh.beside_baseline(top["policy"]))
    return {"mp": {key: figures[BASELINE][key] for key in _KEPT}, "cells": cells, "best": best}
