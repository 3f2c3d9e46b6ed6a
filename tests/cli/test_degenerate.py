"""Corpora and tasks at the edges of what is allowed go through every command, or are refused with a cause."""

import pytest
from databases import write
from toys import ORDERING, turns

from apfsba.api import Service
from apfsba.corpus.dialogue import Dialogue

GOOD = "ask / give / order / bye"
NO_ATTRIBUTES = "[success]\nany = [[]]"
MOST_ATTRIBUTES = ORDERING + f'[[rule]]\neach = {[f"a{i}" for i in range(1022)]}\nuser = ["give"]\nset = ["{{x}}"]'
ALL_GUARDED = ORDERING + '[[guard]]\nacts = ["*"]\nif = ["ordered"]'
CASES = {
    "one dialogue": ([GOOD], [], ORDERING),
    "no user turn": (["ask", "order"], ["ask"], ORDERING),
    "the user speaks first": ([" / give / order", " / huh"], [" / give"], ORDERING),
    "all failures": (["ask / huh / ask / huh"], ["ask / huh"], ORDERING),
    "only backend acts": (["sold_out / give / sold_out / bye"], ["sold_out / give"], ORDERING),
    "no system turn after the opening": ([GOOD], ["ask / give", "ask / huh"], ORDERING),
    "no attributes": ([GOOD], [GOOD], NO_ATTRIBUTES),
    "the most attributes": ([GOOD], [GOOD, "ask / huh / ask / give"], MOST_ATTRIBUTES),
    "every act guarded": ([GOOD], [GOOD], ALL_GUARDED),
    "every act guarded, and no ending": (["ask / give"], [GOOD], ALL_GUARDED),
    "one turn allowed": ([GOOD], [GOOD], ORDERING.replace("= 20", "= 1")),
}
QUICKLY = "--policy", "mp", "--policy", "tcp", "--policy", "plan", "--eval-dialogues", 100


def logs(train, held_out):
    roles = [(text, "train") for text in train] + [(text, "validation") for text in held_out]
    return write("calls.jsonl", [Dialogue(turns(text), role=role) for text, role in roles])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("options", [(), ("--paper", "--lambda", 0)], ids=["default", "paper"])
def test_every_command_copes(cli, tmp_path, case, options):
    train, held_out, task = CASES[case]
    (tmp_path / "task.toml").write_text(task)
    cli("init", logs(train, held_out), "--task", "task.toml", *options, *QUICKLY)
    assert cli.learn()["version"] == 2
    for result in cli.json("report", "--version", 2)["results"]:
        low, high = result["tc_interval"]
        assert 0 <= low <= result["tc"] <= high <= 1
        assert 0 <= result["adl_interval"][0] <= result["adl"] <= result["adl_interval"][1]
    assert cli.json("score", "calls.jsonl")["dialogues"] == len(train + held_out)
    for command in (("diff", 1, 2, "--dialogues", 100), ("simulate",), ("graph",), ("verify",)):
        cli(*command)
    assert Service().start().reply(["never_heard"]).version in (1, 2)
