"""The schema, and upgrades from each earlier one.

After adding a migration, run this file as a script with PYTHONPATH=tests. It saves a sample database in tests/schemas.
"""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from databases import (
    QUICK,
    QUICKLY,
    REBUILD_TABLES,
    TASK,
    call,
    column,
    dump,
    exports,
    faults,
    found,
    later_release,
    sql,
    write,
)
from sqlalchemy import create_engine

from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.operations import control, rebuild, upkeep
from apfsba.storage import migrate, schema
from apfsba.storage.database import Database
from apfsba.storage.erasure import Selection
from apfsba.storage.errors import StorageError

TESTS = Path(__file__).resolve().parents[1]
SAMPLES = TESTS / "schemas"


def save_sample(path):
    """A synthetic database with a row in every table."""
    calls = [call(name, role=role) for name, role in zip("abvt", ("train", "train", "validation", "test"), strict=True)]
    database = found(path, calls, f'keep_values = ["time"]\n{TASK}')
    heard = Context({"confidence": 0.5}, frozenset({"tell"}), 0.9)
    served = call("d", group="g", version=1, contexts=(NO_CONTEXT, heard, NO_CONTEXT))
    ingestion.ingest(database, [call("c", completes=False), served], "second.jsonl")
    run_session(database, QUICK)
    upkeep.tag(database, "learned", 2)
    rebuild.forget(database, Selection(["b"]), options=QUICK)
    ingestion.ingest(database, [call("e")])
    SAMPLES.mkdir(exist_ok=True)
    lines = [f"PRAGMA application_id = {schema.APPLICATION_ID};", *dump(path), ""]
    (SAMPLES / f"{schema.REVISION}.sql").write_text("\n".join(lines))
    (SAMPLES / f"{schema.REVISION}.json").write_text(json.dumps(exports(database), indent=1) + "\n")


def alembic(*args):
    command = [sys.executable, "-m", "alembic", *args]
    environment = os.environ | {"APFSBA_DB": str(Path("apfsba.db").resolve())}
    return subprocess.run(command, cwd=TESTS.parent, env=environment, capture_output=True, text=True)


def definitions(path):
    """Each table's and index's clauses, in any order."""
    rows = sql(path, "SELECT name, sql FROM sqlite_master WHERE sql NOT NULL AND name != 'alembic_version'")
    between = re.compile(r"\n|, (?![^()\n]*\))")  # An added column shares its line with the one before.
    return {
        name: sorted(filter(None, (one.strip(", \t") for one in between.split(text.replace('"', "")))))
        for name, text in rows
    }


def backups():
    return sorted(Path().glob("*.bak"))


def test_the_tables_that_queries_use_are_those_that_the_migrations_make():
    migrate.upgrade(Path("migrated.db"))
    declared = create_engine("sqlite:///declared.db")
    schema.metadata.create_all(declared)
    declared.dispose()
    assert definitions("migrated.db") == definitions("declared.db")
    assert migrate.revisions()[0] == schema.REVISION


def test_alembic_in_the_checkout_makes_tables_that_init_can_fill(cli):
    assert alembic("upgrade", "head").returncode == 0
    assert column("apfsba.db", "SELECT * FROM alembic_version") == [schema.REVISION]
    for command in ("status", "versions", "verify", "learn", "dialogues", "prune", "backup", "rollback 1"):
        assert "no versions yet" in cli.error(*command.split())
    cli("init", write("a.jsonl", [call("a")]), "--task", "bus", *QUICKLY)
    assert cli.json("verify")["ok"]


def test_alembic_leaves_someone_else_s_file_alone():
    sql("apfsba.db", "CREATE TABLE recipes (name)")
    before = Path("apfsba.db").read_bytes()
    assert "not an apfsba database" in alembic("upgrade", "head").stderr
    assert Path("apfsba.db").read_bytes() == before


@pytest.mark.parametrize("revision", migrate.revisions())
def test_a_database_of_every_schema_opens_and_exports_as_it_did(revision):
    assert (SAMPLES / f"{revision}.sql").exists(), "save a sample of this schema: python tests/test_migrations.py"
    with closing(sqlite3.connect("apfsba.db")) as connection:
        connection.executescript((SAMPLES / f"{revision}.sql").read_text())
    database, expected = Database("apfsba.db"), json.loads((SAMPLES / f"{revision}.json").read_text())
    assert {str(number): digest for number, digest in exports(database).items()} == expected
    migrate.upgrade(Path("fresh.db"))
    assert definitions("apfsba.db") == definitions("fresh.db")
    assert run_session(database, QUICK).taken == 1
    assert faults(database) == []


