import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import allows

from apfsba import limits
from apfsba.errors import InputError
from apfsba.tasks.file import built_in_tasks, idle_patterns, load_task, parse_task

QUICK = settings(max_examples=200, derandomize=True, database=None, deadline=None)
TASK = """
max_turns = 5
backend = ["sold_out*"]
keep_values = ["seat"]
[success]
any = [["booked", "!cancelled"]]
[[rule]]
each = ["city", "day"]
user = ["Inform( {x} )"]
set = ["{x}"]
[[rule]]
system = ["book"]
if = ["city", "day"]
set = ["booked"]
[[rule]]
system = ["book"]
user = ["negate"]
clear = ["city"]
set = ["cancelled"]
[[guard]]
acts = ["book"]
if = ["city"]
[fallback]
acts = ["Handoff"]
max_visits = 3
"""
BOOKING = ((), ("inform(city=Rome)", "inform(day=1)"), ("book",))


def test_rules_decide_success():
    task = parse_task(TASK)
    assert task.passes(BOOKING)
    assert not task.passes(((), ("inform(city=Rome)",), ("book",)))
    final, _ = list(task.follow((*BOOKING, ("negate",))))[-1]
    assert task.names(final) == ["booked", "cancelled", "day"]
    assert task.unmet(final) == ["!cancelled"]
    assert task.names(task.milestones) == ["booked"]


def test_the_turn_limit_leaves_out_a_silent_opening():
    task = parse_task(TASK)
    assert task.passes((*BOOKING, (), (), ()))
    assert not task.passes((*BOOKING, (), (), (), ()))


def test_guards_fallback_and_kept_values():
    task = parse_task(TASK)
    assert not allows(task, ("book",), 0)
    assert allows(task, ("book",), task.mask(["city"]))
    assert task.fallback == (("Handoff",), None, 3)
    assert task.symbol(["inform(seat=Aisle)", "inform(city=Rome)"]) == ("inform(city)", "inform(seat=aisle)")


def test_star_is_the_only_wildcard():
    patterns = parse_task(TASK.replace('"sold_out*"', '"a?", "[b]", "c(*)"')).backend
    acts = ["a?", "ax", "[b]", "b", "c(d)", "c"]
    assert [act for act in acts if patterns.match((act,))] == ["a?", "[b]", "c(d)"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_turns", "max_turn", "task:2: unknown key 'max_turn'; the closest is 'max_turns'"),
        ("= 5", '= "5"', 'task:2: "max_turns" must be a whole number'),
        ("= 5", "=\xa05", "no-break spaces"),
        ('[["booked"', '[["boked"', "task:6: no rule sets the attribute 'boked'; the closest is 'booked'"),
        ('each = ["city", "day"]', "", 'there is no "each"'),
        ('["Handoff"]', '["sold_out"]', "cannot be a backend act"),
        ("[[guard]]", "[guard]", "double brackets"),
        ('["seat"]', "[" * 5000, "nested too deeply"),
        ('"day"]\nuser', '"day", ' + str([f"s{i}" for i in range(limits.ATTRIBUTES)])[1:] + "\nuser", "attributes"),
        ('"day"]\nuser', '"day", ' + '"a", ' * limits.RULES + "]\nuser", "too many rules"),
        ("[success]", "#" * limits.TASK_BYTES, "longer than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_task(TASK.replace(old, new))


def test_a_task_may_have_as_many_attributes_as_the_limit():
    each = [f"s{i}" for i in range(limits.ATTRIBUTES)]
    task = parse_task(f'success.any = [["s999"]]\n[[rule]]\neach = {each}\nuser = ["a({{x}})"]\nset = ["{{x}}"]')
    assert task.passes(((), ("a(s999)",)))


def test_tasks_load_by_name_or_from_a_windows_file(tmp_path):
    assert all(load_task(name).name.endswith(name) for name in built_in_tasks())
    (tmp_path / "task.toml").write_text(TASK, encoding="utf-8-sig", newline="\r\n")
    assert load_task(tmp_path / "task.toml") == parse_task(TASK)
    with pytest.raises(InputError, match="letsgo"):
        load_task("lets-go")


def test_a_pattern_that_matches_nothing_is_reported():
    assert idle_patterns(parse_task(TASK), ["book", "sold_out"], ["inform(city)", "inform(days)", "negate"]) == [
        "the pattern 'inform(day)' matches no user act; the closest is 'inform(days)'"
    ]


WORDS = st.sampled_from(["city", "!city", "!", "{x}", "*", "a(b=", "(=*)", ""]) | st.text(max_size=4)
VALUES = st.recursive(WORDS | st.integers() | st.booleans() | st.floats(), st.lists, max_leaves=4)


@QUICK
@given(st.sampled_from([line for line in TASK.splitlines() if " = " in line]), VALUES)
def test_any_value_gives_a_working_task_or_an_input_error(line, value):
    with suppress(InputError):
        task = parse_task(TASK.replace(line, f"{line.split()[0]} = {json.dumps(value)}"))
        assert len(list(task.follow(BOOKING))) == len(BOOKING)


@QUICK
@given(st.integers(0, len(TASK)), st.integers(0, 30), st.text('[]"=\n{}.a!\\', max_size=5))
def test_any_damage_gives_a_working_task_or_an_input_error(at, length, text):
    with suppress(InputError):
        assert parse_task(TASK[:at] + text + TASK[at + length :]).success
