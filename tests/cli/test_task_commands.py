from pathlib import Path

import pytest
from databases import write

from apfsba.simulation.synthetic import generate
from apfsba.tasks.file import load_task, parse_task


@pytest.fixture(autouse=True)
def calls(_isolated):
    made = list(generate(60))
    write("buses.jsonl", made)
    return made


def test_a_draft_can_be_checked_and_learned_from(cli):
    Path("task.toml").write_text(cli("task", "draft", "buses.jsonl"), "utf-8")
    checked = cli.json("task", "check", "buses.jsonl", "--task", "task.toml")
    assert (checked["task"], 0 < checked["tc"] < 1) == ("buses", True)
    made = cli.json("init", "buses.jsonl", "--task", "task.toml", "--policy", "mp", "--eval-dialogues", 100)
    assert made["dialogues"] == 60


def test_a_draft_takes_a_name(cli):
    result = cli.json("task", "draft", "buses.jsonl", "--name", 'my "line"')
    assert parse_task(result["task"]).name == result["name"] == 'my "line"'


def test_check_gives_the_logs_tc_and_samples(cli, calls):
    command = ("task", "check", "buses.jsonl", "--task", "bus", "--samples", 2)
    assert cli.json(*command)["tc"] == sum(load_task("bus").passes(one.turns) for one in calls) / 60
    text = cli(*command)
    assert (text.count("Passes: buses.jsonl:"), text.count("Fails: buses.jsonl:")) == (2, 2)
    assert max(map(len, text.splitlines())) <= 80


def test_check_warns_of_a_task_that_does_not_fit(cli):
    assert "never met" in cli("task", "check", "buses.jsonl", "--task", "dstc2")


@pytest.mark.parametrize("command", [("draft",), ("check", "--task", "bus")])
def test_a_missing_file_is_named_and_nothing_is_printed(cli, command):
    status, out, err = cli.run("task", *command, "nowhere.jsonl")
    assert (status, out, "nowhere.jsonl" in err) == (1, "", True)
