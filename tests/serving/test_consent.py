"""Answers that the logs never show, given to a synthetic shop that orders, takes payment and cancels."""

from itertools import count

import pytest
from served import record
from toys import turns

from apfsba.api import Service
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.options import SessionOptions
from apfsba.operations.amendment import amend
from apfsba.operations.init import init
from apfsba.storage.database import Database
from apfsba.tasks.drafting.draft import draft_task
from apfsba.tasks.file import parse_task

NAMED = "hello+request(name) / inform(name=Ann)"
ASKED = f"{NAMED} / request(size) / inform(size=small) / confirm(size)"
ORDERED = f"{ASKED} / affirm / place_order+request(card)"
OFFERED = f"{ASKED} / affirm / place_order+out_of_stock+offer(size=large)"
PAYING = "inform(card=1) / ask_to_pay / affirm / pay+inform(eta)"
END = "thanks+bye / goodbye"
IDS = count()
LOGS = [
    Dialogue(turns(text), str(next(IDS)), success=success, role="train")
    for text, success, amount in [
        (f"{ORDERED} / {PAYING} / {END}", True, 60),
        (f"{OFFERED} / affirm / place_order+request(card) / {PAYING} / {END}", True, 20),
        (f"{ORDERED} / {PAYING} / call_off / ask_sure / affirm / cancel_order / {END}", True, 20),
        (f"{ORDERED} / inform(card=1) / ask_to_pay / negate / cancel_order / {END}", True, 20),
        (f"{ORDERED} / bye", False, 10),
    ]
    for _ in range(amount)
]
FINAL = {"place_order", "pay", "cancel_order", "goodbye"}


def founded(path, source):
    init(path, LOGS, parse_task(source), Settings(), SessionOptions(policies=("tree",), evaluation=100))
    return path


@pytest.fixture(scope="module", params=["drafted", "derived"])
def after(request, tmp_path_factory):
    source = draft_task(LOGS, "shop") if request.param == "drafted" else ""
    service = Service(founded(tmp_path_factory.mktemp("shop") / "shop.db", source))
    return lambda text, **options: service.start(record(turns(text))["turns"], **options).decide()


@pytest.mark.parametrize("policy", [None, "mp"])
@pytest.mark.parametrize("answer", ["affirm", "negate", "thanks"])
@pytest.mark.parametrize("asked", ["hello+request(name)", f"{NAMED} / request(size)", ORDERED])
def test_a_stray_answer_commits_to_nothing_and_ends_nothing(after, asked, answer, policy):
    assert FINAL.isdisjoint(after(f"{asked} / {answer}", policy=policy).acts)


def test_the_question_that_is_still_open_is_asked_again(after):
    reply = after(f"{ORDERED} / affirm")
    assert (reply.acts, reply.reason) == (("request(card)",), "open_question")


def test_a_yes_to_one_question_is_no_yes_to_another(after):
    assert after(f"{ORDERED} / inform(card=1) / ask_to_pay / affirm").acts == ("pay", "inform(eta)")
    assert FINAL.isdisjoint(after(f"{ORDERED} / inform(card=1)+inform(size=large) / confirm(size) / affirm").acts)
    assert FINAL.isdisjoint(after(f"{ORDERED} / {PAYING} / inform(card=1) / ask_to_pay / affirm").acts)
    assert "cancel_order" not in after(f"{ORDERED} / {PAYING} / negate").acts


def test_a_yes_after_say_again_answers_the_question_before_it(after):
    reply = after(f"{ASKED} / mumble / say_again / affirm")
    assert reply.acts in [("place_order", "request(card)"), ("confirm(size)",)]


def test_an_order_that_stands_leaves_the_question_that_came_with_it(after):
    assert after(f"{ORDERED} / inform(size=small) / confirm(size) / affirm").acts == ("request(card)",)


def test_a_payment_waits_for_its_order(after):
    early = f"{NAMED} / request(size) / inform(size=small)+inform(card=1) / ask_to_pay / affirm"
    assert after(early).acts == ("confirm(size)",)


def test_a_slot_that_only_the_greeting_asks_for_is_asked_for_again(after):
    reply = after("hello+request(name) / inform(size=small) / confirm(size) / affirm")
    assert (reply.acts, reply.reason) == (("request(name)",), "empty_slot")


def test_the_backends_suggestion_is_taken_by_a_yes_and_left_by_a_no(after):
    taken = after(f"{OFFERED} / affirm")
    assert ("place_order" in taken.acts, taken.slots["size"]) == (True, "large")
    assert after(f"{OFFERED} / negate").slots["size"] == "small"


def test_an_amendment_with_a_misspelt_need_gets_a_warning():
    database = Database(founded("shop.db", ""))
    (warning,) = amend(database, parse_task('contract = {needs = {pay = ["crad"]}}')).warnings
    assert "crad" in warning
