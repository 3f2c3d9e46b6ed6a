"""Commands for trying the product on synthetic calls."""

import json
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from apfsba.cli import arguments
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import log_to_stderr, note, progress_bar, show


def register(commands: Commands) -> None:
    commands.add("demo", demo)
    parser = commands.add("example", example)
    parser.add_argument("--calls", type=whole(1), default=1840, metavar="N", help="how many (default: 1,840)")
    arguments.add_seed(parser, "of the callers")
    parser.add_argument(
        "--habits", choices=("usual", "changed"), default="usual", help="changed callers have a new act"
    )
    parser.add_argument("--rich", action="store_true", help="more slots, for the task bus-rich")


def demo(args: Namespace) -> None:
    """Learn from synthetic bus enquiries, and show the report.

    More calls arrive before each session. The database is apfsba-demo.db unless another is named. Run again, it goes
    on learning.
    """
    from apfsba.cli.views import report
    from apfsba.operations import demo, reports

    path = arguments.database_path(args, "apfsba-demo.db")
    log_to_stderr()
    note(f"Learning from synthetic bus enquiries in {path}")
    with progress_bar() as progress:
        database = demo.prepare(path, progress)
    demo.run_sessions(database)
    result = reports.report(database)
    show(args, result, lambda _: [*report.history(result), *report.next_steps(result, _program(), path)])


def _program() -> str:
    """What to type to run this program. After `make demo` it is not on the PATH."""
    called = sys.argv[0]
    return called if Path(called).name == "apfsba" and shutil.which("apfsba") != called else "apfsba"


def example(args: Namespace) -> None:
    """Print synthetic bus enquiries as JSON Lines, for the task bus."""
    from apfsba.simulation.synthetic import generate

    for dialogue in generate(args.calls, args.seed, habits=args.habits, rich=args.rich):
        print(json.dumps(dialogue.to_record()))
