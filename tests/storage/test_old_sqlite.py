"""An SQLite that lacks what the queries need."""

import sqlite3
from pathlib import Path

import pytest
from databases import call, write

from apfsba.storage.errors import StorageError, explained


def test_one_without_returning_is_named_and_nothing_is_written(cli, db, monkeypatch):
    logs = write("a.jsonl", [call("a")])
    before = db.read_bytes()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    for command in (["status"], ["learn"], ["init", logs, "--task", "bus", "--db", "new.db"]):
        assert "SQLite 3.34.1 is too old; apfsba needs 3.35 or newer" in cli.error(*command)
    assert (db.read_bytes(), Path("new.db").exists()) == (before, False)


@pytest.mark.parametrize("message", ["no such table: json_each", "no such function: json_valid"])
def test_one_without_json_is_named(message):
    with pytest.raises(StorageError, match="built without JSON"), explained(Path("apfsba.db")):
        raise sqlite3.OperationalError(message)
