"""docs/reliability.md names tests that exist, and docs/upkeep.md commands that run."""

import re
import shlex
from pathlib import Path

from databases import call, exports, heard, synthetic

from apfsba.daemon import ingestion
from apfsba.storage.database import Database

TESTS = Path(__file__).resolve().parent
PAGE = (TESTS.parent / "docs" / "reliability.md").read_text("utf-8")
UPKEEP = (TESTS.parent / "docs" / "upkeep.md").read_text("utf-8")


def test_each_promise_names_a_test():
    named = re.findall(r"`(test_\w+\.py)::(\w+)`", PAGE)
    assert len(named) > 20
    assert [name for file, name in named if name not in next(TESTS.rglob(file)).read_text("utf-8")] == []


def test_the_commands_run_in_turn_and_the_backup_restores(cli):
    database = synthetic(calls=20)
    ingestion.ingest(database, [call("unwanted")], "second.jsonl")
    before = exports(database)
    for command in re.findall(r"^apfsba (.*)", UPKEEP, re.MULTILINE):
        cli(*shlex.split(command, comments=True))
    assert heard(database) == {}
    database.path.unlink()
    cli(*re.search(r"Then run `apfsba (.*?)`", UPKEEP)[1].split())
    assert exports(Database(database.path)) == before
