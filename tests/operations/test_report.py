import json
import re

import pytest

from apfsba.simulation.synthetic import generate


def write_calls(path, calls, **keys):
    path.write_text("".join(json.dumps(one.to_record() | keys) + "\n" for one in calls))
    return path


def test_the_fixed_json_keys(db, cli):
    assert cli.learn("--sessions", 2).items() >= {"version": 3, "simulated": 600}.items()
    assert cli.json("status").items() >= {"running": False, "head": 3, "waiting": 0}.items()
    listed = cli.json("versions")
    assert [(row["version"], row["parent"]) for row in listed] == [(1, None), (2, 1), (3, 2)]
    assert listed[0]["states"] < listed[2]["states"] < listed[2]["edges"]
    (active,) = (row["version"] for row in listed if row["active"])
    report = cli.json("report")
    assert report["version"] == active
    assert len({(one["policy"], one["users"]) for one in report["results"]}) == 6
    for one in report["results"]:
        assert 0 <= one["tc_interval"][0] <= one["tc"] <= one["tc_interval"][1] <= 1
        assert one["calls"] == report["logged"][one["users"]]["calls"]
    assert sum(group["calls"] for group in report["logged"].values()) == 200


def test_evaluate_repeats_a_stored_result_from_the_stored_version(db, cli):
    cli.learn("--policy", "plan", "--policy", "tcp")
    for stored in cli.json("report", "--version", 2)["results"]:
        asked = "--version", 2, "--policy", stored["policy"], "--users", stored["users"], "--dialogues", 300
        (again,) = cli.json("evaluate", *asked)["results"]
        assert (again["tc"], again["adl"], again["user_set"]) == (stored["tc"], stored["adl"], stored["user_set"])
        assert again["tc_interval"] == pytest.approx(stored["tc_interval"])


def test_later_versions_keep_the_chosen_policies(db, cli):
    cli.learn("--policy", "AP:depth=2")
    cli.learn()
    assert {one["policy"] for one in cli.json("report", "--version", 3)["results"]} == {"ap:depth=2,beta=0.5"}


def test_figures_from_different_calls_are_never_set_side_by_side(db, cli, tmp_path):
    cli("ingest", write_calls(tmp_path / "more.jsonl", generate(10, seed=3), role="test"))
    cli.learn()
    compared = {one["users"]: bool(one["parent"]) for one in cli.json("report", "--version", 2)["results"]}
    assert compared == {"train": True, "validation": True, "test": False}
    (row,) = re.findall(r"^2 .*", cli("report"), re.MULTILINE)
    assert [cell.startswith("*") for cell in row.split() if "%" in cell] == [False, False, True]


def test_the_report_says_when_training_users_stand_in(cli, tmp_path):
    cli("init", write_calls(tmp_path / "calls.jsonl", generate(40)), "--task", "bus", "--paper", "--policy", "mp")
    assert "training users stand in" in cli("report")
    assert "no test dialogues" in cli.error("evaluate", "--users", "test")


def test_live_figures_belong_to_the_version_that_served(db, cli, tmp_path):
    calls = list(generate(20, seed=4))
    cli("ingest", write_calls(tmp_path / "won.jsonl", calls[:15], version=1, success=True))
    cli("ingest", write_calls(tmp_path / "lost.jsonl", calls[15:], version=1, success=False))
    assert cli.json("report")["live"] == {"calls": 20, "tc": 0.75, "adl": sum(len(one.turns) for one in calls) / 20}
    assert "Live dialogues" in cli("report")


@pytest.mark.parametrize("command", ["report", "report --version 2", "status", "versions", "evaluate --dialogues 200"])
def test_views_fit_80_columns_and_have_no_escapes_in_a_pipe(db, cli, command):
    cli.learn()
    text = cli(*command.split())
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert "…" not in text


def test_users_text_stays_text(cli, tmp_path):
    (tmp_path / "task.toml").write_text(
        'name = "[red]t\\u001b[2J"\n[success]\nany = [["[/b]\\u0007"]]\n[[rule]]\nuser = ["zip"]\nset = ["[/b]\\u0007"]'
    )
    status, _, warned = cli.run(
        "init", write_calls(tmp_path / "a.jsonl", generate(30)), "--task", "task.toml", "--policy", "mp"
    )
    assert status == 0
    assert "'zip' matches no user act; the closest is" in warned
    text = cli("report", "--version", 1) + cli("status")
    assert r"[red]t\x1b[2J" in text
    assert r"[/b]\x07" in text


def test_watch_prints_each_new_version(db, cli):
    watcher = cli.start("report", "--watch", "--json")
    assert len(json.loads(watcher.stdout.readline())["history"]) == 1
    cli.learn()
    assert len(json.loads(watcher.stdout.readline())["history"]) == 2
