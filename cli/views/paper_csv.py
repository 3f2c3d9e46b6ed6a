"""The paper's tables, curve and surfaces as CSV files."""

import csv
from collections.abc import Iterator
from pathlib import Path

from apfsba.cli.output import plain
from apfsba.cli.views.paper import SIZES, STAGES
from apfsba.cli.views.parts import Record


def write(result: Record, folder: Path) -> list[Path]:
    """Every row names its task and seed, so that the files of several runs can be joined."""
    paths = []
    for name, rows in _tables(result):
        paths.append(folder / f"{name}.csv")
        records = [{"task": result["task"], "seed": result["seed"], **row} for row in rows]
        with paths[-1].open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(records[-1]))
            writer.writeheader()
            writer.writerows({key: _cell(value) for key, value in record.items()} for record in records)
    return paths


def _tables(result: Record) -> Iterator[tuple[str, list[Record]]]:
    yield "table1-corpus", [result["corpus"]]
    stages = [
        {"model": stage} | {key: result[stage][key] for key in SIZES} | _figures(result[stage]["best"][0])
        for stage in STAGES
    ]
    yield "table3-learning", [{"model": "logged"} | _figures(result["logged"]), *stages]
    for stage, number in STAGES.items():
        rows = [
            {"policy": one["policy"]} | _figures(one) | (_figures(one["over_mp"], "over_mp_") if one["over_mp"] else {})
            for one in result[stage]["best"]
        ]
        yield f"table{number}-best-{stage}", rows
    sizes = ("simulated", "merged", "states", "edges")
    yield "learning-curve", [{key: point[key] for key in sizes} | _figures(point) for point in result["curve"]]
    cells = [
        {"stage": stage, "policy": cell["family"], "depth": cell["depth"], "beta": cell["beta"]} | _figures(cell)
        for stage in STAGES
        for cell in result[stage]["cells"]
    ]
    yield "surfaces", cells


def _figures(found: Record, prefix: str = "") -> Record:
    return {
        prefix + name + suffix: round(value, 6)
        for name in ("tc", "adl")
        for suffix, value in zip(("", "_low", "_high"), (found[name], *found[f"{name}_interval"]), strict=True)
    }


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula is marked as text."""
    if not isinstance(value, str):
        return value
    return "'" * plain(value).lstrip().startswith(("=", "+", "-", "@")) + plain(value)
