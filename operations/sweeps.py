"""Sweeps over stored versions. Cells are stored as they finish, so a rerun goes on where the last one stopped."""

from collections.abc import Sequence
from typing import Any

from apfsba.daemon import groups
from apfsba.evaluation.simulated import Figures
from apfsba.evaluation.sweeps.grid import Grid
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.evaluation.sweeps.surface import FreshRun, summarise
from apfsba.evaluation.sweeps.workers import Workers
from apfsba.progress import Progress, counter, silent
from apfsba.storage import results, versions
from apfsba.storage.database import Database
from apfsba.storage.versions import Name


def sweep(
    database: Database,
    names: Sequence[Name],
    grid: Grid,
    users: str | None,
    dialogues: int,
    seed: int,
    workers: Workers,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The grid for each of these versions, by default the active one."""
    with database.read() as connection:
        numbers = dict.fromkeys(versions.get(connection, name).id for name in names or [None])
    swept = [_one(database, number, grid, users, dialogues, seed, workers, progress) for number in numbers]
    return {"dialogues": dialogues, "seed": seed, **grid._asdict(), "versions": swept}


def _one(
    database: Database,
    number: int,
    grid: Grid,
    users: str | None,
    dialogues: int,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> dict[str, Any]:
    _, model, group = groups.open_version(database, number, users)
    basis = {"users": group.name, "user_set": group.tally["set"], "seed": seed, "dialogues": dialogues}
    with database.read() as connection:
        stored = results.of(connection, number, "sweep")
    figures = {one["policy"]: one for one in stored if basis.items() <= one.items()}
    snapshot, rows = Snapshot.of(model, group.logs), grid.all_rows()
    missing = [(snapshot, [cell for cell in row if cell not in figures]) for row in rows]
    todo = sum(len(row) for _, row in missing)
    advance = counter(progress, f"sweeping version {number}", todo)

    def store(_: str, found: dict[str, Figures]) -> None:
        new = {cell: basis | {"policy": cell, "calls": group.tally["calls"]} | one for cell, one in found.items()}
        with database.write() as connection:
            results.store(connection, number, "sweep", new.values())
        figures.update(new)
        advance(len(new))

    workers.run(missing, dialogues, seed, store)
    progress("measuring the best cells afresh", 0, 0)
    return {
        "version": number,
        "task": model.space.task.name,
        "users": group.name,
        "calls": group.tally["calls"],
        "measured": todo,
        "reused": sum(map(len, rows)) - todo,
        **summarise(grid, figures, FreshRun(workers, snapshot, dialogues, seed)),
    }
