"""Opening and creating a database, and the locks around it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, select

from apfsba.storage import schema
from apfsba.storage.connections import connect, engine
from apfsba.storage.errors import StorageError, explained


class Database:
    """One SQLite file, shared by any number of processes and threads.

    A `write` block is stored whole and durably, or not at all, and writers take turns. A `read` block sees one
    moment of the database and holds nobody up. No connection outlives its block.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise StorageError(f"{path}: there is no database here; make one with `apfsba init`, or name one with --db")
        self._reader, self._writer = engine(self.path, "ro"), engine(self.path, "rw")
        if self._revision() != schema.REVISION:
            self._upgrade()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with explained(self.path), self._reader.begin() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with locked(self.path, "write"), explained(self.path), self._writer.begin() as connection:
            yield connection

    def is_locked(self, name: str) -> bool:
        if not _lock_file(self.path, name).exists():
            return False
        try:
            with locked(self.path, name, timeout=0):
                return False
        except Timeout:
            return True

    def copy_to(self, target: Path) -> None:
        """Write a whole, consistent copy while others go on working."""
        with (
            _appearing(target) as draft,
            explained(target),
            closing(connect(self.path, "ro")) as source,
            closing(connect(draft, "rwc")) as copy,
        ):
            source.backup(copy)

    @staticmethod
    @contextmanager
    def create(path: str | Path) -> Iterator["Database"]:
        """A new database, which appears at `path` only when the block ends well."""
        from apfsba.storage.migrate import upgrade

        with _appearing(Path(path)) as draft:
            with explained(Path(path)):
                upgrade(draft)
            yield Database(draft)

    def _revision(self) -> str:
        with self.read() as connection:
            if connection.exec_driver_sql("PRAGMA application_id").scalar() != schema.APPLICATION_ID:
                raise StorageError(f"{self.path}: the file is not an apfsba database")
            return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())

    def _upgrade(self) -> None:
        from apfsba.storage.migrate import revisions, upgrade

        if self._revision() not in revisions():
            raise StorageError(f"{self.path}: a newer release of apfsba wrote this database; upgrade apfsba to open it")
        with locked(self.path, "write"), explained(self.path):
            if (revision := self._revision()) != schema.REVISION:
                names = (self.path.with_name(f"{self.path.name}.schema-{revision}.{n}.bak") for n in range(1, 10**6))
                self.copy_to(next(name for name in names if not name.exists()))
                upgrade(self.path)


def _lock_file(path: Path, name: str) -> Path:
    return Path(f"{path.resolve()}-locks") / name


@contextmanager
def locked(path: Path, name: str, timeout: float = -1) -> Iterator[None]:
    """Hold one of a database's locks. The system frees it when its process dies, however that happens."""
    lock = FileLock(_lock_file(path, name))
    try:
        lock.acquire(timeout, poll_interval=0.002)
    except Timeout:
        raise
    except OSError as error:
        raise StorageError(f"{path}: cannot write beside the database: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def refuse_existing(path: Path) -> None:
    """Nothing is ever overwritten, except the bare tables that `alembic upgrade head` leaves."""
    if not path.exists():
        return
    try:
        with Database(path).read() as connection:
            if connection.execute(select(schema.versions.c.id).limit(1)).first() is None:
                return
    except StorageError:
        pass
    raise StorageError(f"{path} already exists, and is never overwritten; choose another path or remove it")


@contextmanager
def _appearing(path: Path) -> Iterator[Path]:
    """A place to write a database, which is then moved to `path` in one step."""
    refuse_existing(path)
    path = path.resolve()
    try:
        folder = Path(tempfile.mkdtemp(prefix=f".{path.name}-draft-", dir=path.parent))
    except OSError as error:
        raise StorageError(f"{path}: cannot write in this folder: {error.strerror}") from None
    try:
        yield (draft := folder / path.name)
        with explained(path):
            connect(draft, "rw").close()  # The last writer to close folds the log into the file.
        with locked(path, "write"):
            refuse_existing(path)
            for leftover in ("-wal", "-shm"):  # SQLite would apply a deleted database's log to the new one.
                Path(f"{path}{leftover}").unlink(missing_ok=True)
            draft.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
