"""Commands that list, choose, export and check versions."""

import click

from apfsba.cli import arguments
from apfsba.cli.json_output import as_json
from apfsba.cli.output import progress_bar, show
from apfsba.cli.parser import command
from apfsba.errors import InputError

_LISTED = 20
_version = click.argument("version", metavar="N", help="a version's number or tag")


@command("versions")
def list_versions() -> None:
    """List every version."""
    from apfsba.cli.views import state
    from apfsba.operations import versions

    show(versions.list_versions(arguments.open_database()), state.versions)


@command()
@_version
def rollback(version: str) -> None:
    """Serve an earlier version, and hold it until a promote.

    Learning goes on from that version. Nothing is deleted.
    """
    _move(version, rollback=True)


@command()
@_version
@arguments.force
def promote(version: str, force: bool) -> None:
    """Serve a version, and let later ones replace it if they do as well."""
    _move(version, rollback=False, force=force)


def _move(version: str, *, rollback: bool, force: bool = False) -> None:
    from apfsba.cli.views import changes
    from apfsba.operations import control

    show(control.move(arguments.open_database(), version, rollback=rollback, force=force), changes.move)


@command()
@arguments.version
def export(version: str | None) -> None:
    """Print a version's edges as JSON.

    Equal models give equal bytes.
    """
    from apfsba.operations import versions

    print(as_json(versions.export(arguments.open_database(), version)))


@command()
def verify() -> None:
    """Check the file and every version's checksum."""
    from apfsba.operations import versions

    with progress_bar() as progress:
        result = versions.verify(arguments.open_database(), progress)
    show(result, lambda _: ["The database is sound."] if result.ok else [])
    if found := result.faults:
        more = [f"and {len(found) - _LISTED:,} more, which --json lists"] * (len(found) > _LISTED)
        raise InputError("\n  ".join(["the database is damaged:", *found[:_LISTED], *more]))
