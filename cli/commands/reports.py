"""Commands that say how things stand."""

import sys
import time
from argparse import Namespace
from contextlib import suppress
from functools import partial

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import console, progress_bar, show


def register(commands: Commands) -> None:
    commands.add("status", status)
    parser = commands.add("report", report)
    parser.add_argument("--version", metavar="N", help="show this version in full, by its number or tag")
    parser.add_argument("--last", type=whole(1, 10_000), default=12, metavar="N", help="versions to list (default: 12)")
    parser.add_argument("--watch", action="store_true", help="follow a running daemon, until Ctrl-C")
    parser = commands.add("evaluate", evaluate)
    arguments.add_version(parser)
    policy = "such as mp or tcp:depth=5,beta=0.5; repeat for more (default: the one that the version serves)"
    parser.add_argument("--policy", action="append", default=[], metavar="SPEC", help=policy)
    arguments.add_users(parser)
    arguments.add_dialogues(parser, 20_000, "dialogues to simulate")
    arguments.add_seed(parser)
    parser = commands.add("score", score)
    arguments.add_version(parser)
    files.add_files(parser)


def status(args: Namespace) -> None:
    """Show the daemon, the pointers, the queue and the latest sessions."""
    from apfsba.cli.views import state
    from apfsba.operations import control

    show(args, control.status(arguments.open_database(args)), state.status)


def report(args: Namespace) -> None:
    """Show TC and ADL across versions, or one version in full."""
    from rich.console import Group
    from rich.live import Live

    from apfsba.cli.views import report as views
    from apfsba.operations import reports

    fetch = partial(reports.report, arguments.open_database(args), args.version, args.last)
    view, result = views.version if args.version else views.history, fetch()
    if not args.watch:
        show(args, result, view)
        return
    shown = None
    with suppress(KeyboardInterrupt), Live(console=console(), auto_refresh=False, redirect_stdout=False) as live:
        while True:
            if result != shown and sys.stdout.isatty() and not args.json:
                live.update(Group(*view(result)), refresh=True)
            elif result != shown:
                show(args, result, view)
                sys.stdout.flush()
            time.sleep(1)
            shown, result = result, fetch()


def evaluate(args: Namespace) -> None:
    """Measure a version with any policy and group of users."""
    from apfsba.cli.views import report as views
    from apfsba.operations.measurement import evaluate_version

    database = arguments.open_database(args)
    with progress_bar() as progress:
        result = evaluate_version(database, args.version, args.policy, args.users, args.dialogues, args.seed, progress)
    show(args, result, views.evaluation)


def score(args: Namespace) -> None:
    """Measure how well a version predicts the turns of real dialogues."""
    from apfsba.cli.views.score import scores
    from apfsba.operations.measurement import score_version

    with progress_bar() as progress:
        result = score_version(arguments.open_database(args), args.version, files.read_files(args, progress))
    show(args, result, scores)
