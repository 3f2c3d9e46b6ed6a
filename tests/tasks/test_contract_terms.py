"""What the contract makes of act names, and what drafts propose for it."""

import re

import pytest
from toys import turns

from apfsba.corpus import meanings
from apfsba.corpus.acts import parse_act
from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.readers import read
from apfsba.errors import InputError
from apfsba.tasks.amendments import amended
from apfsba.tasks.contract import Contract, Ledger, after
from apfsba.tasks.drafting.deriving import derive_task
from apfsba.tasks.drafting.draft import draft_task
from apfsba.tasks.drafting.survey import Sampled
from apfsba.tasks.file import idle_patterns, parse_task

BOOK = "hello / reserve / request(day) / inform(day) / confirm(day) / affirm / book"
CANCEL = "hello / call_off / request(code) / inform(code) / cancel_booking"


def barred(task, dialogue):
    """The system turns that the contract would not have let be said."""
    contract, ledger, found = Contract(task), Ledger(), []
    said = list(map(task.symbol, dialogue))
    for system, user in zip(said[::2], [*said[1::2], ()], strict=False):
        found += [] if contract.permits(ledger, system, {"day", "food", "area", "pricerange"}) else [system]
        ledger = after(ledger, contract.system(system), contract.user(user))
    return found


def drafted(*groups):
    return parse_task(draft_task([Dialogue(turns(text)) for text, count in groups for _ in range(count)], "tables"))


def derived(*groups, outline=None):
    sample = [
        Sampled(tuple(tuple(sorted(acts)) for acts in turns(text)), True)
        for text, count in groups
        for _ in range(count)
    ]
    return derive_task(outline or parse_task(""), [*sample, Sampled(turns("hello / bye"), False)])


@pytest.mark.parametrize(
    ("meaning", "hits", "misses"),
    [
        ("commits", "book offerbooked action_pay_cc make_appointment", "offerbook track_order transfer_to_operator"),
        ("commits", "action_transfer_money", "action_show_transfer_charge cc_payment_form cannot_cancel nobook"),
        ("refuses", "canthelp nooffer notify_failure utter_no_table card_declined", "asr_failure utter_noworries"),
        ("succeeds", "notify_success payment_accepted", "not_done fully_booked"),
    ],
)
def test_names_are_understood(meaning, hits, misses):
    names = f"{hits} {misses}".split()
    assert [name for name in names if getattr(meanings, meaning)(parse_act(name))] == hits.split()


@pytest.mark.parametrize(
    ("text", "last_is_barred"),
    [
        *((f"{news} / affirm / book", False) for news in ("table_available", "in_stock", "results")),
        *((f"{news} / affirm / book", True) for news in ("no_results", "fully_booked", "closed")),
        ("book / x / cancel / x / book / x / cancel", False),
        ("book / x / cancel / x / closed / inform(day) / book", True),
        ("book / x / cancel+closed / x / cancel", True),
        ("book / x / hi / x / closed / x / cancel", False),
        ("book / x / pay+closed / inform(day) / book", True),
        ("book+booked / x / closed / inform(day) / book", True),
        ("book(hotel) / x / book(train)", False),
        ("book(hotel-day) / x / book(hotel-ref)", True),
        ("book / another / book", False),
        ("hi / inform(day) / book+closed / another / book", True),
        ("hi / inform(day) / slot_was_reset(day) / x / confirm(day)", True),
        ("hi / ask(day) / confirm(day)", True),
        ("request(day) / dont_care / confirm(day)", False),
    ],
)
def test_the_contract_follows_a_dialogue(text, last_is_barred):
    task = parse_task("""
        backend = ["table_available", "in_stock", "results", "no_results", "fully_booked", "closed", "booked"]
        contract = {anew = ["another"]}
    """)
    assert barred(task, turns(text)) == [turns(text)[-1]] * last_is_barred


def test_a_task_can_name_its_refusals():
    task = parse_task('backend = ["lleno", "libre"]\ncontract = {commits = ["reservar"], refusals = ["lleno"]}')
    assert [len(barred(task, turns(f"{news} / si / reservar"))) for news in ("lleno", "libre")] == [1, 0]


@pytest.mark.parametrize("needs", ['["day"]', '{book = "day"}', "{book = [1]}", '{"" = ["day"]}'])
def test_needs_that_are_not_slots_of_acts_are_refused(needs):
    with pytest.raises(InputError, match=r'task:2: "needs" must'):
        parse_task(f"[contract]\nneeds = {needs}")


