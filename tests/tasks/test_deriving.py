"""Tasks that are completed from success labels."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from toys import ORDERING, turns

from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import Dialogue
from apfsba.errors import InputError
from apfsba.simulation.synthetic import generate_labelled
from apfsba.tasks.drafting.deriving import derive_task, labelled_sample
from apfsba.tasks.drafting.survey import Sampled
from apfsba.tasks.file import parse_task

QUICK = ("--policy", "mp", "--eval-dialogues", 100)
CHECKED = "request(dish) / inform(dish) / confirm(dish) / affirm / book / bye"
UNCHECKED = "request(dish) / inform(dish) / book / bye"
SAMPLE = [Sampled(turns(CHECKED), True), Sampled(turns(UNCHECKED), False)] * 20


def write(*groups):
    dialogues = (Dialogue(turns(text), **details) for text, count, details in groups for _ in range(count))
    Path("calls.jsonl").write_text("\n".join(json.dumps(one.to_record()) for one in dialogues))


def query(sql):
    with closing(sqlite3.connect("apfsba.db")) as connection:
        return connection.execute(sql).fetchall()


def stored_task():
    return parse_task(query("SELECT source FROM tasks ORDER BY id DESC")[0][0])


def test_turn_cost_has_a_default_and_a_range():
    assert [parse_task(line + ORDERING).turn_cost for line in ("", "turn_cost = 0", "turn_cost = 0.5")] == [
        0.01,
        0,
        0.5,
    ]
    for bad in ("-0.1", "2", "nan", "true", '"a"'):
        with pytest.raises(InputError, match=r"turn_cost.* from 0 to 1"):
            parse_task(f"turn_cost = {bad}")


def test_the_rule_fits_the_labels_and_keeps_only_what_it_needs():
    task = derive_task(parse_task(""), SAMPLE)
    assert (task.passes(turns(CHECKED)), task.passes(turns(UNCHECKED)), task.guessed) == (True, False, True)
    assert task.attributes == ("blurted", "confirmed_dish", "heard_dish", "opened", "served")


def test_all_that_the_outline_gives_is_kept():
    outline = parse_task("""
        max_turns = 33
        turn_cost = 0.2
        backend = ["full"]
        hang_up = []
        keep_values = ["dish"]
        fallback = {acts = ["handoff"], max_visits = 3}
        rule = [{user = ["affirm"], if = ["heard_dish"], set = ["agreed"]}]
        guard = [{acts = ["book"], if = ["!closed"], when = ["confidence > 0.1"]}]
    """)
    task = derive_task(outline, SAMPLE)
    for field in ("name", "max_turns", "turn_cost", "backend", "hang_up", "keep_values", "fallback", "signal_tests"):
        assert getattr(task, field) == getattr(outline, field)
    assert task.names(task.guards[0].condition.forbids) == ["closed"]
    assert {"agreed", "closed"} <= set(task.names(list(task.follow(turns(CHECKED)))[-1][0]))
    assert parse_task(task.source) == task


def test_an_attribute_that_cannot_be_derived_is_named():
    with pytest.raises(InputError, match=r"'herd_dish'.*closest is 'heard_dish'"):
        derive_task(parse_task('[[guard]]\nacts = ["book"]\nif = ["herd_dish"]'), SAMPLE)


def test_an_outline_is_refused_where_nothing_completes_it():
    with pytest.raises(InputError, match=r"needs a \[success\]"):
        Space(parse_task("max_turns = 9"))


def test_the_sample_is_bounded_and_finds_a_rare_label():
    labels = [None] * 50_000 + [True] * 50_000 + [False] + [True] * 50_000
    sample = labelled_sample(labels, lambda label: label)
    assert (len(sample) <= 2001, set(sample)) == (True, {True, False})


@pytest.mark.parametrize(("label", "cause"), [(None, "a `success` label"), (True, "a failure"), (False, "a success")])
def test_without_both_labels_outside_the_test_set_init_says_what_to_do(cli, label, cause):
    tested = [(CHECKED, 5, {"role": "test", "success": one}) for one in (True, False)]
    write((CHECKED, 20, {"role": "train", "success": label}), *tested)
    Path("task.toml").write_text("max_turns = 9")
    for command in (["init"], ["task", "check", "--task", "task.toml"]):
        error = " ".join(cli.error(*command, "calls.jsonl").split())
        assert (cause in error, "apfsba task draft" in error) == (True, True)
    assert not Path("apfsba.db").exists()


def test_init_and_rebuild_store_a_complete_task(cli):
    labelled = (CHECKED, 20, {"success": True}), (UNCHECKED, 20, {"success": False})
    write(*labelled, (CHECKED, 30, {"version": 1}), (UNCHECKED, 10, {"version": 1}))
    assert "Derived a task" in cli("init", "calls.jsonl", *QUICK)
    first = stored_task()
    assert (first.guessed, first.passes(turns(CHECKED)), first.passes(turns(UNCHECKED))) == (True, True, False)
    assert query("SELECT count(*), count(served_by) FROM dialogues") == [(80, 0)]  # That was another database's.
    Path("task.toml").write_text("turn_cost = 0.05")
    assert cli.json("rebuild", "--task", "task.toml", *QUICK)["derived"] == first.success_in_words()
    assert (stored_task().turn_cost, stored_task().rules) == (0.05, first.rules)
    assert cli.learn()["sessions"]


def test_check_derives_from_a_stream(cli, monkeypatch):
    lines = "\n".join(map(json.dumps, generate_labelled(200)))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(lines.encode()))))
    Path("task.toml").write_text("max_turns = 80")
    checked = cli.json("task", "check", "-", "--task", "task.toml")
    assert (checked["dialogues"], "served" in checked["derived"]) == (200, True)
    assert checked["agreement"]["rate"] > 0.7
