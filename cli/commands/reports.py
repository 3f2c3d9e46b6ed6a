"""Commands that say how things stand."""

import sys
import time
from contextlib import suppress
from functools import partial

import click

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Whole, number
from apfsba.cli.files import Logs
from apfsba.cli.output import console, progress_bar, show, wants_json
from apfsba.cli.parser import command


@command()
def status() -> None:
    """Show the daemon, the pointers, the queue, any alerts and the latest sessions."""
    from apfsba.cli.views import state
    from apfsba.operations import control

    show(control.status(arguments.open_database()), state.status)


@command()
@click.option("--version", metavar="N", help="show this version in full, by its number or tag")
@number("--last", Whole(1, 10_000), 12, "versions to list")
@click.option("--watch", is_flag=True, help="follow a running daemon, until Ctrl-C")
def report(version: str | None, last: int, watch: bool) -> None:
    """Compare with the old bot, and show TC and ADL across versions or for one."""
    from rich.console import Group
    from rich.live import Live

    from apfsba.cli.views import report as views
    from apfsba.operations import reports

    fetch = partial(reports.report, arguments.open_database(), version, last)
    view = views.version if version else views.history
    result = fetch()
    if not watch:
        show(result, view)
        return
    shown = None
    with suppress(KeyboardInterrupt), Live(console=console(), auto_refresh=False, redirect_stdout=False) as live:
        while True:
            if result != shown and sys.stdout.isatty() and not wants_json():
                live.update(Group(*view(result)), refresh=True)
            elif result != shown:
                show(result, view)
                sys.stdout.flush()
            time.sleep(1)
            shown = result
            result = fetch()


@command()
@arguments.version
@arguments.policies("such as mp or tcp:depth=5,beta=0.5; repeat for more (default: the one that the version serves)")
@arguments.users
@arguments.dialogues(20_000, "dialogues to simulate")
@arguments.seed()
def evaluate(version: str | None, policies: tuple[str, ...], users: str | None, dialogues: int, seed: int) -> None:
    """Measure a version with any policy and group of users."""
    from apfsba.cli.views import report as views
    from apfsba.operations.measurement import evaluate_version

    database = arguments.open_database()
    with progress_bar() as progress:
        result = evaluate_version(database, version, policies, users, dialogues, seed, progress)
    show(result, views.evaluation)


@command()
@arguments.version
@files.logs()
def score(version: str | None, logs: Logs) -> None:
    """Measure how well a version predicts the turns of real dialogues."""
    from apfsba.cli.views.score import scores
    from apfsba.operations.measurement import score_version

    with progress_bar() as progress:
        result = score_version(arguments.open_database(), version, logs.read(progress))
    show(result, scores)
