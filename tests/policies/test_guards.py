"""Guards and the fallback, in simulation and live."""

import json
from pathlib import Path

import pytest
from served import record
from toys import WITHOUT_LABELS, allows

from apfsba.api import Service
from apfsba.automaton.alphabet import END
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import SYSTEM, Dialogue
from apfsba.daemon.options import SessionOptions
from apfsba.operations import init
from apfsba.policies.manager import Manager
from apfsba.simulation.simulator import Simulator
from apfsba.simulation.synthetic import generate
from apfsba.simulation.users import Users
from apfsba.storage.database import Database
from apfsba.storage.models import open_version
from apfsba.tasks.file import load_task, parse_task

QUICK = SessionOptions(policies=("mp",), evaluation=100)
# The logs break both guards all the time.
BUS_GUARDS = """
[[guard]]
acts = ["query"]
if = ["departure", "arrival", "time", "!corrected"]
[[guard]]
acts = ["echo(*)", "request(time)"]
if = ["departure", "!no_bus"]
"""
BOOKING = """
hang_up = ["bye"]
[success]
any = [["booked"]]
[[rule]]
user = ["affirm"]
set = ["confirmed"]
[[rule]]
system = ["book"]
set = ["booked"]
[[guard]]
acts = ["book"]
if = ["confirmed"]
"""
HANDOFF = '[fallback]\nacts = ["Handoff"]\n'
CALLS = [
    (("ask",), ("affirm",), ("book",)),
    (("ask",), ("maybe",), ("book",)),
    (("ask",), ("what",), ("ask",), ("affirm",), ("book",)),
]


@pytest.fixture(scope="module", params=["", HANDOFF + "max_distance = 3\nmax_visits = 2"], ids=["bare", "fallback"])
def guarded(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("guarded") / "apfsba.db"
    task = parse_task(load_task("bus").source + BUS_GUARDS + request.param)
    options = SessionOptions(policies=tuple(WITHOUT_LABELS), evaluation=100)
    init.init(path, generate(100), task, Settings(split={"train": 100}), options)
    return path


def booking(more=""):
    dialogues = [Dialogue(turns, str(number), "train") for number, turns in enumerate(CALLS)]
    init.init("apfsba.db", dialogues, parse_task(BOOKING + more), Settings(), QUICK)
    return Service()


def answers(service, *said):
    conversation = service.start()
    conversation.reply()
    return [(reply.acts, reply.reason) for reply in map(conversation.reply, said)]


@pytest.mark.parametrize("policy", WITHOUT_LABELS)
def test_no_policy_breaks_a_guard_in_simulation(guarded, policy):
    _, model = open_version(Database(guarded))
    space, task = model.space, model.space.task
    (batch,) = Simulator(Manager(model, policy), Users.training(model)).run(1_000, [0], traced=1_000)
    states, symbols = space.ends(batch.dialogues().edges)
    chosen = (space.parts(states).turn == SYSTEM) & (symbols != END) & ~space.imposed[symbols]
    assert model.transitions.distances(states[chosen]).any()
    said = set(zip(symbols[chosen].tolist(), space.parts(states[chosen]).attributes.tolist(), strict=True))
    assert all(allows(task, space.alphabet.acts(symbol), space.attribute_sets[held]) for symbol, held in said)


@pytest.mark.parametrize("policy", WITHOUT_LABELS)
def test_no_policy_breaks_a_guard_or_chooses_a_backend_act_live(guarded, policy):
    service, task = Service(guarded), open_version(Database(guarded))[1].space.task
    asked = [one.turns[:end] for one in generate(40, 3, habits="changed") for end in range(0, len(one.turns), 2)]
    replies = [service.start(record(turns)["turns"], policy=policy).decide() for turns in asked]
    assert {reply.smoothed for reply in replies} == {True, False}
    assert all(allows(task, task.symbol(reply.acts), task.mask(reply.attributes)) for reply in replies)
    assert not any("no_bus" in reply.acts for reply in replies)


@pytest.mark.parametrize(
    ("fallback", "after_yes"),
    [("No_match", (("book",), "policy")), ("Handoff", (("Handoff",), "nothing_allowed"))],
)
def test_the_fallback_speaks_when_the_guards_allow_nothing(fallback, after_yes):
    """A yes to a hand-over is no yes to a booking."""
    service = booking(HANDOFF.replace("Handoff", fallback))
    assert answers(service, ["maybe"], ["affirm"]) == [((fallback,), "nothing_allowed"), after_yes]


def test_without_a_fallback_the_commonest_allowed_turn_is_said():
    assert answers(booking(), ["maybe"]) == [(("ask",), "nothing_allowed")]


def test_the_fallback_speaks_when_the_nearest_state_is_too_far():
    service = booking(HANDOFF + "max_distance = 1")
    assert answers(service, ["affirm", "x"]) == [(("book",), "policy")]
    assert answers(service, ["affirm", "x", "y"]) == [(("Handoff",), "too_far")]
    assert answers(service, ["bye", "x", "y"]) == [((), "hang_up")]


def test_the_fallback_breaks_a_loop_and_other_conversations_start_afresh():
    service = booking(HANDOFF + "max_visits = 2")
    for _ in range(2):
        assert answers(service, *[["what"]] * 3) == [(("ask",), "policy")] * 2 + [(("Handoff",), "loop")]


def test_explain_marks_what_a_guard_ruled_out(cli):
    booking(HANDOFF)
    (action,) = cli.json("explain", "system: ask", "user: maybe")["actions"]
    assert (action["acts"], action["allowed"], action["chance"]) == (["book"], False, 0)
    assert "guarded" in cli("explain", "system: ask", "user: maybe")


def test_a_new_act_works_at_once_and_joins_the_alphabet_when_merged(cli):
    service = booking()
    conversation = service.start(record([("ask",), ("Affirm", "Please")])["turns"])
    assert conversation.decide()[:2] == (("book",), False)
    assert conversation.decide().smoothed
    conversation.say(["book", "Welcome"])
    Path("new.jsonl").write_text(json.dumps(record(conversation.turns) | {"role": "train"}))
    cli("ingest", "new.jsonl")
    later = service.start(record(conversation.turns[:2])["turns"], version=cli.learn()["version"])
    assert (later.decide().acts, later.decide().smoothed) == (("book", "Welcome"), False)
    assert "please" in later.known_acts("user")
    assert "please" not in conversation.known_acts("user")
