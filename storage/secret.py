"""The secret beside a database, which keys every stored hash of something personal.

A hash of a phone number or a PIN is undone by trying them all, and a salt inside the file would be copied with it.
"""

import os
import secrets
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from sqlalchemy import Connection

from apfsba.storage import modes
from apfsba.storage.errors import StorageError

_BYTES = 32


def file_of(database: Path) -> Path:
    return Path(f"{database.resolve()}-secret")


class Secret:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._file = file_of(database)

    @staticmethod
    def of(connection: Connection) -> "Secret":
        return Secret(Path(connection.exec_driver_sql("SELECT file FROM pragma_database_list").scalars().all()[0]))

    @cached_property
    def _key(self) -> bytes | None:
        try:
            text = self._file.read_bytes().strip()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StorageError(f"{self._file}: {error.strerror}; whoever stores dialogues must read it") from None
        if len(text) != 2 * _BYTES:
            raise StorageError(f"{self._file}: the secret is damaged; restore it from a backup, or remove it")
        return text

    @property
    def fingerprint(self) -> str | None:
        """What rows record of the secret that keyed them. None if there is no secret."""
        return self.hash("")[:8] if self._key else None

    def hash(self, text: str) -> str:
        """The first use makes the secret, so hold the write lock unless there is a `fingerprint`."""
        key = self._key or self._write(secrets.token_hex(_BYTES).encode())
        return blake2b(text.encode(), key=key, digest_size=12).hexdigest()

    def copy_to(self, database: Path) -> None:
        """Put it beside another database. A secret that is there already may be the only copy, so it stays."""
        other = Secret(database)
        if self._key is None or other._key == self._key:
            return
        if other._key:
            raise StorageError(f"{other._file} is another database's secret; choose another path or remove it")
        other._write(self._key, self._database)

    def _write(self, key: bytes, like: Path | None = None) -> bytes:
        like = like or self._database
        draft = self._file.with_name(f".{self._file.name}-draft")
        try:
            draft.unlink(missing_ok=True)
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, modes.PRIVATE), "wb") as file:
                file.write(key + b"\n")
                file.flush()
                os.fsync(file.fileno())
            modes.follow(like, draft, modes.for_writers(modes.mode_of(like)))
            draft.replace(self._file)
        except OSError as error:
            raise StorageError(f"{self._file}: cannot write the secret: {error.strerror}") from None
        self._key = key
        return key
