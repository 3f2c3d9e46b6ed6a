"""`when` in rules and guards."""

import numpy as np
import pytest
from toys import ORDERING, model_of, named, said, state_after

from apfsba.automaton.space import START, Space
from apfsba.corpus.acts import parse_act
from apfsba.corpus.context import Context
from apfsba.corpus.dialogue import SYSTEM, USER
from apfsba.errors import InputError
from apfsba.policies.manager import Manager
from apfsba.tasks.file import idle_tests, parse_task
from apfsba.tasks.signal_tests import is_marker

UNSURE = "@when confidence < 0.5"
SURE = "@when confidence >= 0.5"


def with_rule(lines):
    return parse_task(f'{ORDERING}[[rule]]\n{lines}\nset = ["flag"]')


@pytest.mark.parametrize(
    ("sign", "holds"), [("<", [1]), ("<=", [1, 2]), (">", [3]), (">=", [2, 3]), ("==", [2]), ("!=", [1, 3])]
)
def test_each_operator_and_a_missing_signal(sign, holds):
    task = with_rule(f'when = ["matches {sign} 2"]')
    assert [value for value in (1, 2, 3) if task.markers({"matches": value})] == holds
    assert task.markers({"other": 1}) == ()


def test_a_marker_is_one_act_with_no_slot_however_the_test_is_written():
    task = with_rule('each = ["Food"]\nwhen = ["belief({x}) <= 0.6", "Belief( food )<=.60"]')
    (marker,) = task.markers({"belief(Food)": 0.1})
    assert marker == "@when belief[food] <= 0.6" == parse_act(marker).name
    assert task.symbol([marker]) == (marker,)
    assert (is_marker(marker), is_marker("when")) == (True, False)
    assert parse_task(ORDERING).markers({"confidence": 0}) == ()


@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        ("", [False, True, True]),
        ('user = ["give"]', [False, True, True]),
        ('system = ["order"]', [False, False, True]),
        ('user = ["*confidence*"]', [False, False, False]),
    ],
)
def test_rules_test_the_users_latest_turn(lines, flags):
    task = with_rule(f'{lines}\nwhen = ["confidence < 0.5"]')
    space = Space(task)
    for user, expected in ((("give",), [False] * 3), (("give", UNSURE), flags)):
        turns = (("ask",), user, ("order",))
        assert ["flag" in task.names(mask) for mask, _ in task.follow(turns)] == expected
        state = np.array([START])
        for speaker, acts, flag in zip((SYSTEM, USER, SYSTEM), turns, expected, strict=True):
            state = space.step(state, np.array([space.alphabet.add(speaker, acts)]))
            assert ("flag" in space.describe(state)[0].attributes) == flag


@pytest.mark.parametrize("policy", ["mp", "plan", "tree"])
def test_a_guard_holds_an_act_back_unless_its_test_holds(policy):
    task = ORDERING + '[[guard]]\nacts = ["order"]\nwhen = ["confidence >= 0.5"]'
    model = model_of(["ask / give / order"] * 10 + ["ask / give / ask / give / order"], task=task, paper=False)

    def reply(**signals):
        decided = Manager(model, policy).decide(*state_after(model, "ask / give"), [Context(signals)])
        return set(named(model, decided.choices))

    assert reply(confidence=0.5) == said(model, policy, "ask / give") == {"order"}  # Simulated users pass.
    assert reply(confidence=0.4) == reply() == {"ask"}


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("confidence", "not a test"),
        ("< 1", "not a test"),
        ("belief(food < 1", "not a test"),
        ("confidence = 1", "not one of <, <="),
        ("confidence < nan", "finite number"),
        ("a < 1 and b < 2", "string of its own"),
        ("belief({x}) < 1", 'no "each"'),
    ],
)
def test_a_bad_test_is_named_with_its_line(test, cause):
    with pytest.raises(InputError, match=f"task:15: .*{cause}"):
        with_rule(f'when = ["{test}"]')


def test_a_signal_whose_tests_never_hold_earns_a_warning():
    task = with_rule('when = ["confidence < 0.5", "confidence < 0", "confidense < 1"]')
    (warning,) = idle_tests(task, {"give", UNSURE})
    assert "'confidense'" in warning
