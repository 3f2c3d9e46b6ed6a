"""Sweeps over stored versions. Cells are stored as they finish, so a rerun goes on where the last one stopped."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from apfsba.daemon import groups
from apfsba.evaluation.sweeps.grid import Grid
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.evaluation.sweeps.surface import FreshRun, Surface, summarise
from apfsba.evaluation.sweeps.workers import Workers
from apfsba.figures import Figures
from apfsba.progress import Progress, counter, silent
from apfsba.records import FLAT, named
from apfsba.storage import results, versions
from apfsba.storage.database import Database
from apfsba.storage.versions import Name


@dataclass(frozen=True)
class SweptVersion:
    version: int
    task: str
    users: str
    logged_dialogues: int = field(metadata=named("calls"))
    measured: int  # Cells.
    reused: int
    surface: Surface = field(metadata=FLAT)


@dataclass(frozen=True)
class Sweep:
    dialogues: int  # In each cell.
    seed: int
    grid: Grid = field(metadata=FLAT)
    versions: list[SweptVersion]


def sweep(
    database: Database,
    names: Sequence[Name],
    grid: Grid,
    users: str | None,
    dialogues: int,
    seed: int,
    workers: Workers,
    progress: Progress = silent,
) -> Sweep:
    """The grid for each of these versions, by default the active one."""
    with database.read() as connection:
        numbers = dict.fromkeys(versions.get(connection, name).id for name in names or [None])
    swept = [_one(database, number, grid, users, dialogues, seed, workers, progress) for number in numbers]
    return Sweep(dialogues, seed, grid, swept)


def _one(
    database: Database,
    number: int,
    grid: Grid,
    users: str | None,
    dialogues: int,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> SweptVersion:
    _, model, group = groups.open_version(database, number, users)
    basis = group.name, group.tally.user_set, seed, dialogues
    with database.read() as connection:
        stored = results.of(connection, number, "sweep")
    figures = {one.policy: one.figures for one in stored if one.basis == basis}
    snapshot = Snapshot.of(model, group.logs)
    rows = grid.all_rows()
    missing = [(snapshot, [cell for cell in row if cell not in figures]) for row in rows]
    todo = sum(len(row) for _, row in missing)
    advance = counter(progress, f"sweeping version {number}", todo)

    def store(_: str, found: dict[str, Figures]) -> None:
        new = [group.result(cell, seed, one) for cell, one in found.items()]
        with database.write() as connection:
            results.store(connection, number, "sweep", new)
        figures.update(found)
        advance(len(new))

    workers.run(missing, dialogues, seed, store)
    progress("measuring the best cells afresh", 0, 0)
    return SweptVersion(
        version=number,
        task=model.space.task.name,
        users=group.name,
        logged_dialogues=group.tally.dialogues,
        measured=todo,
        reused=sum(map(len, rows)) - todo,
        surface=summarise(grid, figures, FreshRun(workers, snapshot, dialogues, seed)),
    )
