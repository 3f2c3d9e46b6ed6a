"""New database files, which appear whole or not at all, and never in place of another file."""

import glob
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from apfsba.storage.connections import connect
from apfsba.storage.errors import StorageError, explained
from apfsba.storage.locks import is_locked, locked
from apfsba.storage.schema import APPLICATION_ID
from apfsba.storage.secret import Secret


def refuse_existing(path: Path) -> None:
    """Nothing is ever overwritten, except the bare tables that `alembic upgrade head` leaves."""
    if path.exists() and not _is_bare(path):
        raise _taken(path)


def _taken(path: Path) -> StorageError:
    return StorageError(f"{path} already exists, and is never overwritten; choose another path or remove it")


def _is_bare(path: Path) -> bool:
    query = "SELECT application_id, EXISTS (SELECT * FROM versions) FROM pragma_application_id"
    with suppress(sqlite3.Error), closing(connect(path, "ro")) as connection:
        return bool(connection.execute(query).fetchone() == (APPLICATION_ID, False))
    return False


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """A place to write a database, which gets the name `path` when the block ends well. Its secret goes too."""
    refuse_existing(path)
    target = path.resolve()
    prefix = f".{target.name}-draft-"
    try:
        for left in target.parent.glob(f"{glob.escape(prefix)}*"):  # By a process that was killed.
            if not is_locked(left / target.name, "draft"):
                shutil.rmtree(left, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent)) / target.name
        draft.parent.chmod(0o700)
    except OSError as error:
        raise StorageError(f"{path}: cannot write in this folder: {error.strerror}") from None
    try:
        with locked(draft, "draft"), explained(path):
            yield draft
            with closing(connect(draft, "rw")) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Closing would do it too, but hides a failure.
            refuse_existing(target)
            Secret(draft).copy_to(target)
            _publish(draft, target)
    except StorageError as error:
        raise StorageError(str(error).replace(str(draft), str(path))) from error
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


def _publish(draft: Path, path: Path) -> None:
    for suffix in ("-wal", "-shm"):  # SQLite would apply a deleted database's log to the new one.
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    try:
        os.link(draft, path)  # Unlike a rename, it fails if another process was quicker.
    except OSError:  # Or the bare tables are there, or this file system has no links.
        refuse_existing(path)
        draft.replace(path)
    with suppress(OSError):  # Not every system can sync a folder.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
