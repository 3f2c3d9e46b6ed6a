"""Versions go in and come out equal, and dialogues are stored once."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from databases import QUICK, QUICKLY, TASK, call, column, exports, faults, found, heard, sql, synthetic, write
from hypothesis import given
from hypothesis import strategies as st

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.errors import InputError
from apfsba.operations import init
from apfsba.storage import models, rows
from apfsba.storage.errors import ConflictError
from apfsba.storage.provenance import Provenance
from apfsba.tasks.file import parse_task

ACTS = st.sampled_from(["tell", "inform(place=Évry)", "Inform(PLACE=x\"y')", "inform(time=1)", "[b]ye", "straße"])
TURNS = st.lists(st.lists(ACTS, max_size=3).map(tuple), min_size=1, max_size=6).map(tuple)
CALLS = st.lists(TURNS, min_size=1, max_size=8)


@pytest.fixture(scope="module")
def lasting():
    with tempfile.TemporaryDirectory() as folder:
        yield found(Path(folder) / "apfsba.db")


@given(first=CALLS, later=st.lists(st.tuples(TURNS, st.booleans()), max_size=4), kept=st.sampled_from(["", '"place"']))
def test_a_stored_version_loads_back_equal(lasting, first, later, kept):
    space = Space(parse_task(f"keep_values = [{kept}]\n{TASK}"))
    line = [Model.of(Settings(seed=len(first)), Dialogues.of(space, first), Dialogues.of(space, first[::2]))]
    for turns, is_real in later:
        edges, last = Dialogues.of(space, [turns]).edges, line[-1]
        line.append(replace(last, manager=last.manager.merge(edges)) if is_real else last.with_simulated(edges))
    stored = [None]
    made = Provenance(policies=["mp"], evaluation=100, cross_validated=False, taken=0)
    with lasting.write() as connection:
        for model in line:
            kind = "session" if stored[-1] else "rebuild"
            stored.append(
                models.save(connection, model, "mp", stored[-1], kind, simulated=0, provenance=made, users={})
            )
    with lasting.read() as connection:
        for version, model in zip(stored[1:], line, strict=True):
            rows.require_sound(connection, version)
            alone, beside = (models.load(lasting, connection, version, shared) for shared in (None, space))
            assert (alone.export(), alone.settings, alone.fitted) == (model.export(), model.settings, model.fitted)
            edges = model.manager.edges()
            assert np.array_equal(beside.manager.real[edges], model.manager.real[edges])
            assert np.array_equal(beside.manager.simulated[edges], model.manager.simulated[edges])


def test_export_gives_the_same_bytes_after_a_rollback(cli):
    synthetic()
    cli.learn()
    before = cli("export", "--version", 2)
    cli.learn("--sessions", 2)
    assert cli("export", "--version", 4) != before
    cli("rollback", 2)
    assert cli("export") == before
    cli.learn()
    assert cli("export", "--version", 2) == before
    assert cli("export", "--version", 5) == cli("export", "--version", 3)


def test_a_version_stores_only_what_changed():
    run_session(synthetic(calls=200), replace(QUICK, dialogues=10))
    whole, changed = column("apfsba.db", "SELECT count(*) FROM counts GROUP BY version")
    assert 0 < changed < whole / 10


def test_counts_can_be_queried_with_plain_sql():
    found()
    query = """SELECT real FROM counts JOIN states ON states.id = state JOIN symbols ON symbols.id = symbol
    JOIN attributes ON attributes.id = attributes WHERE model = 0 AND acts = '["tell"]' AND names = '["heard"]'"""
    assert column("apfsba.db", query) == [1, 1]


def test_values_and_groups_are_not_stored():
    found(dialogues=[call("a", group="Ada Lovelace")])
    stored = b"".join(path.read_bytes() for path in Path().glob("apfsba.db*") if path.is_file())
    assert b"says_a" in stored
    assert not any(secret in stored for secret in (b"Harbour", b"Lovelace"))


@pytest.mark.parametrize("name", ["7", "0", "latest", "9" * 30, "\udcff"], ids=ascii)
def test_an_unknown_version_is_an_error(cli, db, name):
    for command in (
        ("rollback", name),
        ("promote", name),
        ("export", "--version", name),
        ("report", "--version", name),
    ):
        assert "there is no version" in cli.error(*command)


def test_the_quick_commands_import_neither_numpy_nor_alembic(db):
    script = """import sys
from apfsba.cli.main import main
for command in ("status", "versions", "report", "rollback 1", "dialogues", "tag x", "prune --yes", "backup"):
    assert main(command.split()) == 0
sys.exit(", ".join({"numpy", "alembic"} & sys.modules.keys()) or 0)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


