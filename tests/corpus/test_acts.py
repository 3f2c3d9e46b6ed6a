from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apfsba import limits
from apfsba.corpus.acts import Act, canonical, parse_act, spelling, symbol
from apfsba.corpus.dialogue import Dialogue, from_record, identify
from apfsba.errors import InputError

QUICK = settings(max_examples=300, derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("text", "act"),
    [
        ("bye", Act("bye")),
        ("bye()", Act("bye")),
        (" request ( price range ) ", Act("request", "price range")),
        ("inform(note=a (b) = c|d\ne)", Act("inform", "note", "a (b) = c|d\ne")),
        ("inform(city=)", Act("inform", "city", "")),
        ("cafe\u0301", Act("café")),
    ],
)
def test_an_act_has_a_name_a_slot_and_a_value(text, act):
    assert parse_act(text) == act


@pytest.mark.parametrize("text", ["", " ", "(city)", "inform(city", "inform)", "a(b)c", "a\ud800"])
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match=r"not an act|broken Unicode"):
        parse_act(text)


@pytest.mark.parametrize("text", ["a" * (limits.NAME_CHARACTERS + 1), f"a(b={'c' * limits.ACT_CHARACTERS})"])
@pytest.mark.parametrize("read", [parse_act, canonical])
def test_an_overlong_act_is_refused(read, text):
    with pytest.raises(InputError, match="limit"):
        read(text)


@QUICK
@given(st.text() | st.text("aB(=) \n\x1c\ud800é") | st.from_regex(r"\A[aB ]{1,2}\([aB ]?=[aB=() \n\x1c]{0,3}\)\Z"))
def test_any_text_is_refused_or_reads_back_as_itself(text):
    try:
        act = parse_act(text)
    except InputError:
        with pytest.raises(InputError):
            canonical(text)
    else:
        assert parse_act(str(act)) == act
        assert canonical(text) == str(act).casefold()


def test_a_symbol_ignores_order_repeats_case_and_values():
    acts = ["Offer(Name=Roma)", "affirm", "offer(name=Bari)"]
    assert spelling(acts) == ("Offer(Name)", "affirm")
    assert symbol(spelling(acts)) == ("affirm", "offer(name)")
    assert symbol(spelling(acts, frozenset({"name"}))) == ("affirm", "offer(name=bari)", "offer(name=roma)")


def test_a_digest_follows_content_alone():
    digest = Dialogue((("a(b=C)", "d"), ("e",)), id="one").digest()
    assert Dialogue((("D", "a( b = c )", "d"), ("e",)), id="two").digest() == digest
    others = [(("a(b=x)", "d"), ("e",)), (("a(b=C)",), ("d", "e")), (("a(b=C)", "d"), ("e",), ())]
    assert digest not in {Dialogue(turns).digest() for turns in others}


def test_equal_calls_get_different_ids_that_survive_growth():
    calls = [Dialogue((("hello",),))] * 3
    ids = [dialogue.id for dialogue in identify(calls)]
    assert len(set(ids)) == 3
    assert [dialogue.id for dialogue in identify(calls[:2])] == ids[:2]


JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.text(max_size=3), st.lists, max_leaves=3)
TURN = st.fixed_dictionaries({"speaker": st.sampled_from(["user", "System", 1]), "acts": st.just(["a"]) | JSON})


@QUICK
@given(st.lists(TURN, max_size=3), st.dictionaries(st.sampled_from(["id", "role", "success", "version"]), JSON))
def test_any_record_is_refused_or_reads_back_as_itself(turns, details):
    with suppress(InputError):
        dialogue = from_record({"turns": turns, **details})
        assert from_record(dialogue.to_record()) == dialogue
