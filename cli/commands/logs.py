"""Commands that bring logs in."""

import json
from argparse import Namespace

from apfsba.cli import arguments, files
from apfsba.cli.arguments import Commands
from apfsba.cli.output import note, progress_bar, show
from apfsba.errors import InputError


def register(commands: Commands) -> None:
    parser = commands.add("init", init)
    files.add_task(parser)
    parser.add_argument("--paper", action="store_true", help="follow the paper, and turn off all that it lacks")
    parser.add_argument(
        "--split",
        metavar="SHARES",
        help="percentages (default: train=70,validation=15,test=15, and all stories for training)",
    )
    arguments.add_seed(parser, "of the split and of stored evaluations")
    parser.add_argument(
        "--lambda", dest="weight", type=float, default=1, metavar="X", help="λ in the distance G (default: 1)"
    )
    arguments.add_evaluation(parser)
    files.add_files(parser)
    files.add_files(commands.add("ingest", ingest))
    files.add_files(commands.add("convert", convert))


def init(args: Namespace) -> None:
    """Make a database and version 1 from logs."""
    from apfsba.automaton.settings import Settings
    from apfsba.cli.views import changes
    from apfsba.cli.views.report import rule_warnings
    from apfsba.corpus.roles import parse_split
    from apfsba.operations import init, reports
    from apfsba.tasks.file import load_task

    if not 0 <= args.weight <= 1_000_000:
        raise InputError(f"--lambda is {args.weight}, not a number from 0 to 1,000,000")
    settings = Settings.of(args.paper, args.split and parse_split(args.split), args.seed, args.weight)
    options = arguments.evaluation(args)
    with progress_bar() as progress:
        result = init.init(
            arguments.database_path(args),
            files.read_files(args, progress),
            load_task(args.task),
            settings,
            options,
            source=files.source(args),
            split_given=bool(args.split),
            warn=lambda text: note(f"warning: {text}"),
            progress=progress,
        )
    show(args, result, changes.init)
    for warning in rule_warnings(reports.report(arguments.open_database(args))):
        note(f"warning: {warning}")


def ingest(args: Namespace) -> None:
    """Queue more logs for the next session."""
    from apfsba.cli.views import changes
    from apfsba.daemon import ingestion

    with progress_bar() as progress:
        result = ingestion.ingest(arguments.open_database(args), files.read_files(args, progress), files.source(args))
    show(args, result, changes.ingest)


def convert(args: Namespace) -> None:
    """Print logs of any format as JSON Lines.

    Nothing is printed unless all of the input can be read.
    """
    import shutil
    import sys
    import tempfile

    with tempfile.SpooledTemporaryFile(1 << 26, "w+", encoding="utf-8") as held:
        with progress_bar() as progress:
            for dialogue in files.read_files(args, progress):
                held.write(json.dumps(dialogue.to_record()) + "\n")
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)
