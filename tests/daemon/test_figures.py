"""Labels count, doubts about the rule are voiced, and every figure says what it is."""

import re
from pathlib import Path

import pytest
from databases import QUICKLY, TASK, call, heard, write

from apfsba.simulation.synthetic import generate
from apfsba.storage.database import Database

LABELLED = [call("good", success=True), call("vouched", completes=False, success=True), call("plain")] + [
    call(f"bad{i}", success=False) for i in range(2)
]


def init(cli, dialogues, *args, task=TASK):
    Path("task.toml").write_text(task)
    return cli.run("init", write("a.jsonl", dialogues), "--task", "task.toml", *QUICKLY, *args)


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize("paper", [False, True])
def test_labels_count_at_init(cli, paper):
    warned = init(cli, LABELLED, *["--paper"] * paper)[2]
    followed = set(heard(Database("apfsba.db"), 1, "manager"))
    assert followed == {"good", "vouched", "plain", *["bad0", "bad1"] * paper}
    assert cli.json("report")["logged"]["train"]["tc"] == 0.6
    assert "All logged dialogues 60.0%" in cli("report")
    said = "contradicts 3 of 4 success labels (75%): it passes 2 marked as failed, and fails 1 marked as good"
    assert said in warned
    assert said in flat(cli("report"))
    cli("ingest", write("b.jsonl", [call("later", role="test", success=True)]))
    assert "contradicts 3 of 5" in flat(cli("report", "--version", cli.learn()["version"]))


def test_failures_alone_are_refused(cli):
    status, _, error = init(cli, LABELLED[3:])
    assert (status, "labelled a failure" in error, Path("apfsba.db").exists()) == (1, True, False)


def test_the_shared_case(cli, shared):
    folder = shared / "cases" / "replies"
    cli("init", folder / "labels.jsonl", "--task", folder / "labels.toml", *QUICKLY)
    assert "All logged dialogues 40.0%" in cli("report")


def test_a_lax_rule_is_called_so_as_task_check_does(cli):
    warned = init(cli, [call("a"), call("b")])[2]
    lax = cli.json("task", "check", "a.jsonl", "--task", "task.toml")["warnings"]
    assert len(lax) == 3
    assert all(warning[1:] in warned for warning in lax)
    assert cli.json("report", "--version", cli.learn()["version"])["warnings"] == lax
    cli("init", write("bus.jsonl", generate(60)), "--task", "bus", "--db", "bus.db", *QUICKLY)
    assert cli.json("report", "--db", "bus.db")["warnings"] == []


def test_simulated_figures_say_so(db, cli):
    assert "simulated TC" in cli.learn()["sessions"][0]["summary"]
    for command in ("report", "status", "diff 1 2"):
        assert "simulated TC" in flat(cli(*command.split()))
    for command in ("report --version 2", "evaluate --dialogues 100"):
        assert "users, simulated from" in cli(*command.split())
        assert {one["evidence"] for one in cli.json(*command.split())["results"]} == {"simulated"}


def test_a_session_the_report_and_diff_give_one_difference(cli):
    cli(
        "init", write("a.jsonl", generate(200)), "--task", "bus", "--seed", 7, "--policy", "mp", "--eval-dialogues", 300
    )
    reason = cli.learn("--dialogues", 3000)["sessions"][0]["reason"]
    cli("ingest", write("b.jsonl", generate(60, seed=2)))
    cli.learn()  # Other held-out calls judge from now on.
    (reported,) = (one for one in cli.json("report", "--version", 2)["results"] if one["users"] == "validation")
    diff = cli.json("diff", 1, 2)
    assert diff["change"]["tc"] == pytest.approx(reported["tc"] - reported["parent"]["tc"])
    assert diff["change"]["tc"] != 0
    assert re.match(r"simulated TC (\S+) points", reason)[1] == f"{100 * diff['change']['tc']:+.1f}"
    assert ["cross-validation" in note for note in diff["notes"]] == [True]
    assert "in: the seed." in cli.json("diff", 1, 2, "--seed", 0)["notes"][0]
