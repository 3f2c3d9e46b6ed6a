from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apfsba.corpus.acts import parse_act
from apfsba.corpus.dialogue import Dialogue
from apfsba.errors import InputError
from apfsba.simulation.synthetic import generate
from apfsba.tasks.check import check_task
from apfsba.tasks.drafting.draft import draft_task
from apfsba.tasks.file import load_task, parse_task


def call(text, success=None):
    return Dialogue(tuple(tuple(turn.split()) for turn in text.split(">")), success=success)


def drafted(dialogues):
    return parse_task(draft_task(iter(dialogues), "shop"))


OFFER = "hello > inform(size=9) > request(colour) > inform(colour=red) > offer(shoe=a)"
SHOP = [
    *[call(f"{OFFER} > request(price) > inform(price=5) > bye")] * 10,
    *[call(f"{OFFER} > buy > order_placed > bye")] * 5,
    *[call(f"{OFFER} > bye")] * 5,
    call("hello > inform(size=19) > sold_out > bye"),
]


def test_backend_and_hang_up_acts_are_found():
    task = drafted(SHOP)
    assert (task.name, task.backend.texts, task.hang_up.texts) == ("shop", ("sold_out",), ("bye",))
    assert [task.passes(dialogue.turns) for dialogue in SHOP] == [True] * 20 + [False]


@pytest.mark.parametrize(
    "text",
    [
        "hello",
        "hello > inform(size=9) > offer(shoe=a) > bye",
        "offer(shoe=a) > inform(size=9) inform(colour=red) > offer(shoe=a) > bye",
        OFFER,
        f"{OFFER} > request(price) > offer(shoe=a) > bye",
        f"{OFFER} > buy > offer(shoe=a) > bye",
        f"{OFFER} > request(price) > inform(price=5) > > inform(price=5) > bye",
        f"{OFFER} > inform(size=19) > sold_out > bye",
    ],
)
def test_poor_service_fails(text):
    assert not drafted(SHOP).passes(call(text).turns)


def test_useless_managers_fail():
    check = check_task(drafted(SHOP), SHOP)
    assert [baseline.tc for baseline in check.baselines] == [0, 0, 0]
    assert check.warnings == ()


def test_labels_add_a_condition():
    happy, sent_away = call(f"{OFFER} > bye", True), call(f"{OFFER} > complain > transfer > bye", False)
    logs = [happy] * 10 + [sent_away] * 5
    assert drafted([replace(dialogue, success=None) for dialogue in logs]).passes(sent_away.turns)
    assert check_task(drafted(logs), logs).agreement.rate == 1


def test_labels_drop_a_condition():
    logs = [call(f"{OFFER} > bye", True)] * 18 + [call(OFFER, True)] * 2 + [call("hello > bye", False)] * 5
    assert check_task(drafted(logs), logs).agreement.rate == 1


def test_the_draft_for_the_example_agrees_with_its_written_task():
    logs = list(generate(300))
    task, written = drafted(logs), load_task("bus")
    assert task.backend.match(("no_bus",))
    assert sum(task.passes(d.turns) == written.passes(d.turns) for d in logs) > 0.8 * len(logs)
    assert draft_task(logs, "bus") == draft_task(logs, "bus")


def test_text_from_the_logs_stays_inside_strings():
    odd = 'a"\\\n[[rule]]\x1b\x7f\t\x9b\u202e\u2028\U000e0001#é'
    logs = [Dialogue((("hello",), (f"inform({odd}=1)",), (f"offer({odd})",)))] * 3
    text = draft_task(logs, odd + "\udc80")
    assert all(line.isprintable() for line in text.split("\n"))
    assert parse_task(text).name == odd + "?"
    assert parse_task(text).passes(logs[0].turns)


def test_logs_without_system_acts_are_refused():
    with pytest.raises(InputError, match="no system acts"):
        draft_task([call(" > inform(size=9)")], "shop")


def is_act(text):
    with suppress(InputError):
        return parse_act(text)
    return None


NAMES = st.sampled_from(["inform", "request", "confirm", "affirm", "negate", "bye", "no_match", "offer", "!", "ǰ"])
SLOTS = st.sampled_from(["", "(a)", "(a=1)", "(=1)", "(!b=1)", "({x})", "(*)", "(ǰ)"])
ACTS = st.builds(str.__add__, NAMES, SLOTS) | st.text(min_size=1, max_size=3).filter(is_act)
TURNS = st.lists(st.lists(ACTS, max_size=3).map(tuple), min_size=1, max_size=7).map(tuple)


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(st.builds(Dialogue, TURNS, success=st.none() | st.booleans()), max_size=6))
def test_any_logs_give_a_valid_task_that_silence_and_recital_fail(logs):
    logs = [*logs, call("hello > hi > offer")] * 3
    assert [baseline.tc for baseline in check_task(drafted(logs), logs).baselines[:2]] == [0, 0]
