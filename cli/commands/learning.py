"""Commands that run learning sessions."""

import os
from dataclasses import replace

import click

from apfsba import limits
from apfsba.cli import arguments
from apfsba.cli.arguments import Whole, number
from apfsba.cli.output import log_to_stderr, progress_bar, show
from apfsba.cli.parser import command
from apfsba.daemon.options import SIMULATED, SessionOptions


def _options(options: SessionOptions, dialogues: int | None, seed: int, batch: int | None) -> SessionOptions:
    return replace(options, dialogues=dialogues, seed=seed, batch=batch)


_session = arguments.bundle(
    "options",
    _options,
    click.option(
        "--dialogues",
        type=Whole(0, limits.SIMULATED_DIALOGUES),
        help=f"dialogues to simulate in a session (default: {SIMULATED:,}, or fewer where that would change little)",
    ),
    arguments.seed(),
    click.option(
        "--batch",
        type=Whole(1),
        help="dialogues between merges; 1 is the paper's algorithm to the letter (default: it grows with the model)",
    ),
    arguments.evaluation,
)


@command()
@number("--sessions", Whole(1), 1, "how many to run")
@click.option("--allow-missing", is_flag=True, help="take dialogues without the values they lack")
@_session
def learn(sessions: int, allow_missing: bool, options: SessionOptions) -> None:
    """Run learning sessions now."""
    from apfsba.cli.views import changes
    from apfsba.operations import learning

    database = arguments.open_database()
    with progress_bar() as progress:
        result = learning.learn(database, sessions, replace(options, allow_missing=allow_missing), progress)
    show(result, changes.learn)


@command(json=False)
@click.option(
    "--every",
    "--cron",
    default="5m",
    metavar="WHEN",
    help='an interval like 30s, 5m or 2h, or a cron expression like "0 3 * * *" (default: 5m)',
)
@_session
def daemon(every: str, options: SessionOptions) -> None:
    """Run learning sessions on a schedule, until stopped.

    The first runs at once. After five sessions with no gain it idles, until dialogues arrive or head is moved. It
    takes a steady trickle of dialogues fifty at a time, or once a day.
    """
    from apfsba.daemon.runner import Daemon
    from apfsba.daemon.schedule import parse_schedule

    log_to_stderr()
    if not Daemon(arguments.open_database(), options).run(parse_schedule(every)):
        os._exit(0)  # A session is deep in array code, and would hold up an ordinary exit.
