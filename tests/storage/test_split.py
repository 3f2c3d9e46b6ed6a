"""What the split may not hold out: hand-written stories, and the only example of a request."""

from pathlib import Path

import pytest
from databases import QUICKLY, TASK, column, found, sql, write

from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.roles import DEFAULT_SPLIT, HELD_OUT, assign_role
from apfsba.daemon import ingestion

DRAWN = [name for name in map(str, range(2000)) if assign_role(name, DEFAULT_SPLIT) in HELD_OUT]


def asking(name, request="usual", **keys):
    return Dialogue((("hello",), (request, "inform(place)"), ("tell",)), name, **keys)


def stories(path, first):
    story = "- story: s{}\n  steps:\n  - intent: ask\n  - action: tell\n"
    Path(path).write_text("stories:\n" + "".join(map(story.format, range(first, first + 40))))
    return path


def init(cli, *args):
    Path("task.toml").write_text(TASK)
    return cli.json("init", *args, "--task", "task.toml", *QUICKLY)


def roles():
    return dict(sql("apfsba.db", "SELECT name, role FROM dialogues"))


def test_stories_are_not_held_out_even_when_converted(cli):
    assert init(cli, stories("a.yml", 0))["roles"] == {"train": 40}
    Path("b.jsonl").write_text(cli("convert", stories("b.yml", 40)))
    cli("ingest", "b.jsonl")
    assert list(roles().values()) == ["train"] * 80


def test_a_given_split_applies_to_stories_for_good(cli):
    assert len(init(cli, stories("a.yml", 0), "--split", "train=70,validation=15,test=15")["roles"]) == 3
    cli.learn()
    cli("ingest", stories("b.yml", 40))
    assert len(column("apfsba.db", "SELECT DISTINCT role FROM dialogues WHERE import_id = 2")) == 3


@pytest.mark.parametrize("paper", [False, True])
def test_training_keeps_one_example_of_each_request(cli, paper):
    rare = [asking(DRAWN[0], "rare"), asking(DRAWN[1], "rare"), asking(DRAWN[2]), asking("x", "odd", role="test")]
    write("a.jsonl", [asking("a", role="train"), *rare])
    result = init(cli, "a.jsonl", "--split", "train=70,validation=15,test=15", *["--paper"] * paper)
    assert result["kept_for_training"] == (0 if paper else 1)
    assert [name for name, role in roles().items() if role == "train"] == ["a", *[min(DRAWN[:2])] * (not paper)]


def test_later_imports_count_what_is_learned_or_waits_as_examples():
    database = found(dialogues=[asking("a", role="train")])
    for name, request in zip(DRAWN, ["usual", "rare", "rare"], strict=False):
        ingestion.ingest(database, [asking(name, request)])
    assert [roles()[name] == "train" for name in DRAWN[:3]] == [False, True, False]


def test_a_group_is_kept_whole():
    database = found(dialogues=[asking("a", role="train")])
    calls = [
        asking(f"{i}{kind}", f"{kind}{i}" if kind else "usual", group=f"g{i}") for i in range(30) for kind in ("", "r")
    ]
    assert ingestion.ingest(database, calls).kept_for_training > 0
    assert set(roles().values()) == {"train"}


def test_one_off_acts_do_not_empty_a_large_held_out_share(cli):
    calls = [asking(name, f"once{name}") for name in DRAWN[:300]] + [asking(name, "twice") for name in DRAWN[300:302]]
    found(dialogues=[asking("a", role="train")])
    assert "no example of 300 user acts" in cli("ingest", write("a.jsonl", calls))
    assert sum(role in HELD_OUT for role in roles().values()) == 301
