"""Commands that write and check a task."""

from argparse import Namespace
from pathlib import Path

from apfsba.cli import files
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import note, progress_bar, show


def register(commands: Commands) -> None:
    group = commands.group("task", "Draft a task from logs, or check one against them.")
    parser = group.add("draft", draft)
    parser.add_argument("--name", metavar="NAME", help="the task's name (default: the first file's)")
    files.add_files(parser)
    parser = group.add("check", check)
    files.add_task(parser)
    samples = "passing and failing dialogues to show (default: 1 of each)"
    parser.add_argument("--samples", type=whole(0, 1_000), default=1, metavar="N", help=samples)
    files.add_files(parser)


def draft(args: Namespace) -> None:
    """Print a first task for these logs, as commented TOML to check and edit."""
    import json

    from apfsba.cli.output import plain
    from apfsba.tasks.drafting.draft import draft_task

    name = plain(args.name or Path(args.files[0]).name.partition(".")[0].strip("- ") or "task")
    with progress_bar() as progress:
        source = draft_task(files.read_files(args, progress), name)
    print(json.dumps({"name": name, "task": source}) if args.json else source.rstrip("\n"))
    note("Save this as task.toml, then try it with `apfsba task check FILE... --task task.toml`.")


def check(args: Namespace) -> None:
    """Show how a task judges logs, and whether a useless manager could satisfy it."""
    from apfsba.cli.views import task as views
    from apfsba.tasks.check import check_task
    from apfsba.tasks.file import load_task

    with progress_bar() as progress:
        result = check_task(load_task(args.task), files.read_files(args, progress), args.samples)
    show(args, result, views.check)
