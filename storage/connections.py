"""SQLite connections with real transactions."""

import sqlite3
from pathlib import Path
from typing import Literal

from sqlalchemy import Engine, NullPool, create_engine, event

_BUSY_SECONDS = 60


def connect(path: Path, mode: Literal["ro", "rw", "rwc"], foreign_keys: bool = True) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.resolve().as_uri()}?mode={mode}", _BUSY_SECONDS, isolation_level=None, uri=True
    )
    if mode != "ro":
        for setting in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", f"foreign_keys={foreign_keys:d}"):
            connection.execute(f"PRAGMA {setting}")
    return connection


def engine(path: Path, mode: Literal["ro", "rw", "rwc"], foreign_keys: bool = True) -> Engine:
    """A reader sees one snapshot. A writer takes SQLite's write lock at once, since it could not wait for it later."""
    made = create_engine("sqlite://", creator=lambda: connect(path, mode, foreign_keys), poolclass=NullPool)
    begin = "BEGIN" if mode == "ro" else "BEGIN IMMEDIATE"
    event.listen(made, "begin", lambda connection: connection.exec_driver_sql(begin))
    return made
