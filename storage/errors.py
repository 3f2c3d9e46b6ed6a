"""What can go wrong with a database file, in words."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from apfsba.errors import InputError, excerpt

OLDEST_SQLITE = (3, 35)  # The first with RETURNING.
_NO_JSON = ("no such function: json_", "no such table: json_each")  # Before 3.38, a build could leave them out.
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full; nothing was stored",
    sqlite3.SQLITE_IOERR: "the disk refused a read or a write, and may be full; nothing was stored",
    sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
    sqlite3.SQLITE_CANTOPEN: "the file cannot be opened; check that it and its folder can be read and written",
    sqlite3.SQLITE_NOTADB: "the file is not an apfsba database",
    sqlite3.SQLITE_CORRUPT: "the file is damaged or cut short; restore a backup",
    sqlite3.SQLITE_BUSY: "another program is holding the file",
}


class StorageError(InputError):
    """The database cannot be used as it stands."""


class UnknownVersionError(InputError):
    """No version has this number or tag."""


class UnknownDialogueError(InputError):
    """No stored dialogue has this id."""

    def __init__(self, name: str, origin: str = "") -> None:
        where = f"{origin}: " if origin else ""
        super().__init__(f"{where}there is no dialogue with the id {excerpt(name)}; `apfsba dialogues` lists them")


class ConflictError(InputError):
    """A dialogue contradicts one that is already stored."""


def damaged_version(number: int) -> StorageError:
    return StorageError(f"version {number} does not match its checksum; roll back to a sound one, or restore a backup")


def damaged(what: str) -> StorageError:
    return StorageError(f"{what} was altered or damaged; run `apfsba verify`, and restore a backup")


def unfit_sqlite(fault: str) -> StorageError:
    needed = ".".join(map(str, OLDEST_SQLITE))
    return StorageError(
        f"this Python's SQLite {sqlite3.sqlite_version} {fault}; apfsba needs {needed} or newer with the JSON "
        "functions, so update the system's SQLite, or use a Python that brings its own"
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a fault of the file or the disk into a `StorageError`. A fault of the program stays what it is."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        cause = _CAUSES.get(getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) & 0xFF)
        if cause is None and "malformed JSON" in str(error):
            raise damaged("a stored value") from error
        if cause is None and any(words in str(error) for words in _NO_JSON):
            raise unfit_sqlite("was built without JSON") from error
        if cause is None:
            raise
        raise StorageError(f"{path}: {cause}") from error
