"""Commands that run learning sessions."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from apfsba.cli import arguments
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import log_to_stderr, progress_bar, show
from apfsba.daemon.options import SessionOptions


def register(commands: Commands) -> None:
    parser = commands.add("learn", learn)
    parser.add_argument("--sessions", type=whole(1), default=1, metavar="N", help="how many to run (default: 1)")
    parser.add_argument("--allow-missing", action="store_true", help="take dialogues without the values they lack")
    _add_session(parser)
    parser = commands.add("daemon", daemon, json=False)
    when = 'an interval like 30s, 5m or 2h, or a cron expression like "0 3 * * *" (default: 5m)'
    parser.add_argument("--every", "--cron", default="5m", metavar="WHEN", help=when)
    _add_session(parser)


def _add_session(parser: ArgumentParser) -> None:
    arguments.add_dialogues(parser, SessionOptions.dialogues, "dialogues to simulate in a session", least=0)
    arguments.add_seed(parser)
    batch = "dialogues between merges; 1 is the paper's algorithm to the letter (default: it grows with the model)"
    parser.add_argument("--batch", type=whole(1), metavar="N", help=batch)
    arguments.add_evaluation(parser)


def _options(args: Namespace) -> SessionOptions:
    return replace(arguments.evaluation(args), dialogues=args.dialogues, seed=args.seed, batch=args.batch)


def learn(args: Namespace) -> None:
    """Run learning sessions now."""
    from apfsba.cli.views import changes
    from apfsba.operations import learning

    database, options = arguments.open_database(args), replace(_options(args), allow_missing=args.allow_missing)
    with progress_bar() as progress:
        result = learning.learn(database, args.sessions, options, progress)
    show(args, result, changes.learn)


def daemon(args: Namespace) -> None:
    """Run learning sessions on a schedule, until stopped.

    The first runs at once. After five sessions with no gain it idles, until dialogues arrive or head is moved.
    """
    from apfsba.daemon.runner import Daemon
    from apfsba.daemon.schedule import parse_schedule

    log_to_stderr()
    if not Daemon(arguments.open_database(args), _options(args)).run(parse_schedule(args.every)):
        os._exit(0)  # A session is deep in array code, and would hold up an ordinary exit.