class TestInit:
    def test_a_failure_leaves_nothing(self):
        def interrupt(stage, done, total):
            raise KeyboardInterrupt

        with pytest.raises(InputError, match="feeds the manager"):
            found(dialogues=[call("a", role="test")])
        with pytest.raises(KeyboardInterrupt):
            init.init("apfsba.db", [call("a")], parse_task(TASK), Settings(), QUICK, progress=interrupt)
        assert list(Path().iterdir()) == []

    @pytest.mark.parametrize("content", [None, b"", b"my notes"])
    def test_it_never_overwrites(self, cli, db, content):
        if content is not None:
            db.write_bytes(content)
        before = db.read_bytes()
        assert "never overwritten" in cli.error("init", write("a.jsonl", [call("a")]), "--task", "bus")
        assert db.read_bytes() == before

    def test_nor_a_file_that_appears_meanwhile(self):
        def intrude(stage, done, total):
            Path("apfsba.db").write_text("mine")

        with pytest.raises(InputError, match="never overwritten"):
            init.init("apfsba.db", [call("a")], parse_task(TASK), Settings(), QUICK, progress=intrude)
        assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("apfsba.db", "mine")]

    def test_a_deleted_database_s_log_is_not_applied_to_the_new_one(self):
        old = found()
        with old.read() as connection:
            connection.exec_driver_sql("SELECT * FROM versions").all()
            run_session(old, QUICK)
        assert Path("apfsba.db-wal").stat().st_size
        old.path.unlink()
        new = found(dialogues=[call("z")])
        assert (list(exports(new)), heard(new), faults(new)) == ([1], {"z": 1}, [])

    def test_odd_characters_in_the_path(self, cli):
        path = Path("50% of [é] #1?") / "a b.db"
        path.parent.mkdir()
        cli("init", write("a.jsonl", [call("a")]), "--task", "bus", "--db", path, *QUICKLY)
        assert cli.json("verify", "--db", path)["ok"]
        assert sorted(one.name for one in Path().iterdir()) == [path.parent.name, "a.jsonl"]


class TestIntake:
    def test_duplicates_count_once_and_are_reported(self, cli):
        database = found()
        write("more.jsonl", [call("a"), call("d"), call("d")])
        nothing = {"restored": 0, "kept_for_training": 0, "unlearned_acts": 0, "labelled": 0, "gained_context": 0}
        nothing |= {"grown": 0, "conflicts": []}
        assert cli.json("ingest", "more.jsonl") == {"queued": 1, "duplicates": 2, "import": 2} | nothing
        assert cli.json("ingest", "more.jsonl") == {"queued": 0, "duplicates": 3, "import": None} | nothing
        assert heard(database, run_session(database, QUICK).version) == dict.fromkeys("abcd", 1)

    def test_a_log_without_ids_can_grow_and_be_read_again(self, cli):
        found()
        same = replace(call("x"), id=None)
        assert cli.json("ingest", write("log.jsonl", [same] * 2))["queued"] == 2
        assert cli.json("ingest", write("log.jsonl", [same] * 3))["queued"] == 1

    @pytest.mark.parametrize("name", ["a", "new"])
    def test_an_id_with_other_content_is_named_and_the_rest_is_stored(self, cli, name):
        database = found()
        status, _, error = cli.run("ingest", write("more.jsonl", [call("new"), call(name, completes=False), call("z")]))
        assert status == 0
        assert f"left out more.jsonl:2: the dialogue '{name}' has the id of" in error
        assert column(database.path, "SELECT name FROM dialogues") == ["a", "b", "c", "new", "z"]

    def test_a_group_is_never_split(self):
        database = found()
        for batch in "xy":
            ingestion.ingest(
                database, [replace(call("a", role=None), id=f"{batch}{i}", group=f"g{i % 40}") for i in range(80)]
            )
        grouped = "FROM dialogues WHERE group_digest IS NOT NULL"
        assert column(database.path, f"SELECT count(DISTINCT role) {grouped} GROUP BY group_digest") == [1] * 40
        assert set(column(database.path, f"SELECT role {grouped}")) == {"train", "validation", "test"}

    def test_a_stated_role_settles_its_group(self):
        database = found()
        ingestion.ingest(database, [call("x", role=None, group="g"), call("y", role="user", group="g")])
        ingestion.ingest(database, [call("z", role=None, group="g")])
        assert column(database.path, "SELECT role FROM dialogues WHERE id > 3") == ["user"] * 3
        with pytest.raises(ConflictError, match="a group is never split"):
            ingestion.ingest(database, [call("w", role="test", group="g")])

    def test_the_split_depends_on_ids_and_not_on_order(self):
        calls = [replace(call("a", role=None), id=f"n{i}") for i in range(1200)]
        one, other = found("one.db", calls[:20]), found("other.db", calls[-20:])
        ingestion.ingest(one, calls)
        ingestion.ingest(other, calls[::-1])
        roles = [dict(sql(database.path, "SELECT name, role FROM dialogues")) for database in (one, other)]
        assert roles[0] == roles[1]
        assert list(roles[0].values()).count("train") / 1200 == pytest.approx(0.7, abs=0.05)

    def test_a_dialogue_of_one_turn(self, cli):
        database = found()
        ingestion.ingest(database, [Dialogue((("hello",),), role, role) for role in ("train", "validation")])
        edges = json.loads(cli("export", "--version", run_session(database, QUICK).version))["user"]
        assert [edge["count"] for edge in edges if edge["acts"] == ["hello"]] == [1]
