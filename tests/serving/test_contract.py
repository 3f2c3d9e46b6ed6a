"""The contract with the backend, on synthetic bookings whose old bot was sloppy."""

import shutil
from collections import Counter
from random import Random

import bookings
import numpy as np
import pytest
from served import Server, record
from toys import turns

from apfsba.api import Service
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.model import Model
from apfsba.automaton.settings import Settings
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.options import SessionOptions
from apfsba.operations.init import init
from apfsba.policies.manager import Manager
from apfsba.simulation.simulator import Simulator
from apfsba.simulation.users import Users
from apfsba.tasks.amendments import unguarded
from apfsba.tasks.drafting.draft import draft_task
from apfsba.tasks.file import parse_task

LOGS = bookings.logs(600)
WRITTEN = """
backend = ["no_table"]
hang_up = ["bye"]
success = {any = [["booked"]]}
rule = [
    {each = ["day", "time", "people"], user = ["inform({x})"], set = ["{x}"]},
    {system = ["book"], if = ["day", "time", "people"], set = ["booked"]},
]
fallback = {acts = ["confirm(day)"]}
"""
READY = (
    "hello+request(day) / inform(day=1) / confirm(day) / affirm / request(time) / inform(time=Noon) / confirm(time)"
    " / affirm / request(people) / inform(people=2) / confirm(people) / affirm"
)
AGAIN = "confirm(time) / affirm"


def founded(path, logs, source):
    init(path, logs, parse_task(source), Settings(), SessionOptions(policies=("tree",), evaluation=100))
    return path


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bookings")
    return {
        "draft": founded(folder / "draft.db", LOGS, draft_task(LOGS, "tables")),
        "derived": founded(folder / "derived.db", bookings.logs(600, labelled=True), ""),
        "written": founded(folder / "written.db", LOGS, WRITTEN),
    }


@pytest.fixture(scope="module")
def services(databases):
    return {kind: Service(path) for kind, path in databases.items()}


def after(service, text, **options):
    return service.start(record(turns(text))["turns"], **options).decide()


def test_the_judge_finds_every_kind_of_fault_in_the_logs():
    found = sum((bookings.faults(one.turns) for one in LOGS), Counter())
    assert min(found["empty"], found["twice"], found["refused"]) > 30


@pytest.mark.parametrize("policy", ["tree", "mp", "rs"])
def test_ten_thousand_simulated_bookings_under_a_draft_have_no_fault(policy):
    space = Space(parse_task(draft_task(LOGS, "tables")))
    logged = Dialogues.of(space, [one.turns for one in LOGS])
    model = Model.of(Settings(), logged, logged)
    calls = []
    for batch in Simulator(Manager(model, policy), Users.training(model)).run(10_000, [0], traced=10_000):
        traced = batch.dialogues()
        for symbols in np.split(space.ends(traced.edges)[1], traced.bounds[1:-1]):
            calls.append(list(map(space.alphabet.acts, symbols.tolist())))
    assert len(calls) == 10_000
    assert sum(any("book" in acts for acts in call) for call in calls) > 8_000
    assert not sum(map(bookings.faults, calls), Counter())


@pytest.mark.parametrize("policy", [None, "mp"])
@pytest.mark.parametrize("kind", ["draft", "derived", "written"])
def test_callers_with_values_meet_no_fault(services, kind, policy):
    random = Random(1)
    found, served = Counter(), 0
    for number in range(500):
        conversation = services[kind].start(policy=policy, key=f"caller {number}", seed=0)

        def decide(said, conversation=conversation):
            for i in range(len(conversation.turns), len(said)):
                (conversation.hear if i % 2 else conversation.say)(said[i])
            reply = conversation.decide()
            assert all("=" in act for act in reply.filled if act.startswith("confirm"))
            return None if reply.end else reply.filled

        said, booked = bookings.converse(random, decide)
        found += bookings.faults(said)
        served += booked
    assert not found
    assert served > (350 if policy is None else 0)


