"""The locks beside a database. The system frees one when its process dies, however that happens."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from apfsba.storage import modes
from apfsba.storage.errors import StorageError


def _lock_file(path: Path, name: str) -> Path:
    return Path(f"{path.resolve()}-locks") / name


@contextmanager
def locked(path: Path, name: str, timeout: float = -1) -> Iterator[None]:
    file = _lock_file(path, name)
    mode = modes.mode_of(path)
    lock = FileLock(file, mode=mode)
    try:
        with suppress(FileExistsError):
            file.parent.mkdir(0o700)
            modes.follow(path, file.parent, modes.for_folder(mode))
        lock.acquire(timeout, poll_interval=0.002)
    except Timeout:
        raise
    except OSError as error:
        raise StorageError(f"{path}: cannot write beside the database: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path, name: str) -> bool:
    if not _lock_file(path, name).exists():
        return False
    try:
        with locked(path, name, timeout=0.02):  # Another process may be asking the same.
            return False
    except Timeout:
        return True
