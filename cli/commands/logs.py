"""Commands that bring logs in."""

import json

import click

from apfsba.cli import arguments, files
from apfsba.cli.files import Logs
from apfsba.cli.output import note, progress_bar, show
from apfsba.cli.parser import PATH, command
from apfsba.daemon.options import SessionOptions
from apfsba.errors import InputError


@command()
@click.option(
    "--task",
    type=PATH,
    metavar="TASK",
    help="a TOML file, or letsgo, dstc2, bus or bus-rich (default: derived from the labels)",
)
@click.option("--paper", is_flag=True, help="follow the paper, and turn off all that it lacks")
@click.option(
    "--split",
    metavar="SHARES",
    help="percentages (default: train=70,validation=15,test=15, and all stories for training)",
)
@arguments.seed("of the split and of stored evaluations")
@click.option("--lambda", "weight", type=float, default=1, metavar="X", help="λ in the distance G (default: 1)")
@arguments.evaluation
@files.logs()
def init(
    task: str | None, paper: bool, split: str | None, seed: int, weight: float, options: SessionOptions, logs: Logs
) -> None:
    """Make a database and version 1 from logs."""
    from apfsba.automaton.settings import Settings
    from apfsba.cli.views import changes
    from apfsba.cli.views.report import rule_warnings
    from apfsba.corpus.roles import parse_split
    from apfsba.operations import init, reports
    from apfsba.tasks.file import load_task, parse_task

    if not 0 <= weight <= 1_000_000:
        raise InputError(f"--lambda is {weight}, not a number from 0 to 1,000,000")
    settings = Settings.of(paper, parse_split(split) if split else None, seed, weight)
    loaded = parse_task("", "derived") if task is None else load_task(task)
    with progress_bar() as progress:
        result = init.init(
            arguments.database_path(),
            logs.read(progress),
            loaded,
            settings,
            options,
            source=logs.source,
            split_given=bool(split),
            warn=lambda text: note(f"warning: {text}"),
            progress=progress,
        )
    show(result, changes.init)
    if (rules := logs.rasa_rules()) and (lacking := rules.lacking(loaded)):
        note(f"warning: the task lacks {lacking:,} of the bot's rules; `apfsba task draft` writes them as replies")
    for warning in rule_warnings(reports.report(arguments.open_database())):
        note(f"warning: {warning}")


@command()
@files.logs()
def ingest(logs: Logs) -> None:
    """Queue more logs for the next session."""
    from apfsba.cli.views import changes
    from apfsba.daemon import ingestion
    from apfsba.storage.intake import left_out

    with progress_bar() as progress:
        result = ingestion.ingest(arguments.open_database(), logs.read(progress), logs.source)
    show(result, changes.ingest)
    for warning in left_out(result.conflicts):
        note(f"warning: {warning}")


@command()
@files.logs()
def convert(logs: Logs) -> None:
    """Print logs of any format as JSON Lines.

    Nothing is printed unless all of the input can be read.
    """
    import shutil
    import sys
    import tempfile

    with tempfile.SpooledTemporaryFile(1 << 26, "w+", encoding="utf-8") as held:
        with progress_bar() as progress:
            for dialogue in logs.read(progress):
                held.write(json.dumps(dialogue.to_record()) + "\n")
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)
