"""Commands that compare many configurations."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Whole
from apfsba.cli.files import Logs
from apfsba.cli.output import note, progress_bar, show
from apfsba.cli.parser import PATH_OBJECT, command

if TYPE_CHECKING:
    from apfsba.evaluation.sweeps.grid import Grid


class _Cells(NamedTuple):
    """Which cells to measure, and where."""

    policies: tuple[str, ...]
    depths: str
    betas: str
    dialogues: int
    jobs: int | None
    cluster: str | None

    def grid(self, copies: int) -> "Grid":
        from apfsba.evaluation.sweeps.grid import Grid

        return Grid.parse(self.policies or ("mpp", "ap", "tcp"), self.depths, self.betas, copies)


_cells = arguments.bundle(
    "cells",
    _Cells,
    arguments.policies("a path policy, such as tcp or tcp:gamma=0.9; repeat for more (default: mpp, ap and tcp)"),
    click.option("--depths", default="1:10", metavar="LIST", help="such as 1,3,5 or 2:20:2 (default: 1:10)"),
    click.option("--betas", default="0:1:0.1", metavar="LIST", help="values of β, likewise (default: 0:1:0.1)"),
    arguments.dialogues(10_000, "dialogues to simulate in each cell"),
    click.option("--jobs", type=Whole(1, 1024), help="processes to use (default: one for each core)"),
    click.option("--cluster", metavar="ADDRESS", help="a Dask scheduler, whose workers have apfsba installed"),
)


@command(exclusive=("jobs", "cluster"))
@click.option(
    "--version",
    "versions",
    multiple=True,
    metavar="N",
    help="a version's number or tag; repeat for more (default: the active one)",
)
@arguments.users
@arguments.seed("of every cell")
@_cells
def sweep(versions: tuple[str, ...], users: str | None, seed: int, cells: _Cells) -> None:
    """Try the path policies over a grid of depth and β.

    Cells are stored as they finish, and a rerun skips them. The best are measured again with a fresh seed.
    """
    from apfsba.cli.views import sweep as views
    from apfsba.evaluation.sweeps.workers import Workers
    from apfsba.operations import sweeps

    grid = cells.grid(len(versions) or 1)
    workers = Workers(cells.jobs, cells.cluster)
    database = arguments.open_database()
    with progress_bar() as progress:
        result = sweeps.sweep(database, versions, grid, users, cells.dialogues, seed, workers, progress)
    show(result, views.sweep)


@command(exclusive=("jobs", "cluster"))
@files.task
@click.option("--out", type=PATH_OBJECT, metavar="DIR", help="write the tables as CSV, and the figures, here")
@arguments.dialogues(50_000, "dialogues to learn from online", flag="--learn")
@arguments.seed("of the split and the simulation")
@_cells
@files.logs()
def reproduce(task: str, out: Path | None, learn: int, seed: int, cells: _Cells, logs: Logs) -> None:
    """Run the paper's whole experiment on any logs.

    It needs no database. Figures need the plotting extra: pip install 'apfsba[plot]'.
    """
    from importlib.util import find_spec

    from apfsba.cli.views import paper, paper_csv
    from apfsba.evaluation.sweeps.workers import Workers
    from apfsba.operations import reproduction
    from apfsba.tasks.file import load_task

    loaded = load_task(task)
    grid = cells.grid(2)
    workers = Workers(cells.jobs, cells.cluster)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    written = []
    with progress_bar() as progress:
        logged = logs.read(progress)
        result = reproduction.reproduce(logged, loaded, grid, learn, cells.dialogues, seed, workers, progress)
        if out:
            progress("writing files", 0, 0)
            written += paper_csv.write(result, out)
        if out and find_spec("matplotlib"):
            from apfsba.cli.views import paper_figures

            written += paper_figures.write(result, out)
    show(result, paper.reproduction)
    if out:
        note(f"Wrote {len(written)} files in {out}")
        if not find_spec("matplotlib"):
            note("The figures need matplotlib: pip install 'apfsba[plot]'")
