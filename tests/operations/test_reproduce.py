import csv
import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from databases import write

from apfsba.simulation.synthetic import generate
from apfsba.tasks.file import load_task

SMALL = ("--policy", "mpp", "--policy", "tcp", "--depths", "1,3", "--betas", "0,1", "--dialogues", 100, "--learn", 3)
RUN = ("reproduce", "calls.jsonl", "--task", "bus", *SMALL)


@pytest.fixture(autouse=True)
def calls(_isolated):
    made = list(generate(80))
    write("calls.jsonl", made)
    return made


def rows(name):
    with Path("out", f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_it_starts_from_the_model_of_init_under_paper_and_needs_no_database(cli):
    result = cli.json(*RUN, "--seed", 4)
    assert [path.name for path in Path().iterdir()] == ["calls.jsonl"]
    made = cli.json("init", "calls.jsonl", "--task", "bus", "--paper", "--seed", 4, "--eval-dialogues", 100)
    before, corpus = result["before"], result["corpus"]
    assert (before["manager_states"], before["manager_edges"]) == (made["states"], made["edges"])
    assert {"manager": corpus["manager_dialogues"], "user": corpus["user_dialogues"]} == made["roles"]
    swept = cli.json("sweep", *SMALL[:-2], "--seed", 4)["versions"][0]
    assert (before["cells"], before["best"]) == (swept["cells"], swept["best"])


def test_the_corpus_is_counted_as_logged_and_repeats_count_once(cli, calls):
    result, task = cli.json("reproduce", "calls.jsonl", *RUN[1:]), load_task("bus")
    assert result["corpus"]["dialogues"] == 80
    assert result["corpus"]["system_turns"] == sum(len(one.turns[::2]) for one in calls)
    assert result["corpus"]["user_turns"] == sum(len(one.turns[1::2]) for one in calls)
    assert result["logged"]["tc"] == sum(task.passes(one.turns) for one in calls) / 80


def test_learning_changes_only_the_manager_and_the_curve_joins_both_stages(cli):
    result = cli.json(*RUN, "--learn", 400)
    before, after, curve = result["before"], result["after"], result["curve"]
    assert after["manager_edges"] > before["manager_edges"]
    assert after["user_edges"] == before["user_edges"]
    assert [(point["simulated"], point["tc"]) for point in (curve[0], curve[-1])] == [
        (0, before["mp"]["tc"]),
        (400, after["mp"]["tc"]),
    ]
    assert result["learned"]["tc"] == pytest.approx(after["best"][0]["tc"] - before["best"][0]["tc"])


def test_the_seed_settles_the_result_and_the_number_of_workers_does_not(cli):
    alone = cli.json(*RUN, "--jobs", 1)
    assert cli.json(*RUN, "--jobs", 2) == alone
    assert cli.json(*RUN, "--seed", 1)["before"] != alone["before"]


def test_the_view_has_the_papers_tables_within_80_columns(cli):
    text = cli(*RUN)
    assert all(f"Table {number}." in text for number in (1, 3, 4, 5))
    assert max(map(len, text.splitlines())) <= 80


def test_files_are_written_and_a_tasks_name_stays_text(cli):
    pytest.importorskip("matplotlib")
    name = r"=1+$\frac{$ [b]"
    Path("odd.toml").write_text(load_task("bus").source.replace('name = "synthetic bus"', f"name = '{name}'"))
    result = cli.json(*RUN, "--task", "odd.toml", "--out", "out")
    cells = result["before"]["cells"] + result["after"]["cells"]
    assert [float(row["tc"]) for row in rows("surfaces")] == [cell["tc"] for cell in cells]
    assert [row["model"] for row in rows("table3-learning")] == ["logged", "before", "after"]
    assert {row["task"] for row in rows("table5-best-after")} == {f"'{name}"}
    for figure in ("surfaces", "learning-curve"):
        assert Path("out", f"{figure}.png").read_bytes().startswith(b"\x89PNG")
        assert Path("out", f"{figure}.pdf").read_bytes().startswith(b"%PDF")


def test_without_matplotlib_the_tables_are_still_written(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, _, err = cli.run(*RUN, "--out", "out")
    assert (status, "apfsba[plot]" in err) == (0, True)
    assert {path.suffix for path in Path("out").iterdir()} == {".csv"}


def test_one_dialogue_cannot_be_split(cli, calls):
    Path("calls.jsonl").write_text(json.dumps(calls[0].to_record()))
    assert "too few to split" in cli.error(*RUN)


def test_a_group_with_two_roles_is_refused_as_init_refuses_it(cli, calls):
    write(
        "calls.jsonl",
        [replace(one, group="g", role=role) for one, role in zip(calls, ("manager", "user") * 40, strict=True)],
    )
    assert "a group is never split" in cli.error(*RUN)
