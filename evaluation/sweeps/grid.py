"""The configurations that a sweep tries: path policies by depth by β."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from apfsba import limits
from apfsba.errors import InputError, excerpt
from apfsba.policies.names import BASELINE
from apfsba.policies.registry import POLICIES, parse_spec

_AXES = {"depth", "beta"}


class Grid(NamedTuple):
    policies: tuple[str, ...]  # Each with any parameters that stay fixed, such as `tcp:gamma=0.9`.
    depths: tuple[int, ...]
    betas: tuple[float, ...]

    @staticmethod
    def parse(policies: Sequence[str], depths: str, betas: str, copies: int = 1) -> "Grid":
        """Read axes written like `1,3,5` or `0:1:0.1`, for a grid that is to be run so many times."""
        names, ranges = (
            tuple(dict.fromkeys(map(_family, policies))),
            (_ranges("depths", depths), _ranges("betas", betas)),
        )
        sizes = (sum(count for _, _, count in axis) for axis in ranges)
        limits.within(copies * len(names) * math.prod(sizes), limits.GRID_CELLS, "cells in the grid")
        deep, aware = ({first + i * step for first, step, count in axis for i in range(count)} for axis in ranges)
        return Grid(names, tuple(map(int, _checked("depth", deep))), _checked("beta", aware))

    def cell(self, policy: str, depth: int, beta: float) -> str:
        return str(parse_spec(f"{policy}{',' if ':' in policy else ':'}depth={depth},beta={beta}"))

    def rows(self, policy: str) -> list[list[str]]:
        """(depth, β) One policy's cells. Those of one row share their path values."""
        return [[self.cell(policy, depth, beta) for beta in self.betas] for depth in self.depths]

    def all_rows(self) -> list[list[str]]:
        return [[BASELINE], *(row for policy in self.policies for row in self.rows(policy))]


def _family(text: str) -> str:
    spec = parse_spec(text)
    if not spec.values.keys() >= _AXES:
        swept = ", ".join(name for name, policy in POLICIES.items() if policy.parameters.keys() >= _AXES)
        raise InputError(f"{spec.name} has no depth and beta to sweep; choose from {swept}")
    if any(axis in text.casefold() for axis in _AXES):
        raise InputError(f"{excerpt(text)} fixes what the grid varies; use --depths and --betas")
    fixed = [pair for pair in str(spec).partition(":")[2].split(",") if pair.partition("=")[0] not in _AXES]
    return f"{spec.name}:{','.join(fixed)}" if fixed else spec.name


def _ranges(axis: str, text: str) -> list[tuple[float, float, int]]:
    """The first value, step and number of values of each part."""
    ranges = []
    for part in text.split(","):
        try:
            numbers = list(map(float, part.split(":")))
            first, last, step = [*numbers, *numbers, 1] if len(numbers) == 1 else [*numbers, 1][: max(3, len(numbers))]
            if not (first <= last and 0 < step < math.inf):
                raise ValueError
            ranges.append((first, step, int(min((last - first) / step + 1e-9, 1e18)) + 1))
        except ValueError:
            raise InputError(f"--{axis} has {excerpt(part)}, not a number or a rising range FIRST:LAST:STEP") from None
    return ranges


def _checked(key: str, values: set[float]) -> tuple[float, ...]:
    return tuple(sorted({parse_spec(f"mpp:{key}={round(value, 10) + 0:.12g}").values[key] for value in values}))
