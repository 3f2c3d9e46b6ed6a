"""Exports that overlap, with ids and without."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from databases import QUICK, TASK, call, column, faults, found, heard, sql, write

from apfsba.automaton.settings import Settings
from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.corpus.dialogue import Dialogue, identify
from apfsba.corpus.readers import read
from apfsba.corpus.readers.fields import with_content_id
from apfsba.daemon.ingestion import ingest
from apfsba.daemon.session import run_session
from apfsba.operations import control, init, rebuild
from apfsba.storage import models
from apfsba.storage.database import Database
from apfsba.storage.errors import ConflictError
from apfsba.tasks.file import parse_task


@pytest.fixture(scope="module")
def _small(tmp_path_factory):
    return found(tmp_path_factory.mktemp("small") / "apfsba.db").path


@pytest.fixture
def database(_small):
    return Database(shutil.copy(_small, "apfsba.db"))


def cut(dialogue):
    """As an export saw it in the middle of the user's first turn."""
    return replace(dialogue, turns=(dialogue.turns[0], dialogue.turns[1][:1]))


def real_counts(database, version):
    stored, model = models.open_version(database, version)
    counts = []
    for automaton in (model.manager, model.user):
        edges = automaton.edges()
        pairs = zip(automaton.space.ends(edges)[1].tolist(), automaton.real[edges].tolist(), strict=True)
        counts.append(sorted((model.space.alphabet.symbols[symbol], real) for symbol, real in pairs if real))
    tally = stored.users["train"]
    return counts, tally.dialogues, tally.turns, tally.completed


def unnamed(names, **keys):
    return list(identify(replace(call(name, **keys), id=None) for name in names))


def test_a_taken_dialogue_that_went_on_counts_once_in_its_longer_form_also_after_a_rollback(database):
    ingest(database, [replace(cut(call("d")), contexts=(NO_CONTEXT, Context({"confidence": 0.5})))], "monday")
    short = run_session(database, QUICK).version
    result = ingest(database, [call("d")], "tuesday")
    assert (result.queued, result.grown, result.duplicates) == (0, 1, 0)
    assert ingest(database, [cut(call("d"))], "monday").duplicates == 1
    whole = found("whole.db", [call("a"), call("b"), call("c", completes=False), call("d")])
    for _ in range(2):
        assert real_counts(database, run_session(database, QUICK).version) == real_counts(whole, 1)
    control.move(database, short, rollback=True)
    assert real_counts(database, run_session(database, QUICK).version) == real_counts(whole, 1)
    assert faults(database) == []


def test_the_paper_s_models_are_counted_again_too():
    for path, last in (("cut.db", cut(call("c"))), ("whole.db", call("c"))):
        init.init(path, [call("a"), last], parse_task(TASK), Settings.of(paper=True), QUICK)
    database = Database("cut.db")
    ingest(database, [call("c")])
    assert real_counts(database, run_session(database, QUICK).version) == real_counts(Database("whole.db"), 1)


@pytest.mark.parametrize("order", [1, -1])
def test_one_command_keeps_the_longer_form(database, order):
    result = ingest(database, [cut(call("d")), call("d")][::order], "both")
    assert (result.queued, result.duplicates, result.conflicts) == (1, 1, [])
    assert column(database.path, "SELECT length FROM dialogues WHERE name = 'd'") == [4]


def test_a_post_may_grow_but_not_contradict(database):
    ingest(database, [cut(call("d", success=False))])
    assert ingest(database, [call("d", success=True)]).grown == 1
    assert ingest(database, [cut(call("d", success=False))]).duplicates == 1
    assert sql(database.path, "SELECT length, success FROM dialogues WHERE name = 'd'") == [(4, 1)]
    with pytest.raises(ConflictError):
        ingest(database, [call("d", completes=False)])


def test_a_csv_export_may_grow(database):
    rows = ["dialogue_id,speaker,acts", "x,system,hello", "x,user,ask", "x,system,tell", "y,system,hello"]
    results = []
    for length in (3, 5, 3):
        Path("log.csv").write_text("\n".join(rows[:length]))
        result = ingest(database, read(["log.csv"]), "log.csv")
        results.append((result.queued, result.grown, result.duplicates))
    assert results == [(1, 0, 0), (1, 1, 0), (0, 0, 1)]


@pytest.mark.parametrize(
    ("first", "second", "new"),
    [
        ("pqr", "pqr", 0),
        ("pqr", "pq", 0),
        ("pqr", "pqrs", 1),
        ("pqr", "pst", 3),
        ("pqr", "pqs", 3),
        ("pqr", "rst", 3),
        ("pqrstu", "stuvw", 2),
        ("pppppp", "ppppqr", 6),
        ("qrpppp", "pppst", 5),
        ("klmnopqrst", "efghklmnopq", 4),
    ],
)
def test_files_without_ids_add_what_is_new(database, first, second, new):
    ingest(database, unnamed(first), "first")
    assert ingest(database, unnamed(second), "second").queued == new
    assert [ingest(database, unnamed(names), "again").queued for names in (first, second)] == [0, 0]


def test_files_without_ids_overlap_within_one_command(database):
    assert ingest(database, unnamed("pqr") + unnamed("pqrs") + unnamed("pt"), "all").queued == 6


def test_the_last_dialogue_of_a_file_without_ids_may_grow(database):
    early = list(identify(replace(one, id=None) for one in (call("p"), cut(call("q")))))
    ingest(database, early, "log")
    result = ingest(database, unnamed("pqr"), "log")
    assert (result.queued, result.grown, result.duplicates) == (1, 1, 1)
    assert ingest(database, early, "log").duplicates == 2
    assert heard(database, run_session(database, QUICK).version) == dict.fromkeys("abcpqr", 1)


def pin(value, **keys):
    return Dialogue((("request(pin)",), (f"inform(pin={value})",)), role="train", **keys)


def test_values_tell_equal_acts_apart_and_a_copy_without_the_secret_still_knows_its_files(database):
    files = [list(identify([pin(value), pin(value + 1)])) for value in (1, 3)]
    stories = [with_content_id(pin(value, id="story", handwritten=True)) for value in (1, 2)]
    assert [ingest(database, file, "log").queued for file in [*files, stories] * 2] == [2, 2, 2, 0, 0, 0]
    Path("apfsba.db-secret").unlink()
    assert [ingest(database, file, "log").queued for file in [*files, stories]] == [0, 0, 0]
    assert run_session(database, QUICK).taken == 6


def test_a_renamed_dialogue_gets_its_own_values_back(database):
    files = [write(f"{value}.jsonl", identify([pin(value)])) for value in (1, 2)]
    ingest(database, read(files), "logs")
    assert rebuild.rebuild(database, parse_task(f'keep_values = ["pin"]\n{TASK}'), read(files), QUICK).restored == 2
    assert len(set(column(database.path, "SELECT symbols FROM dialogues WHERE run NOT NULL"))) == 2


def test_roles_ids_and_figures_do_not_depend_on_the_secret():
    calls = list(identify(replace(call(f"n{i % 3}", role=None), id=None, group=f"g{i % 30}") for i in range(60)))
    one, other = (found(path, calls).path for path in ("one.db", "other.db"))
    for query in ("SELECT name, role FROM dialogues", "SELECT users, making FROM versions", "SELECT * FROM results"):
        assert sql(one, query) == sql(other, query)
    assert set(column(one, "SELECT group_digest FROM dialogues")).isdisjoint(
        column(other, "SELECT group_digest FROM dialogues")
    )
