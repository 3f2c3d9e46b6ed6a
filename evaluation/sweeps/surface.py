"""What a finished grid says: TC over depth and β, and each policy's best cell, measured afresh."""

from collections.abc import Mapping
from typing import Any

from apfsba import limits
from apfsba.evaluation.simulated import Evaluation, Figures, headline
from apfsba.evaluation.sweeps.grid import BASELINE, Grid
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.evaluation.sweeps.workers import Workers

_FRESH_TIMES = 5


class FreshRun:
    """Another seed than the grid's, and more dialogues. The best of many noisy cells is partly the luckiest."""

    def __init__(self, workers: Workers, snapshot: Snapshot, cell_dialogues: int, grid_seed: int) -> None:
        self._workers, self._parcel = workers, snapshot
        self.dialogues, self.seed = min(_FRESH_TIMES * cell_dialogues, limits.SIMULATED_DIALOGUES), grid_seed + 1
        self._found: dict[str, Evaluation] = {}

    def evaluate(self, *policies: str) -> list[Evaluation]:
        new = [policy for policy in policies if policy not in self._found]
        self._found |= self._workers.evaluate(self._parcel, new, self.dialogues, self.seed)
        return [self._found[policy] for policy in policies]


def summarise(grid: Grid, figures: Mapping[str, Figures], fresh: FreshRun) -> dict[str, Any]:
    """Every cell, then MP and the best cells. The best has the highest TC, then the lowest ADL, then comes first."""
    cells, chosen = [], [BASELINE]
    for policy in grid.policies:
        own: list[dict[str, Any]] = [
            {"family": policy, "depth": depth, "beta": beta, "policy": cell} | headline(figures[cell])
            for depth, row in zip(grid.depths, grid.rows(policy), strict=True)
            for beta, cell in zip(grid.betas, row, strict=True)
        ]
        cells += own
        chosen.append(max(own, key=lambda cell: (cell["tc"], -cell["adl"]))["policy"])
    found = fresh.evaluate(*chosen)
    changes = [None, *(one.minus(found[0]).figures() for one in found[1:])]
    best = [
        {"policy": policy, "seed": fresh.seed, **one.figures(), "over_mp": change}
        for policy, one, change in zip(chosen, found, changes, strict=True)
    ]
    return {"mp": headline(figures[BASELINE]), "cells": cells, "best": best}
