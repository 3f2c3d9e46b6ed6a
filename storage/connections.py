"""SQLite connections with real transactions."""

import json
import sqlite3
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Engine, NullPool, create_engine, event

from apfsba.storage.errors import OLDEST_SQLITE, damaged, unfit_sqlite
from apfsba.storage.modes import PRIVATE

_BUSY_SECONDS = 60


def connect(path: Path, mode: Literal["ro", "rw", "rwc"], foreign_keys: bool = True) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise unfit_sqlite("is too old")
    if mode == "rwc" and not path.exists():  # SQLite gives its log and shared memory the mode of the database.
        path.touch(PRIVATE)
        path.chmod(PRIVATE)
    connection = sqlite3.connect(
        f"{path.resolve().as_uri()}?mode={mode}", timeout=_BUSY_SECONDS, isolation_level=None, uri=True
    )
    settings = "journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", f"foreign_keys={foreign_keys:d}"
    try:
        for setting in settings if mode != "ro" else ():
            connection.execute(f"PRAGMA {setting}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise damaged("a stored value") from None


def engine(path: Path, mode: Literal["ro", "rw", "rwc"], foreign_keys: bool = True) -> Engine:
    """A reader sees one snapshot. A writer takes SQLite's write lock at once, since it could not wait for it later."""
    made = create_engine(
        "sqlite://", creator=lambda: connect(path, mode, foreign_keys), poolclass=NullPool, json_deserializer=_decoded
    )
    begin = "BEGIN" if mode == "ro" else "BEGIN IMMEDIATE"
    event.listen(made, "begin", lambda connection: connection.exec_driver_sql(begin))
    return made
