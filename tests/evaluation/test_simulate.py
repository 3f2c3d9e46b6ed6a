import json
from pathlib import Path

import pytest

from apfsba.tasks.file import load_task


def test_samples_are_the_dialogues_that_evaluate_measures(db, cli):
    options = ("--dialogues", 60, "--policy", "rs", "--users", "test", "--seed", 2)
    samples, measured = cli.json("simulate", *options)["dialogues"], cli.json("evaluate", *options)["results"][0]
    assert sum(one["success"] for one in samples) / 60 == pytest.approx(measured["tc"])
    assert sum(len(one["turns"]) for one in samples) / 60 == pytest.approx(measured["adl"])


def test_attributes_and_verdicts_follow_the_task(db, cli):
    task = load_task("bus")
    for one in cli.json("simulate", "--dialogues", 30)["dialogues"]:
        turns, held = tuple(tuple(turn["acts"]) for turn in one["turns"]), set()
        for turn, (attributes, _) in zip(one["turns"], task.follow(turns), strict=True):
            held = held - set(turn["cleared"]) | set(turn["set"])
            assert held == set(task.names(attributes))
            assert turn["backend"] == (turn["speaker"] == "system" and task.backend.match(task.symbol(turn["acts"])))
        assert one["success"] == (task.passes(turns) and one["ended_by"] != "turn limit")


def test_the_filter_gives_the_first_failures(db, cli):
    failures = cli.json("simulate", "--failures", "--dialogues", 4)["dialogues"]
    plain = cli.json("simulate", "--dialogues", failures[-1]["number"])["dialogues"]
    assert len(failures) == 4
    assert failures == [one for one in plain if not one["success"]]


def test_acts_stay_text_and_having_no_failures_is_said(cli):
    turns = [{"speaker": "system", "acts": ["[red]Hi\x1b[2J"]}, {"speaker": "user", "acts": ["yes"]}]
    Path("calls.jsonl").write_text(json.dumps({"turns": turns}))
    Path("task.toml").write_text(
        'name = "t"\nmax_turns = 9\n[[rule]]\nuser = ["yes"]\nset = ["ok"]\n[success]\nany = [["ok"]]'
    )
    cli("init", "calls.jsonl", "--task", "task.toml", "--split", "train=100", "--policy", "mp")
    text = cli("simulate", "--dialogues", 1)
    assert r"[red]Hi\x1b[2J" in text
    assert "[+ok]" in text
    assert "0 of 20,000 dialogues failed" in cli("simulate", "--failures")
