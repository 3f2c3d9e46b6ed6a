"""Looking after a database: backups, tags and pruning."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from apfsba.errors import InputError
from apfsba.storage import pointers, pruning, secret, tags, versions
from apfsba.storage.database import Database
from apfsba.storage.versions import Name


@dataclass(frozen=True)
class Backup:
    path: str
    bytes: int


@dataclass(frozen=True)
class Tagged:
    tag: str
    version: int | None  # None if the tag was removed.
    previous: int | None


@dataclass(frozen=True)
class Kept:
    version: int
    reasons: list[str]


@dataclass(frozen=True)
class Pruned:
    pruned: bool  # False if nothing was changed.
    removed: list[int]
    kept: list[Kept]
    compacted: bool
    bytes_before: int
    bytes: int


def backup(database: Database, target: Path | None = None) -> Backup:
    """Copy the database to a new file. Given a folder, or nothing, it names the file by the time."""
    folder = target or database.path.parent
    if target is None or target.is_dir():
        target = folder / f"{database.path.stem}-{datetime.now(UTC):%Y%m%d-%H%M%S}{database.path.suffix}"
    if target.resolve() in {Path(f"{database.path.resolve()}{suffix}") for suffix in ("-wal", "-shm", "-journal")}:
        raise InputError(f"{target} is a name that SQLite needs for the database itself; choose another")
    if target.resolve() == secret.file_of(database.path):
        raise InputError(f"{target} is the name of the database's secret; choose another")
    with database.read() as connection:
        pointers.read(connection)  # It refuses bare tables.
    database.copy_to(target)
    return Backup(path=str(target), bytes=target.stat().st_size)


def tag(database: Database, name: str, version: Name) -> Tagged:
    """Give a version a name, which it takes from any other."""
    with database.write() as connection:
        number = versions.get(connection, version).id
        previous = tags.find(connection, name)
        tags.put(connection, name, number)
    return Tagged(tag=name, version=number, previous=previous)


def untag(database: Database, name: str) -> Tagged:
    with database.write() as connection:
        previous = tags.find(connection, name)
        tags.remove(connection, name)
    return Tagged(tag=name, version=None, previous=previous)


def prune(database: Database, keep: int = 0, *, confirmed: bool = False) -> Pruned:
    """Say which versions would go, or remove them.

    A running session need not stop: it builds on head or active and is judged against their root, which all stay.
    """
    before = database.size()
    with database.write(foreign_keys=False) if confirmed else database.read() as connection:
        plan = pruning.plan(connection, keep)
        if confirmed:
            pruning.carry_out(connection, plan)
    return Pruned(
        pruned=confirmed,
        removed=plan.removed,
        kept=[Kept(number, reasons) for number, reasons in plan.kept.items()],
        compacted=confirmed and database.compact(),
        bytes_before=before,
        bytes=database.size(),
    )
