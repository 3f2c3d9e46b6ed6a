"""The commands `backup`, `tag` and `prune`."""

from dataclasses import replace
from pathlib import Path

import pytest
from databases import QUICK, call, column, dump, exports, faults, found, heard, sql, synthetic

from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.operations import control
from apfsba.storage.database import Database


def test_a_backup_holds_what_is_only_in_the_log_and_nothing_uncommitted(cli):
    database = found()
    with database.read() as reader:
        reader.exec_driver_sql("SELECT * FROM versions").all()
        run_session(database, QUICK)
        with database.dry_run() as writer:
            writer.exec_driver_sql("DELETE FROM dialogues")
            cli("backup", "copy.db")
    assert [path.name for path in Path().glob("*copy.db*")] == ["copy.db"]
    assert dump("copy.db") == dump(database.path)
    assert run_session(Database("copy.db"), QUICK).version == 3


def test_a_backup_is_named_by_the_time_and_never_overwrites(cli, db):
    Path("safe").mkdir()
    db.chmod(0o600)
    path = Path(cli.json("backup", "safe")["path"])
    assert (path.parent.name, path.name[:9], path.suffix) == ("safe", "apfsba-20", ".db")
    assert path.stat().st_mode & 0o777 == 0o600
    assert "never overwritten" in cli.error("backup", path)
    assert "never overwritten" in cli.error("backup", db)
    assert "SQLite needs" in cli.error("backup", "apfsba.db-journal")
    assert "cannot write in this folder" in cli.error("backup", "missing/copy.db")
    assert Path(cli.json("backup")["path"]).resolve().parent == db.parent


def test_a_tag_stands_for_its_version(cli):
    database = found()
    run_session(database, QUICK)
    assert cli.json("tag", "good-1.0", "--version", 1) == {"tag": "good-1.0", "version": 1, "previous": None}
    assert cli.json("rollback", "good-1.0")["active"] == 1
    assert "no longer version 1" in cli("tag", "good-1.0", "--version", 2)
    assert [row["tags"] for row in cli.json("versions")] == [[], ["good-1.0"]]
    cli("tag", "good-1.0", "--delete")
    assert "no version 'good-1.0'" in cli.error("promote", "good-1.0")
    assert "no tag" in cli.error("tag", "good-1.0", "--delete")


@pytest.mark.parametrize("name", ["2", "", "two words", "head", "a\x1b", "x" * 65], ids=ascii)
def test_a_name_that_cannot_be_a_tag(cli, db, name):
    assert "cannot be a tag" in cli.error("tag", name)


@pytest.fixture
def branched():
    """Versions 1 to 7 in a line, and 8 to 9 from 3. Each took a dialogue of its own."""
    database = found(dialogues=[call(f"n{i}") for i in range(12)])
    for number in range(2, 10):
        control.move(database, 3 if number == 8 else number - 1, rollback=True)
        ingestion.ingest(database, [call(f"v{number}")])
        run_session(database, replace(QUICK, dialogues=1))
    control.move(database, 9, rollback=True)
    return database


def test_prune_only_shows_without_yes(cli, branched):
    cli("tag", "old", "--version", 5)
    before = dump(branched.path)
    assert "Would remove 6 versions: 2–4, 6–8." in cli("prune")
    assert cli.json("prune", "--keep", 3)["removed"] == [2, 3, 4, 6]
    assert cli.json("prune", "--keep", 99)["removed"] == []
    assert dump(branched.path) == before


def test_kept_versions_inherit_the_counts_and_dialogues_of_removed_ones(cli, branched):
    assert 0 < column(branched.path, "SELECT backlog FROM versions WHERE id > 1").count(0) < 4
    for number in (4, 7):
        cli("tag", f"t{number}", "--version", number)
    before, listed = exports(branched), cli.json("dialogues", "--last", 99)
    assert cli.json("prune", "--yes")["removed"] == [2, 3, 5, 6, 8]
    assert exports(branched) == {number: before[number] for number in (1, 4, 7, 9)}
    assert sql(branched.path, "SELECT id, parent FROM versions ORDER BY id") == [(1, None), (4, 1), (7, 4), (9, 1)]
    assert cli.json("dialogues", "--last", 99) == listed
    assert cli.json("promote", "t7")["set_aside"] == 2
    cli("dialogues", "--requeue")
    assert list(heard(branched, run_session(branched, QUICK).version).values()) == [1] * 20
    assert faults(branched) == []


def test_prune_frees_the_space_and_numbers_are_not_reused(cli):
    db = synthetic().path
    cli.learn("--sessions", 3)
    cli("rollback", 1)
    result = cli.json("prune", "--yes")
    assert result["bytes"] == db.stat().st_size < 0.8 * result["bytes_before"]
    assert cli.learn()["version"] == 5


def test_prune_keeps_the_sound_versions_when_the_active_one_is_damaged(cli, branched):
    sql(branched.path, "UPDATE counts SET real = real + 1 WHERE version = 9")
    before = dump(branched.path)
    assert "version 9 does not match its checksum" in cli.error("prune", "--yes")
    assert dump(branched.path) == before
    cli("rollback", 8)
    cli("prune", "--yes")
    assert faults(branched) == []