@pytest.mark.parametrize("kind", ["draft", "derived", "written"])
@pytest.mark.parametrize(
    ("text", "books"),
    [
        ("book / affirm", False),
        ("book+no_table / affirm", False),
        ("book / affirm / no_table / affirm", False),
        (f"book+no_table / inform(time=NOON) / {AGAIN}", False),
        (f"book+no_table / affirm / confirm(time) / negate / request(time) / inform(time=Noon) / {AGAIN}", False),
        (f"book+no_table / inform(time=8) / confirm(time) / inform(time=Noon) / {AGAIN}", False),
        (f"book / affirm / book+no_table / inform(time=8) / {AGAIN}", False),
        (f"book+no_table / inform(time=8) / {AGAIN}", True),
        (f"book / affirm / no_table / inform(time=8) / {AGAIN}", True),
    ],
)
def test_a_booking_is_made_once_and_after_a_refusal_only_with_new_values(services, kind, text, books):
    conversation = services[kind].start(record(turns(f"{READY} / {text}"))["turns"])
    assert ("book" in conversation.decide(allowed=["book"]).acts) == books


def test_values_are_filled_in_and_rejected_ones_are_dropped(services):
    service = services["draft"]
    given = "hello+request(day) / inform(day=Friday)"
    assert after(service, given).filled == ("confirm(day=Friday)",)
    for text in ("confirm(day) / negate", "confirm(day) / deny(day=friday)", "request(day) / inform(day=)"):
        reply = after(service, f"{given} / {text}")
        assert (reply.slots, "confirm(day)" in reply.acts) == ({}, False)
    assert after(service, f"{given} / confirm(day) / deny(day=Monday)").slots == {"day": "Friday"}
    assert after(service, f"{given} / request(time=7)+request(time=8) / affirm").slots == {"day": "Friday"}


def test_a_fallback_confirms_no_empty_slot(services):
    assert after(services["written"], "hello+request(day) / inform(day=1)+pizza").acts == ("confirm(day)",)
    reply = after(services["written"], "hello+request(day) / pizza")
    assert (reply.reason, reply.acts[0].startswith("request")) == ("unknown", True)


def test_the_server_keeps_the_contract(databases, cli):
    with Server(cli, "--db", databases["draft"]) as server:
        assert server.next(turns(READY))["acts"] == ["book"]
        assert "book" not in server.next(turns(f"{READY} / book / affirm"))["acts"]
        assert "book" not in server.next(turns(f"{READY} / book+no_table / inform(time=Noon) / {AGAIN}"))["acts"]
        assert server.next(turns("hello+request(day) / inform(day=1)"))["filled"] == ["confirm(day=1)"]
        unknown = server.next(turns(f"{READY} / book / order_pizza"))
        assert (unknown["acts"], unknown["reason"]) == (["say_again"], "unknown")


def test_an_accepted_suggestion_is_a_change(tmp_path):
    text = "hello / inform(time=7) / no_table+offer(time=8) / affirm / book(time) / bye"
    logs = [Dialogue(turns(text), f"c{i}") for i in range(30)]
    service = Service(founded(tmp_path / "offers.db", logs, draft_task(logs, "offers")))
    assert after(service, text.partition(" / book")[0]).filled == ("book(time=8)",)


def test_a_fixed_booking_keeps_to_the_drafts_guards(databases, cli):
    shutil.copy(databases["draft"], "apfsba.db")
    typed = [f"{turn['speaker']}: {', '.join(turn['acts'])}" for turn in record(turns(READY))["turns"]]
    assert "!done_book" in cli.json("fix", *typed, "--say", "book")["entry"]
    assert after(Service(), READY).reason == "fixed"
    assert "book" not in after(Service(), f"{READY} / book / thanks / confirm(people) / affirm").acts


def test_a_fixed_commitment_that_no_guard_holds_back_is_pointed_out():
    assert unguarded(parse_task(WRITTEN), ["confirm(day)", "Book"], []) == ["book"]
    assert unguarded(parse_task(draft_task(LOGS, "tables")), ["book"], []) == []


def test_a_question_that_no_log_holds_gets_the_fallback_and_not_anothers_answer(tmp_path):
    logs = [Dialogue(turns("hello / request(price) / inform(price) / bye"), str(number)) for number in range(40)]
    task = (
        'success = {any = [["told"]]}\nrule = [{system = ["inform(*)"], set = ["told"]}]\nfallback = {acts = ["sorry"]}'
    )
    service = Service(founded(tmp_path / "asked.db", logs, task))
    assert after(service, "hello / request(price)").acts == ("inform(price)",)
    assert after(service, "hello / request(parking)").acts == ("sorry",)
