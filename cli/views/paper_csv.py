"""The paper's tables, curve and surfaces as CSV files."""

import csv
from collections.abc import Iterator
from pathlib import Path

from apfsba.cli.output import plain
from apfsba.cli.views.paper import STAGES
from apfsba.figures import Headline
from apfsba.operations.reproduction import Reproduction
from apfsba.records import keyed

Row = dict[str, object]
"""A line of a CSV file, by its headers."""


def write(result: Reproduction, folder: Path) -> list[Path]:
    """Every row names its task and seed, so that the files of several runs can be joined."""
    paths = []
    for name, rows in _tables(result):
        paths.append(folder / f"{name}.csv")
        records = [{"task": result.task, "seed": result.seed, **row} for row in rows]
        with paths[-1].open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(records[-1]))
            writer.writeheader()
            writer.writerows({key: _cell(value) for key, value in record.items()} for record in records)
    return paths


def _tables(result: Reproduction) -> Iterator[tuple[str, list[Row]]]:
    yield "table1-corpus", [keyed(result.corpus)]
    models: list[Row] = [{"model": "logged", **_figures(result.logged.figures)}]
    for name, stage in result.stages.items():
        models.append({"model": name, **keyed(stage.sizes), **_figures(stage.surface.best[0].figures)})
    yield "table3-learning", models
    for name, stage in result.stages.items():
        best: list[Row] = [
            {
                "policy": one.policy,
                **_figures(one.figures),
                **(_figures(one.over_mp, "over_mp_") if one.over_mp else {}),
            }
            for one in stage.surface.best
        ]
        yield f"table{STAGES[name]}-best-{name}", best
    curve: list[Row] = [
        {
            "simulated": one.simulated,
            "merged": one.merged,
            "states": one.states,
            "edges": one.edges,
            **_figures(one.figures),
        }
        for one in result.curve
    ]
    yield "learning-curve", curve
    cells: list[Row] = [
        {"stage": name, "policy": cell.family, "depth": cell.depth, "beta": cell.beta, **_figures(cell.figures)}
        for name, stage in result.stages.items()
        for cell in stage.surface.cells
    ]
    yield "surfaces", cells


def _figures(found: Headline, prefix: str = "") -> Row:
    return {
        prefix + name + suffix: round(value, 6)
        for name, values in (("tc", (found.tc, *found.tc_interval)), ("adl", (found.adl, *found.adl_interval)))
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula is marked as text."""
    if not isinstance(value, str):
        return value
    return "'" * plain(value).lstrip().startswith(("=", "+", "-", "@")) + plain(value)
