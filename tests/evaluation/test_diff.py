import json
from pathlib import Path

import pytest

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.space import Space
from apfsba.simulation.synthetic import generate
from apfsba.storage import models, versions
from apfsba.storage.database import Database
from apfsba.tasks.file import load_task, parse_task

FEW = ("--dialogues", 300)
TASK = """
name = "tiny"
max_turns = 10
[[rule]]
system = ["right"]
set = ["done"]
[success]
any = [["done"]]
"""


def write(name, *dialogues):
    turns = ([{"speaker": ("system", "user")[i % 2], "acts": [act]} for i, act in enumerate(one)] for one in dialogues)
    Path(name).write_text("".join(json.dumps({"turns": one}) + "\n" for one in turns))
    return name


@pytest.mark.parametrize("fallback", ["", '[fallback]\nacts = ["help"]\nmax_visits = 3'], ids=["table", "with a past"])
def test_changed_decisions_come_most_visited_first(cli, fallback):
    Path("task.toml").write_text(TASK + fallback)
    users = ["rare", "usual", "usual", "usual"]
    first = write("first.jsonl", *[("hello", user, "Wrong") for user in users])
    cli("init", first, "--task", "task.toml", "--paper", "--split", "train=100", "--policy", "mp")
    cli("ingest", write("more.jsonl", *[("hello", user, "Right") for user in 2 * users]))
    cli.learn("--dialogues", 0)
    result = cli.json("diff", 1, 2, *FEW)
    usual, rare = result["decisions"]["top"]
    assert (usual["user"], usual["a"], usual["b"], rare["user"]) == (["usual"], ["Wrong"], ["Right"], ["rare"])
    assert usual["visits"] == pytest.approx(0.75, abs=0.1)
    assert result["change"]["tc_interval"] == [1, 1]
    assert (result["added"]["states"], result["added"]["edges"], result["removed"]["edges"]) == (2, 4, 0)
    assert "TC  +100.0 points" in cli("diff", 1, 2, *FEW)


def test_figures_agree_with_export_and_evaluate(db, cli):
    cli.learn()
    result, back = cli.json("diff", 1, 2, *FEW), cli.json("diff", 2, 1, *FEW)
    old, new = (len(json.loads(cli("export", "--version", number))["manager"]) for number in (1, 2))
    assert result["added"]["edges"] == new - old > 0
    assert back["removed"] == result["added"]
    before, after = (cli.json("evaluate", "--version", number, *FEW)["results"][0] for number in (1, 2))
    for key in ("tc", "adl"):
        low, high = result["change"][f"{key}_interval"]
        assert low < result["change"][key] == pytest.approx(after[key] - before[key])
        assert back["change"][f"{key}_interval"] == pytest.approx([-high, -low])
    assert max(map(len, cli("diff", 2, 1, *FEW).splitlines())) <= 80


def test_a_version_does_not_differ_from_itself(db, cli):
    result = cli.json("diff", 1, 1, "--policy", "rs", *FEW)
    assert (result["a"]["policy"], result["decisions"]["changed"], result["added"]["edges"]) == ("rs", 0, 0)
    assert result["change"]["tc_interval"] == result["change"]["adl_interval"] == [0, 0]


def test_versions_of_two_tasks_are_not_compared(db, cli):
    space = Space(parse_task(load_task("bus").source.replace("max_turns = ", "max_turns = 1")))
    calls = Dialogues.of(space, [one.turns for one in generate(20)])
    with Database(db).write() as connection:
        first = versions.get(connection, 1)
        model = Model.of(first.settings, calls, calls)
        models.save(
            connection, model, "mp", first, "retask", simulated=0, provenance=first.provenance, users=first.users
        )
    result = cli.json("diff", 1, 2)
    assert (result["same_task"], result["change"], result["decisions"]) == (False, None, None)
    assert "different tasks" in cli("diff", 1, 2)


def test_an_unknown_version_is_named(db, cli):
    assert "no version 7" in cli.error("diff", 1, 7)
