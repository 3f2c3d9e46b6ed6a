"""Exploration, through the API, with a bot whose logs hold no alternatives."""

from collections import Counter

import pytest
from databases import column

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import from_record
from apfsba.daemon.options import SessionOptions
from apfsba.operations import init
from apfsba.storage import contexts
from apfsba.tasks.file import parse_task

TASK = """[success]
any = [["placed"]]

[[rule]]
system = ["place_order"]
set = ["placed"]

[[rule]]
user = ["inform(size)"]
set = ["sized"]

[[guard]]
acts = ["offer_drink"]
if = ["sized"]
"""
SCRIPT = "ask(dish) inform(dish) ask(size) inform(size) offer_drink affirm read_back affirm place_order bye".split()  # noqa: SIM905
EVERYTHING = SCRIPT[::2]


def found(labelled=True, script=SCRIPT, task=TASK):
    turns = [{"speaker": ("system", "user")[i % 2], "acts": [act]} for i, act in enumerate(script)]
    records = ({"id": i, "turns": turns, "success": i % 3 > 0 if labelled else None} for i in range(90))
    init.init("apfsba.db", map(from_record, records), parse_task(task), Settings(), SessionOptions(evaluation=100))
    return Service()


def replies(service, allowed=EVERYTHING, keyed=True, heard=1):
    """What 600 callers are told after so many turns of the script."""
    turns = [{"speaker": ("system", "user")[i % 2], "acts": [act]} for i, act in enumerate(SCRIPT[: 2 * heard])]
    keys = (f"caller-{i}" if keyed else None for i in range(600))
    return [service.start(turns, key=key, seed=0).decide(allowed=allowed) for key in keys]


def said(found):
    return Counter(act for reply in found for act in reply.acts)


def test_only_allowed_supported_and_unguarded_replies_are_explored_at_their_stated_rate():
    given = replies(found())
    chances = {reply.acts[0]: reply.probability for reply in given}
    assert chances == pytest.approx({"ask(size)": 0.85, "read_back": 0.15})
    assert {act: amount / 600 for act, amount in said(given).items()} == pytest.approx(chances, abs=0.05)
    assert all((reply.reason == "explored") == (reply.acts != ("ask(size)",)) for reply in given)
    assert set(said(replies(Service(), ["ask(size)", "offer_drink"]))) == {"ask(size)"}


def test_without_a_list_of_acts_only_harmless_replies_to_the_same_turn_are_explored():
    service = found()
    assert set(said(replies(service, None))) == {"ask(size)"}
    assert set(said(replies(service, None, heard=3))) == {"read_back"}  # `place_order` also follows a yes.
    assert set(said(replies(service, None, heard=4))) == {"place_order", "read_back"}


class TestNewQuestions:
    """The logs ask for the size and confirm the dish, but never the other way round."""

    SCRIPT = (*SCRIPT[:4], "Confirm(dish)", "affirm", "note(size)", "ack", *SCRIPT[8:])

    def test_a_listed_question_is_tried_about_another_slot(self):
        service = found(script=self.SCRIPT)
        given = replies(service, ["Confirm(dish)", "confirm(size)"], heard=2)
        chances = {reply.acts: reply.probability for reply in given}
        assert chances == pytest.approx({("Confirm(dish)",): 0.85, ("Confirm(size)",): 0.15})
        assert "Confirm(size)" not in said(replies(service, None, heard=2))

    @pytest.mark.parametrize("act", ["confirm(password)", "request(size)", "note(dish)"])
    def test_its_name_and_its_slot_must_be_those_of_logged_questions(self, act):
        assert set(said(replies(found(script=self.SCRIPT), ["confirm(dish)", act], heard=2))) == {"Confirm(dish)"}

    def test_it_confirms_no_empty_slot(self):
        assert set(said(replies(found(script=self.SCRIPT), ["ask(size)", "confirm(size)"]))) == {"ask(size)"}

    @pytest.mark.parametrize(
        "entry",
        [
            '[[guard]]\nacts = ["confirm(size)"]\nif = ["placed"]',
            '[[rule]]\nsystem = ["confirm(size)"]\nset = ["placed"]',
        ],
    )
    def test_it_breaks_no_guard_and_is_no_result(self, entry):
        service = found(script=self.SCRIPT, task=f"{TASK}\n{entry}")
        assert set(said(replies(service, ["confirm(dish)", "confirm(size)"], heard=2))) == {"Confirm(dish)"}


def test_nothing_is_explored_without_a_key_at_the_opening_at_the_end_or_when_turned_off(cli):
    service = found()
    certain = replies(service, keyed=False) + replies(service, heard=0) + replies(service, heard=5)
    assert cli.json("settings", "--explore", 0)["explore"] == 0
    certain += replies(Service())
    assert {(reply.probability, reply.reason) for reply in certain} == {(1, "policy")}


def test_nothing_is_explored_where_no_outcome_could_repay_it():
    assert set(said(replies(found(labelled=False)))) == {"ask(size)"}


def test_an_explored_reply_is_stored_with_its_probability(cli):
    found()
    cli("settings", "--explore", "95%")
    conversation = Service().start(key="caller", seed=0)
    conversation.reply()
    assert conversation.reply(["inform(dish)"], allowed=EVERYTHING).reason == "explored"
    conversation.submit(success=True)
    (content,) = column("apfsba.db", "SELECT content FROM contexts")
    assert [one.probability for one in contexts.unpack(content, 3)] == [1, pytest.approx(0.95)]