def test_the_first_schema_keeps_every_row_and_its_held_out_dialogues_go_with_their_import():
    with closing(sqlite3.connect("apfsba.db")) as connection:
        connection.executescript((SAMPLES / "0001.sql").read_text())
    copy = """INSERT INTO dialogues (name, digest, import_id, kept, role, length, waiting, symbols)
        SELECT ?, digest, ?, kept, role, length, ?, symbols FROM dialogues WHERE name = 'v'"""
    for row in (("imported", 2, False), ("posted", None, False), ("queued", None, True)):
        sql("apfsba.db", copy, *row)
    tables = column("apfsba.db", "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'")
    cleaned = {"dialogues": ("digest", "group_digest"), "versions": ("users", "seal"), "results": ("user_set",)}
    names = {}
    for table in tables:
        columns = column("apfsba.db", f"SELECT name FROM pragma_table_info('{table}')")
        names[table] = ", ".join(name for name in columns if name not in cleaned.get(table, ()))
    before = {table: set(sql("apfsba.db", f"SELECT {names[table]} FROM {table}")) for table in tables}
    database = Database("apfsba.db")
    after = {table: set(sql("apfsba.db", f"SELECT {names[table]} FROM {table}")) for table in tables}
    assert before.pop("takes") < after.pop("takes")
    assert (after, faults(database)) == (before, [])

    def held_out():
        return {one.id for one in control.list_dialogues(database, "held out", None, 10).dialogues}

    assert held_out() == {"v", "t", "imported", "posted"}
    control.move(database, 1, rollback=True)
    assert held_out() == {"v", "t", "posted"}


def test_a_first_schema_database_knows_its_dialogues_when_they_come_with_more():
    with closing(sqlite3.connect("apfsba.db")) as connection:
        connection.executescript((SAMPLES / "0001.sql").read_text())
    again = call("a", success=True, contexts=(NO_CONTEXT, Context({"confidence": 0.5}), NO_CONTEXT))
    ingested = ingestion.ingest(Database("apfsba.db"), [again, call("e")], "again.jsonl")
    assert (ingested.queued, ingested.duplicates, ingested.labelled, ingested.gained_context) == (0, 2, 1, 1)
    assert set(column("apfsba.db", "SELECT evidence FROM results")) == {"simulated"}


def test_the_next_version_of_a_first_schema_database_counts_its_earlier_labels(cli):
    with closing(sqlite3.connect("apfsba.db")) as connection:
        connection.executescript((SAMPLES / "0001.sql").read_text())
    sql("apfsba.db", "UPDATE dialogues SET success = 0 WHERE name = 'a'")
    report = cli.json("report", "--version", cli.learn()["version"])
    assert report["logged"]["train"].items() >= {"calls": 4, "tc": 0.5}.items()  # The rule fails c, and the label a.
    assert "contradicts 1 of 1" in report["warnings"][-1]


def test_an_upgrade_backs_up_first_and_loses_nothing():
    old = found()
    run_session(old, QUICK)
    rows, before, taken = dump(old.path), exports(old), sql(old.path, "SELECT * FROM takes")
    with later_release("."):
        assert exports(Database(old.path)) == before
        assert faults(Database(old.path)) == []
    assert (column(old.path, "SELECT note FROM versions"), sql(old.path, "SELECT * FROM takes")) == ([None] * 2, taken)
    assert [(path.name, dump(path)) for path in backups()] == [(f"apfsba.db.schema-{schema.REVISION}.1.bak", rows)]
    with pytest.raises(StorageError, match="another release"):  # A process that was running all along.
        ingestion.ingest(old, [call("late")])


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("op.execute('SELECT * FROM nowhere')", "no such table"),
        ("op.execute('DELETE FROM tasks')", "refers to nothing"),
    ],
)
def test_a_failed_upgrade_is_undone(cli, step, cause):
    before = dump(found().path)
    with later_release(".", f"{REBUILD_TABLES}    {step}"):
        error = cli.error("status")
    assert "failed and was undone" in error
    assert cause in error
    assert (dump("apfsba.db"), backups()) == (before, [])


def test_a_kill_in_mid_upgrade_leaves_the_old_schema_and_the_next_start_upgrades(db):
    rows, before = dump(db), exports(Database(db))
    spill = "op.execute('PRAGMA cache_size = 5'); op.execute('UPDATE counts SET real = 0')"
    body = f"{REBUILD_TABLES}    {spill}; import os; os.kill(os.getpid(), {signal.SIGKILL:d})"
    script = f"from databases import *\nwith later_release('.', {body!r}): Database('apfsba.db')"
    killed = subprocess.run([sys.executable, "-c", f"import sys; sys.path.append({str(TESTS)!r})\n{script}"])
    assert killed.returncode == -signal.SIGKILL
    assert Path("apfsba.db-wal").stat().st_size
    assert dump(db) == rows
    with later_release("."):
        assert exports(Database(db)) == before
    assert [dump(path) for path in backups()] == [rows, rows]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        save_sample(Path(folder) / "sample.db")
