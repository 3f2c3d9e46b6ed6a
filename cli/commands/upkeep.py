"""Commands that look after the database."""

from argparse import Namespace
from pathlib import Path

from apfsba.cli import arguments
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import show


def register(commands: Commands) -> None:
    where = "a new file, or a folder (default: beside the database, named by the time)"
    commands.add("backup", backup).add_argument("target", nargs="?", type=Path, metavar="PATH", help=where)
    parser = commands.add("tag", tag)
    parser.add_argument("name", metavar="NAME", help="it can then stand for the version's number")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--version", metavar="N", help="a version's number or tag (default: the active one)")
    choice.add_argument("--delete", action="store_true", help="remove the tag")
    parser = commands.add("prune", prune)
    parser.add_argument("--keep", type=whole(0), default=0, metavar="N", help="keep the N newest too (default: 0)")
    parser.add_argument("--yes", action="store_true", help="remove them; without this nothing changes")


def backup(args: Namespace) -> None:
    """Copy the database, even while the daemon and the server run."""
    from apfsba.cli.views import upkeep as views
    from apfsba.operations import upkeep

    show(args, upkeep.backup(arguments.open_database(args), args.target), views.backup)


def tag(args: Namespace) -> None:
    """Name a version, which also keeps it from being pruned."""
    from apfsba.cli.views import upkeep as views
    from apfsba.operations import upkeep

    database = arguments.open_database(args)
    result = upkeep.untag(database, args.name) if args.delete else upkeep.tag(database, args.name, args.version)
    show(args, result, views.tag)


def prune(args: Namespace) -> None:
    """Show which old versions could go, and with --yes remove them.

    Head, active, tagged versions, the roots of their lines and every real dialogue always stay.
    """
    from apfsba.cli.views import upkeep as views
    from apfsba.operations import upkeep

    show(args, upkeep.prune(arguments.open_database(args), args.keep, confirmed=args.yes), views.prune)
