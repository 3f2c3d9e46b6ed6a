"""Commands that list, choose, export and check versions."""

import json
from argparse import Namespace

from apfsba.cli import arguments
from apfsba.cli.arguments import Commands
from apfsba.cli.output import progress_bar, show
from apfsba.corpus.errors import InputError

_LISTED = 20


def register(commands: Commands) -> None:
    commands.add("versions", list_versions)
    for name, run in (("rollback", rollback), ("promote", promote)):
        commands.add(name, run).add_argument("version", metavar="N", help="a version's number or tag")
    arguments.add_version(commands.add("export", export))
    commands.add("verify", verify)


def list_versions(args: Namespace) -> None:
    """List every version."""
    from apfsba.cli.views import state
    from apfsba.storage import versions

    with arguments.open_database(args).read() as connection:
        listed = versions.listing(connection)
    show(args, listed, state.versions)


def rollback(args: Namespace) -> None:
    """Serve an earlier version, and hold it until a promote.

    Learning goes on from that version. Nothing is deleted.
    """
    _move(args, rollback=True)


def promote(args: Namespace) -> None:
    """Serve a version, and let later ones replace it if they do as well."""
    _move(args, rollback=False)


def _move(args: Namespace, *, rollback: bool) -> None:
    from apfsba.cli.views import changes
    from apfsba.daemon import control

    show(args, control.move(arguments.open_database(args), args.version, rollback=rollback), changes.move)


def export(args: Namespace) -> None:
    """Print a version's edges as JSON.

    Equal models give equal bytes.
    """
    from apfsba.storage import models

    print(json.dumps(models.open_version(arguments.open_database(args), args.version)[1].export()))


def verify(args: Namespace) -> None:
    """Check the file and every version's checksum."""
    from apfsba.storage.verify import faults

    with progress_bar() as progress, arguments.open_database(args).read() as connection:
        found = list(faults(connection, lambda done, total: progress("checking versions", done, total)))
    show(args, {"ok": not found, "faults": found}, lambda _: [] if found else ["The database is sound."])
    if found:
        more = [f"and {len(found) - _LISTED:,} more, which --json lists"] * (len(found) > _LISTED)
        raise InputError("\n  ".join(["the database is damaged:", *found[:_LISTED], *more]))
