"""Commands that list, choose, export and check versions."""

from argparse import Namespace

from apfsba.cli import arguments
from apfsba.cli.arguments import Commands
from apfsba.cli.json_output import as_json
from apfsba.cli.output import progress_bar, show
from apfsba.errors import InputError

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
    from apfsba.operations import versions

    show(args, versions.list_versions(arguments.open_database(args)), state.versions)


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
    from apfsba.operations import control

    show(args, control.move(arguments.open_database(args), args.version, rollback=rollback), changes.move)


def export(args: Namespace) -> None:
    """Print a version's edges as JSON.

    Equal models give equal bytes.
    """
    from apfsba.operations import versions

    print(as_json(versions.export(arguments.open_database(args), args.version)))


def verify(args: Namespace) -> None:
    """Check the file and every version's checksum."""
    from apfsba.operations import versions

    with progress_bar() as progress:
        result = versions.verify(arguments.open_database(args), progress)
    show(args, result, lambda _: ["The database is sound."] if result.ok else [])
    if found := result.faults:
        more = [f"and {len(found) - _LISTED:,} more, which --json lists"] * (len(found) > _LISTED)
        raise InputError("\n  ".join(["the database is damaged:", *found[:_LISTED], *more]))
