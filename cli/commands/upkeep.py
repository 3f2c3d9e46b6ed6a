"""Commands that look after the database."""

from pathlib import Path

import click

from apfsba.cli import arguments
from apfsba.cli.arguments import Whole, number
from apfsba.cli.output import show
from apfsba.cli.parser import PATH_OBJECT, command


@command()
@click.argument(
    "target",
    required=False,
    type=PATH_OBJECT,
    metavar="[PATH]",
    help="a new file, or a folder (default: beside the database, named by the time)",
)
def backup(target: Path | None) -> None:
    """Copy the database, even while the daemon and the server run."""
    from apfsba.cli.views import upkeep as views
    from apfsba.operations import upkeep

    show(upkeep.backup(arguments.open_database(), target), views.backup)


@command(exclusive=("version", "delete"))
@click.argument("name", help="it can then stand for the version's number")
@arguments.version
@click.option("--delete", is_flag=True, help="remove the tag")
def tag(name: str, version: str | None, delete: bool) -> None:
    """Name a version, which also keeps it from being pruned."""
    from apfsba.cli.views import upkeep as views
    from apfsba.operations import upkeep

    database = arguments.open_database()
    result = upkeep.untag(database, name) if delete else upkeep.tag(database, name, version)
    show(result, views.tag)


@command()
@number("--keep", Whole(0), 0, "keep the N newest too")
@click.option("--yes", is_flag=True, help="remove them; without this nothing changes")
def prune(keep: int, yes: bool) -> None:
    """Show which old versions could go, and with --yes remove them.

    Head, active, tagged versions, the roots of their lines and every real dialogue always stay.
    """
    from apfsba.cli.views import upkeep as views
    from apfsba.operations import upkeep

    show(upkeep.prune(arguments.open_database(), keep, confirmed=yes), views.prune)
