import json
from dataclasses import asdict

import pytest

from apfsba.corpus.dialogue import Dialogue
from apfsba.errors import InputError
from apfsba.tasks.check import Agreement, RuleUse, check_task
from apfsba.tasks.file import parse_task

STRICT = """
max_turns = 6
success.any = [["booked"]]
[[rule]]
system = ["confirm(city)"]
user = ["affirm"]
set = ["city"]
[[rule]]
system = ["book"]
if = ["city"]
set = ["booked"]
"""
ASKED = ((), ("inform(city=Rome)",), ("confirm(city=Rome)",))
GOOD = Dialogue((*ASKED, ("affirm",), ("book",)), "good", success=True)
BAD = Dialogue((*ASKED, ("negate",), ("book",)), "bad", success=True)
LONG = Dialogue((*GOOD.turns, (), ("book",), (), ("book",)), "long", success=False)


def warnings(task, *dialogues):
    return "\n".join(check_task(parse_task(task), dialogues).warnings)


def test_figures_samples_and_agreement():
    check = check_task(parse_task(STRICT), iter([GOOD, BAD, LONG]))
    assert (check.dialogues, check.tc, check.adl) == (3, 1 / 3, 16 / 3)
    assert check.rules == (RuleUse("rule 1", "set city", 2, 2), RuleUse("rule 2", "set booked", 4, 2))
    assert check.agreement == Agreement(labelled=3, rate=2 / 3, false_passes=0, false_failures=1)
    assert [sample.id for sample in check.passes] == ["good"]
    assert {sample.id: sample.unmet for sample in check.failures} == {"bad": ("booked",), "long": ("max_turns",)}
    assert [baseline.tc for baseline in check.baselines] == [0, 0, 0]
    assert check.warnings == ("the success rule agrees with only 67% of the logs' own labels",)
    as_json = json.dumps(asdict(check))
    assert "confirm(city)" in as_json
    assert "Rome" not in as_json


def test_a_rule_that_is_always_or_never_met():
    assert "always met" in warnings(STRICT, GOOD)
    assert "never met" in warnings(STRICT, BAD)


def test_a_rule_that_a_useless_manager_meets():
    assert "says 'book' for ever, with 100%" in warnings(STRICT.replace('if = ["city"]', ""), GOOD, BAD)
    assert "hangs up at once" in warnings(STRICT.replace('[["booked"]]', '[["!city"]]'), GOOD, BAD)


def test_a_misspelt_pattern():
    found = warnings(STRICT.replace('"affirm"', '"afirm"'), GOOD)
    assert "the closest is 'affirm'" in found
    assert "never fired: rule 1, rule 2" in found


def test_no_dialogues():
    with pytest.raises(InputError, match="no dialogues"):
        check_task(parse_task(STRICT), [])