def test_a_misspelt_need_gets_a_warning():
    task = parse_task('[contract.needs]\nbok = ["dya"]')
    act, slot = idle_patterns(task, ["book"], ["inform(day)"])
    assert re.search("bok.*closest is .book", act)
    assert re.search("dya.*closest is .day", slot)


@pytest.mark.parametrize("make", [drafted, derived])
class TestProposals:
    def test_a_refusal_is_no_result(self, make):
        task = make((f"{BOOK} / bye", 30), (f"{BOOK}+no_table / bye", 10))
        assert [task.passes(turns(f"{BOOK}{news} / bye")) for news in ("", "+no_table")] == [True, False]

    @pytest.mark.parametrize("cancellations", [4, 30])
    def test_a_result_serves_only_those_who_asked_for_it(self, make, cancellations):
        task = make((f"{BOOK} / bye", 40), (f"{CANCEL} / bye", cancellations))
        texts = BOOK, CANCEL, BOOK.replace("reserve", "call_off"), CANCEL.replace("call_off", "reserve")
        assert [task.passes(turns(f"{text} / bye")) for text in texts] == [True, True, False, False]

    def test_a_second_transaction_is_told_from_a_slip(self, make):
        second = f"{BOOK} / {BOOK.partition('/')[2]} / bye"
        task = make((f"{BOOK} / bye", 30), (second, 5), (f"{BOOK} / what / book / bye", 5))
        assert task.terms.anew.texts == ("reserve",)
        assert not barred(task, turns(second))

    def test_a_default_is_told_from_a_slip(self, make):
        unasked = "hello / reserve / confirm(day) / {} / book / bye"
        assert make((BOOK, 20), (unasked.format("affirm"), 10)).terms.defaults.texts == ("day",)
        assert make((BOOK, 20), (unasked.format("negate"), 10)).terms.defaults.texts == ()

    def test_a_commitment_needs_the_slots_that_it_always_has(self, make):
        with_seat = BOOK.replace("reserve", "reserve / request(seat) / inform(seat)")
        task = make((f"{BOOK} / bye", 20), (f"{with_seat} / bye", 20), (CANCEL, 19))
        assert [(acts.texts, slots) for acts, slots in task.terms.needs] == [(("book",), {"day"})]
        assert barred(task, turns("hello / reserve / request(day) / affirm / book")) == [("book",)]
        assert not barred(task, turns(BOOK))

    def test_a_rare_way_through_is_left_open(self, make):
        assert make((f"{BOOK} / bye", 200), ("hello / any_day / book / bye", 1)).terms.needs == ()

    def test_a_commitment_needs_the_one_that_always_comes_first(self, make):
        task = make((f"{BOOK} / ok / ask_to_pay / affirm / pay", 20))
        assert barred(task, turns("hello / inform(day) / ask_to_pay / affirm / pay")) == [("pay",)]
        assert not barred(task, turns("hello / inform(day) / book / ok / pay"))

    def test_the_fallback_is_a_logged_act_however_rare(self, make):
        assert make((BOOK, 200), ("hello / huh / handoff", 1)).fallback.acts == ("handoff",)


def test_only_a_draft_makes_up_a_fallback():
    assert derived((BOOK, 20)).fallback is None
    assert "your bot must word it" in drafted((BOOK, 20)).source


def test_a_contract_of_ones_own_keeps_the_derived_needs():
    own = parse_task('contract = {refusals = ["full"]}')
    made = derived((BOOK, 20), outline=own)
    assert made.terms.refusals.texts == ("full",)
    assert made.terms.needs == derived((BOOK, 20)).terms.needs != ()
    assert amended(derived((BOOK, 20)), own).terms == made.terms
    assert derived((BOOK, 20), outline=parse_task("contract = {needs = {}}")).terms.needs == ()


def test_an_amendment_keeps_a_derived_fallback():
    stored = derived((BOOK, 20), ("hello / huh / handoff", 1))
    assert amended(stored, parse_task("")) is None
    assert amended(stored, parse_task('reply = [{user = ["hi"], say = ["hello"]}]')).fallback == stored.fallback


def test_the_contract_bars_few_good_turns_of_dstc2(shared):
    logs = list(read([shared / "corpora/dstc2/dev.jsonl"]))
    task = parse_task(draft_task(logs, "dstc2"))
    assert sum(len(barred(task, one.turns)) for one in logs) < 0.02 * sum(len(one.turns[::2]) for one in logs)
