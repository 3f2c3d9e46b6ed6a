"""Opening, creating, copying and upgrading a database, and its transactions."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from sqlalchemy import Connection

from apfsba.storage import modes, schema, secret
from apfsba.storage.connections import connect, engine
from apfsba.storage.drafts import appearing
from apfsba.storage.errors import StorageError, explained
from apfsba.storage.locks import is_locked, locked

_READERS_MILLISECONDS = 5_000
_GUESSABLE = "0001"  # The schema whose hashes were not keyed.


class Database:
    """One SQLite file, shared by any number of processes and threads.

    A `write` block is stored whole and durably, or not at all, and writers take turns. A `read` block sees one
    moment of the database and holds nobody up. No connection outlives its block.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise StorageError(f"{path}: there is no database here; make one with `apfsba init`, or name one with --db")
        self._reader = engine(self.path, "ro")
        self._writers = {checked: engine(self.path, "rw", checked) for checked in (True, False)}
        if self._revision() != schema.REVISION:
            self._upgrade()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with explained(self.path), self._reader.begin() as connection:
            yield connection

    @contextmanager
    def write(self, foreign_keys: bool = True) -> Iterator[Connection]:
        """Bulk deletes turn `foreign_keys` off, since SQLite would scan all counts for each row that goes."""
        with locked(self.path, "write"), explained(self.path), self._writers[foreign_keys].begin() as connection:
            if _revision(connection) != schema.REVISION:
                raise StorageError(f"{self.path}: another release of apfsba has upgraded the database; restart with it")
            yield connection

    @contextmanager
    def dry_run(self) -> Iterator[Connection]:
        """A `write` block that is always undone, in which to read the database as a change would leave it."""
        with self.write() as connection:
            yield connection
            connection.rollback()

    def is_locked(self, name: str) -> bool:
        return is_locked(self.path, name)

    def size(self) -> int:
        """In bytes, with the write-ahead log folded in."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with self.read() as connection:
            return int(connection.exec_driver_sql(query).scalar_one())

    def compact(self) -> bool:
        """Rewrite the file and empty its write-ahead log, which frees the space of deleted rows and leaves no trace.

        Returns whether it could: it needs room for a copy, and no reader may stay in the past for long.
        """
        with (
            suppress(StorageError),
            locked(self.path, "write"),
            explained(self.path),
            closing(connect(self.path, "rw")) as connection,
        ):
            connection.execute("VACUUM")
            connection.execute(f"PRAGMA busy_timeout={_READERS_MILLISECONDS}")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    def copy_to(self, target: Path) -> None:
        """Write a whole, consistent copy, and the secret beside it, while others go on working."""
        with (
            appearing(target) as draft,
            closing(connect(self.path, "ro")) as source,
            closing(connect(draft, "rwc")) as copy,
        ):
            modes.follow(self.path, draft, modes.mode_of(self.path))
            source.backup(copy)
            secret.Secret(self.path).copy_to(draft)

    @staticmethod
    @contextmanager
    def create(path: str | Path) -> Iterator["Database"]:
        """A new database, which appears at `path` only when the block ends well."""
        from apfsba.storage.migrate import upgrade

        with appearing(Path(path)) as draft:
            upgrade(draft)
            secret.Secret(Path(path)).copy_to(draft)  # One that was left there may be the only copy, so it is used.
            yield Database(draft)

    def _revision(self) -> str:
        with self.read() as connection:
            if connection.exec_driver_sql("PRAGMA application_id").scalar() != schema.APPLICATION_ID:
                raise StorageError(f"{self.path}: the file is not an apfsba database")
            return _revision(connection)

    def _upgrade(self) -> None:
        from apfsba.storage.migrate import revisions, upgrade

        if self._revision() not in revisions():
            raise StorageError(f"{self.path}: a newer release of apfsba wrote this database; upgrade apfsba to open it")
        with locked(self.path, "write"):
            if (revision := self._revision()) == schema.REVISION:
                return
            names = (self.path.with_name(f"{self.path.name}.schema-{revision}.{n}.bak") for n in count(1))
            self.copy_to(backup := next(name for name in names if not name.exists()))
            try:
                upgrade(self.path)
            except Exception as error:
                if self._revision() == revision:
                    backup.unlink()  # Or a service that restarts would fill the disk with them.
                    secret.file_of(backup).unlink(missing_ok=True)
                cause = str(getattr(error, "orig", error))
                raise StorageError(
                    f"{self.path}: the upgrade from schema {revision} failed and was undone: {cause}"
                ) from error
        if revision == _GUESSABLE:
            self._clear_traces(backup)

    def _clear_traces(self, backup: Path) -> None:
        log = logging.getLogger("apfsba")
        if not self.compact():
            log.warning(
                "%s: old hashes may be left in the file's free space; `apfsba prune --yes` clears it", self.path
            )
        log.warning(
            "%s was upgraded. %s is the database as it was, with whole paths and with hashes from which values and "
            "groups can be guessed: delete it, and older backups, once you no longer need to go back",
            self.path,
            backup,
        )


def _revision(connection: Connection) -> str:
    return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
