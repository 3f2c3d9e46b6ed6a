"""Runs the migrations in one transaction, for the program and for the `alembic` command alike."""

import os
from contextlib import closing
from pathlib import Path

from alembic import context

from apfsba.storage.connections import connect, engine
from apfsba.storage.errors import StorageError
from apfsba.storage.schema import APPLICATION_ID, metadata

_OWNER = "SELECT application_id, EXISTS (SELECT * FROM sqlite_master) FROM pragma_application_id"


def migrate(path: Path) -> None:
    if path.exists() and path.stat().st_size:
        with closing(connect(path, "ro")) as existing:
            owner, used = existing.execute(_OWNER).fetchone()
        if used and owner != APPLICATION_ID:
            raise StorageError(f"{path}: the file is not an apfsba database")
    # With foreign keys on, rebuilding a table would delete the rows that refer to it.
    with engine(path, "rwc", foreign_keys=False).begin() as connection:
        context.configure(connection, target_metadata=metadata, transactional_ddl=True, render_as_batch=True)
        context.run_migrations()
        if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StorageError(f"a row of {broken[0]} refers to nothing")


migrate(context.config.attributes.get("path") or Path(os.environ.get("APFSBA_DB", "apfsba.db")))
