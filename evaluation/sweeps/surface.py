"""What a finished grid says: TC over depth and β, and each policy's best cell, measured afresh."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from apfsba import limits
from apfsba.evaluation.simulated import Evaluation
from apfsba.evaluation.sweeps.grid import Grid
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.evaluation.sweeps.workers import Workers
from apfsba.figures import Figures, Headline
from apfsba.policies.names import BASELINE
from apfsba.records import FLAT

_FRESH_TIMES = 5


@dataclass(frozen=True)
class Cell:
    family: str  # One of the grid's policies.
    depth: int
    beta: float
    policy: str
    figures: Headline = field(metadata=FLAT)


@dataclass(frozen=True)
class BestCell:
    policy: str
    seed: int
    figures: Figures = field(metadata=FLAT)
    over_mp: Headline | None  # None for MP itself.


@dataclass(frozen=True)
class Surface:
    mp: Headline
    cells: list[Cell]
    best: list[BestCell]  # MP, and then one for each policy.


class FreshRun:
    """Another seed than the grid's, and more dialogues. The best of many noisy cells is partly the luckiest."""

    def __init__(self, workers: Workers, snapshot: Snapshot, cell_dialogues: int, grid_seed: int) -> None:
        self._workers = workers
        self._snapshot = snapshot
        self.dialogues = min(_FRESH_TIMES * cell_dialogues, limits.SIMULATED_DIALOGUES)
        self.seed = grid_seed + 1
        self._found: dict[str, Evaluation] = {}

    def evaluate(self, *policies: str) -> list[Evaluation]:
        new = [policy for policy in policies if policy not in self._found]
        self._found |= self._workers.evaluate(self._snapshot, new, self.dialogues, self.seed)
        return [self._found[policy] for policy in policies]


def summarise(grid: Grid, figures: Mapping[str, Figures], fresh: FreshRun) -> Surface:
    """Every cell, then MP and the best cells. The best has the highest TC, then the lowest ADL, then comes first."""
    cells: list[Cell] = []
    chosen = [BASELINE]
    for policy in grid.policies:
        own = [
            Cell(policy, depth, beta, cell, figures[cell].headline())
            for depth, row in zip(grid.depths, grid.rows(policy), strict=True)
            for beta, cell in zip(grid.betas, row, strict=True)
        ]
        cells += own
        chosen.append(max(own, key=lambda cell: (cell.figures.tc, -cell.figures.adl)).policy)
    found = fresh.evaluate(*chosen)
    changes = [None, *(one.minus(found[0]).figures() for one in found[1:])]
    best = [
        BestCell(policy, fresh.seed, one.figures(), change)
        for policy, one, change in zip(chosen, found, changes, strict=True)
    ]
    return Surface(figures[BASELINE].headline(), cells, best)
