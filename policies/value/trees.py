"""A sum of small regression trees, evaluated without branches (Lucchese et al. 2015, "QuickScorer").

Each node knows the leaves on its "no" side. Every node of every tree is tested at once, a "yes" strikes those leaves
out, and a row's leaf is the first that is left.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apfsba.automaton.arrays import Floats
from apfsba.automaton.tree import Facts

LEAVES = 15
_ROWS_AT_ONCE = 512


class RegressionTree(NamedTuple):
    nodes: list[
        tuple[int, int, int]
    ]  # A feature, the threshold that it must reach, and the leaves struck out, as bits.
    leaves: list[float]  # From the "no" side to the "yes" side.

    def scaled(self, factor: float) -> "RegressionTree":
        return RegressionTree(self.nodes, [round(factor * value, 6) for value in self.leaves])


class Trees:
    def __init__(self, trees: Sequence[RegressionTree], base: float = 0) -> None:
        self.trees = list(trees)
        self.base = base
        nodes = np.zeros((LEAVES - 1, len(trees), 3), np.int64)  # (node, tree) Spare nodes strike nothing out.
        leaves = np.zeros((len(trees), LEAVES))
        for number, (tests, values) in enumerate(trees):
            nodes[: len(tests), number] = np.reshape(tests, (-1, 3))
            leaves[number, : len(values)] = values
        self._features = nodes[:, :, 0].copy()
        self._thresholds = nodes[:, :, 1:2].astype(np.uint8)
        self._struck = nodes[:, :, 2:].astype(np.uint16)
        self._leaves = leaves.ravel()
        self._first_leaf = LEAVES * np.arange(len(trees))[:, None]

    def __call__(self, rows: Facts) -> Floats:
        if len(rows) > _ROWS_AT_ONCE:
            return np.concatenate([self(rows[at : at + _ROWS_AT_ONCE]) for at in range(0, len(rows), _ROWS_AT_ONCE)])
        if len(rows) < 64:  # NumPy is quickest along the last axis, so the longer one goes there.
            yes = rows.take(self._features, axis=1) >= self._thresholds[:, :, 0]  # (row, node, tree)
            struck = np.bitwise_or.reduce(yes * self._struck[:, :, 0], axis=1).T
        else:
            yes = rows.T.copy().take(self._features, axis=0) >= self._thresholds  # (node, tree, row)
            struck = np.bitwise_or.reduce(yes * self._struck, axis=0)
        leaf = np.bitwise_count(struck & ~(struck + 1))  # The ones below the lowest zero.
        values: Floats = self._leaves.take(self._first_leaf + leaf).sum(axis=0) + self.base
        return values.round(9)
