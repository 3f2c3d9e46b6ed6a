"""The synthetic bus calls: their scale, their success rule, and callers that cannot be fooled."""

from functools import cache
from statistics import mean

import pytest

from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM, USER, from_record
from apfsba.errors import InputError
from apfsba.simulation.synthetic import converse, generate
from apfsba.tasks.file import load_task
from apfsba.tasks.task import counted_turns

BUS = load_task("bus")
SLOTS = ("departure", "arrival", "time")


@cache
def logs(calls=1840, **options):
    return [dialogue.turns for dialogue in generate(calls, **options)]


def talk(manager, calls=200, **options):
    return [dialogue.turns for dialogue in converse(manager, calls, 1, **options)]


def completion(calls):
    return mean(map(BUS.passes, calls))


def vocabulary(calls, speaker):
    return {act for turns in calls for acts in turns[speaker::2] for act in BUS.symbol(acts)}


def attributes(turns):
    return set(BUS.names([0, *(mask for mask, _ in BUS.follow(turns))][-1]))


def careful(turns):
    """Asks for each slot, confirms it and queries, all without values."""
    known = attributes(turns)
    if "queried" in known:
        return None if "announced" in known else ["inform(result)"]
    for slot in ("departure",) if "next_bus" in known else SLOTS:
        if slot not in known:
            return [f"confirm({slot})" if f"heard_{slot}" in known else f"request({slot})"]
    return ["query"]


def recites(*prompts):
    return lambda turns: prompts[len(turns) // 2] if len(turns) // 2 < len(prompts) else None


def stammers(turns):
    """The careful manager, saying everything three times."""
    return turns[-2] if len(turns) % 6 else careful(turns)


def test_the_logs_have_the_scale_and_difficulty_of_the_paper():
    calls = [dialogue.turns for dialogue in generate()]
    assert len(calls) == 1840
    assert len(BUS.attributes) == 14
    assert completion(calls) == pytest.approx(0.54, abs=0.02)
    assert mean(map(counted_turns, calls)) == pytest.approx(32, abs=1)


def test_the_logs_use_every_attribute_and_both_ways_to_succeed():
    seen = {name for turns in logs(300) for mask, _ in BUS.follow(turns) for name in BUS.names(mask)}
    assert seen == set(BUS.attributes)
    assert {"next_bus" in attributes(turns) for turns in logs(300) if BUS.passes(turns)} == {True, False}


def test_the_logs_have_errors_corrections_help_and_hang_ups():
    assert vocabulary(logs(300), USER) >= {"noise", "negate", "start_over", "help", "repeat", "bye"}
    assert {len(turns) % 2 for turns in logs(300)} == {SYSTEM, USER}


def test_a_seed_settles_the_calls_and_a_longer_run_extends_a_shorter():
    assert list(generate(20, 3)) == list(generate(40, 3))[:20]
    assert [call.turns for call in generate(20, 3)] != [call.turns for call in generate(20, 4)]


def test_calls_are_valid_dialogues_with_ids_that_never_clash():
    variants = [{}, {"seed": 1}, {"habits": "changed"}, {"rich": True}]
    calls = [call for options in variants for call in generate(25, **options)]
    assert [from_record(call.to_record()) for call in calls] == calls
    assert len({call.id for call in calls}) == 100
    assert all(call.id.startswith("synthetic") for call in calls)


def settle(slot):
    return (f"request({slot})",), (f"inform({slot}=x)",), (f"confirm({slot}=x)",), ("affirm",)


JOURNEY = (*settle("departure"), *settle("arrival"), *settle("time"))
NEXT_BUS = ("request(time)",), ("request(next_bus)",)
QUERY = ("query",), ()


@pytest.mark.parametrize("task", ["bus", "bus-rich"])
@pytest.mark.parametrize(
    ("turns", "passes"),
    [
        pytest.param((*JOURNEY, *QUERY), True, id="whole journey"),
        pytest.param((*settle("departure"), *NEXT_BUS, *QUERY), True, id="next bus"),
        pytest.param((*NEXT_BUS, *QUERY), False, id="next bus from nowhere"),
        pytest.param(JOURNEY, False, id="no query"),
        pytest.param((*QUERY, *JOURNEY), False, id="query too early"),
        pytest.param((*JOURNEY[:-4], *QUERY), False, id="no time"),
        pytest.param((*JOURNEY[:-4], *JOURNEY[-2:], *QUERY), False, id="time confirmed but never heard"),
        pytest.param((*JOURNEY, ("goodbye",), (), *QUERY), False, id="query after goodbye"),
        pytest.param((*JOURNEY, *QUERY, ("no_bus",)), False, id="no bus"),
        pytest.param((*JOURNEY, *QUERY, ("no_bus",), (), *settle("time"), *QUERY), True, id="another time"),
    ],
)
def test_success_takes_a_coherent_query(task, turns, passes):
    assert load_task(task).passes(turns) == passes


def test_a_careful_manager_beats_the_logs_without_quoting_values():
    assert completion(talk(careful, 800)) > completion(logs()) + 0.05


@pytest.mark.parametrize(
    "manager",
    [
        pytest.param(recites(), id="hangs up at once"),
        pytest.param(recites(["query"], ["inform(result)"]), id="queries at once"),
        pytest.param(lambda turns: ["query"], id="only queries"),
        pytest.param(recites(*[[f"confirm({slot})"] for slot in SLOTS] * 3, ["query"]), id="confirms the unheard"),
        pytest.param(recites(*[[f"echo({slot})" for slot in SLOTS]] * 5, ["query"]), id="echoes the unheard"),
        pytest.param(lambda turns: careful(turns) if turns else ["goodbye"], id="talks on after a goodbye"),
        pytest.param(lambda turns: ["request(departure)"], id="repeats one question"),
        pytest.param(lambda turns: [], id="says nothing"),
        pytest.param(
            lambda turns: ["query", *(f"{act}({slot})" for act in ("request", "confirm") for slot in SLOTS)],
            id="says everything at once",
        ),
    ],
)
def test_a_cheat_gets_nowhere(manager):
    assert completion(talk(manager)) <= 0.02


def test_repeating_a_good_prompt_wears_callers_out():
    assert completion(talk(stammers)) < 0.25


def test_a_manager_cannot_dodge_the_timetable_by_hanging_up():
    calls = talk(lambda turns: None if turns[-2:-1] == (("query",),) else careful(turns))
    assert "no_bus" in vocabulary(calls, SYSTEM)


def test_changed_habits_bring_one_new_user_act():
    changed = logs(300, habits="changed")
    assert vocabulary(changed, USER) - vocabulary(logs(), USER) == {"request(step_free)"}
    assert vocabulary(changed, SYSTEM) <= vocabulary(logs(), SYSTEM)
    assert completion(changed) > 0.4


def test_changed_callers_reward_a_manager_that_answers_them():
    def adapted(turns):
        return ["inform(vehicle)"] if turns and "request(step_free)" in turns[-1] else careful(turns)

    assert completion(talk(careful, habits="changed")) < 0.25
    assert completion(talk(adapted, habits="changed")) > 0.45


def test_the_rich_task_reaches_more_states():
    plain, rich = Space(BUS), Space(load_task("bus-rich"))
    Dialogues.of(plain, logs(300))
    Dialogues.of(rich, logs(300, rich=True))
    assert len(rich.states) > 1.5 * len(plain.states)


@pytest.mark.parametrize(("options", "cause"), [({"habits": "odd"}, "usual, changed"), ({"calls": -1}, "negative")])
def test_a_bad_argument_is_refused_at_once(options, cause):
    with pytest.raises(InputError, match=cause):
        generate(**options)
