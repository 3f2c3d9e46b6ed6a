"""Commands that compare many configurations."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import note, progress_bar, show

if TYPE_CHECKING:
    from apfsba.evaluation.sweeps.grid import Grid


def register(commands: Commands) -> None:
    parser = commands.add("sweep", sweep)
    version = "a version's number or tag; repeat for more (default: the active one)"
    parser.add_argument("--version", action="append", default=[], metavar="N", help=version)
    arguments.add_users(parser)
    arguments.add_seed(parser, "of every cell")
    _add_grid(parser)
    parser = commands.add("reproduce", reproduce)
    files.add_task(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the tables as CSV, and the figures, here")
    arguments.add_dialogues(parser, 50_000, "dialogues to learn from online", flag="--learn")
    arguments.add_seed(parser, "of the split and the simulation")
    _add_grid(parser)
    files.add_files(parser)


def _add_grid(parser: ArgumentParser) -> None:
    policy = "a path policy, such as tcp or tcp:gamma=0.9; repeat for more (default: mpp, ap and tcp)"
    parser.add_argument("--policy", action="append", default=[], metavar="SPEC", help=policy)
    parser.add_argument("--depths", default="1:10", metavar="LIST", help="such as 1,3,5 or 2:20:2 (default: 1:10)")
    parser.add_argument("--betas", default="0:1:0.1", metavar="LIST", help="values of β, likewise (default: 0:1:0.1)")
    arguments.add_dialogues(parser, 10_000, "dialogues to simulate in each cell")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=whole(1, 1024), metavar="N", help="processes to use (default: one for each core)")
    where.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, whose workers have apfsba installed")


def _grid(args: Namespace, copies: int) -> "Grid":
    from apfsba.evaluation.sweeps.grid import Grid

    return Grid.parse(args.policy or ("mpp", "ap", "tcp"), args.depths, args.betas, copies)


def sweep(args: Namespace) -> None:
    """Try the path policies over a grid of depth and β.

    Cells are stored as they finish, and a rerun skips them. The best are measured again with a fresh seed.
    """
    from apfsba.cli.views import sweep as views
    from apfsba.evaluation.sweeps.workers import Workers
    from apfsba.operations import sweeps

    grid, workers = _grid(args, len(args.version) or 1), Workers(args.jobs, args.cluster)
    database = arguments.open_database(args)
    with progress_bar() as progress:
        result = sweeps.sweep(database, args.version, grid, args.users, args.dialogues, args.seed, workers, progress)
    show(args, result, views.sweep)


def reproduce(args: Namespace) -> None:
    """Run the paper's whole experiment on any logs.

    It needs no database. Figures need the plotting extra: pip install 'apfsba[plot]'.
    """
    from importlib.util import find_spec

    from apfsba.cli.views import paper, paper_csv
    from apfsba.evaluation.sweeps.workers import Workers
    from apfsba.operations import reproduction
    from apfsba.tasks.file import load_task

    task, grid, workers = load_task(args.task), _grid(args, 2), Workers(args.jobs, args.cluster)
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    written = []
    with progress_bar() as progress:
        logs = files.read_files(args, progress)
        result = reproduction.reproduce(logs, task, grid, args.learn, args.dialogues, args.seed, workers, progress)
        if args.out:
            progress("writing files", 0, 0)
            written += paper_csv.write(result, args.out)
        if args.out and find_spec("matplotlib"):
            from apfsba.cli.views import paper_figures

            written += paper_figures.write(result, args.out)
    show(args, result, paper.reproduction)
    if args.out:
        note(f"Wrote {len(written)} files in {args.out}")
        if not find_spec("matplotlib"):
            note("The figures need matplotlib: pip install 'apfsba[plot]'")
