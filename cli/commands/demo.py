"""Commands for trying the product on synthetic dialogues."""

import json
import shutil
import sys
from pathlib import Path

import click

from apfsba.cli import arguments
from apfsba.cli.arguments import Choice, Whole
from apfsba.cli.output import note, progress_bar, show
from apfsba.cli.parser import command


@command()
def demo() -> None:
    """Learn from synthetic bus enquiries, go live, and show the report.

    A new version is tried on live synthetic callers, and then rolled back and restored. The database is apfsba-demo.db
    unless another is named. Run again, it goes on learning.
    """
    from apfsba.cli.views import report
    from apfsba.operations import demo, reports

    path = arguments.database_path("apfsba-demo.db")
    note(f"Learning from synthetic bus enquiries in {path}")
    with progress_bar() as progress:
        database = demo.run(path, note, progress)
    result = reports.report(database)
    show(result, lambda _: [*report.history(result), *report.next_steps(result, _program(), path)])


def _program() -> str:
    """What to type to run this program. After `make demo` it is not on the PATH."""
    called = sys.argv[0]
    return called if Path(called).name == "apfsba" and shutil.which("apfsba") != called else "apfsba"


@command()
@click.option("--dialogues", "--calls", "count", type=Whole(1), default=1840, help="how many (default: 1,840)")
@arguments.seed("of the callers")
@click.option("--habits", type=Choice(("usual", "changed")), default="usual", help="changed callers have a new act")
@click.option("--rich", is_flag=True, help="more slots, for the task bus-rich")
@click.option("--outcomes", is_flag=True, help="with confidences and true success labels")
def example(count: int, seed: int, habits: str, rich: bool, outcomes: bool) -> None:
    """Print synthetic bus enquiries as JSON Lines, for the task bus."""
    from apfsba.simulation.synthetic import generate, generate_labelled

    if outcomes:
        for record in generate_labelled(count, seed, habits=habits, rich=rich):
            print(json.dumps(record))
        return
    for dialogue in generate(count, seed, habits=habits, rich=rich):
        print(json.dumps(dialogue.to_record()))
