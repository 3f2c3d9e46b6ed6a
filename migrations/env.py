"""Runs the migrations in one transaction, for the program and for the `alembic` command alike."""

import os
from pathlib import Path

from alembic import context

from apfsba.storage.connections import engine
from apfsba.storage.errors import StorageError
from apfsba.storage.schema import metadata


def migrate(path: Path) -> None:
    # With foreign keys on, rebuilding a table would delete the rows that refer to it.
    with engine(path, "rwc", foreign_keys=False).begin() as connection:
        context.configure(connection, target_metadata=metadata, transactional_ddl=True, render_as_batch=True)
        context.run_migrations()
        if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StorageError(f"{path}: the upgrade was undone, because a row of {broken[0]} refers to nothing")


migrate(context.config.attributes.get("path") or Path(os.environ.get("APFSBA_DB", "apfsba.db")))
