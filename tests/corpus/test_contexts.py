"""Signals, allowed acts and probabilities in logs."""

import json
import re
from pathlib import Path

import pytest

from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.corpus.dialogue import from_record
from apfsba.corpus.readers import read
from apfsba.errors import InputError

SIGNALS = {"confidence": 0.41, "belief(hotel-area)": 1.0}
CONTEXTS = (NO_CONTEXT, Context(SIGNALS, frozenset({"confirm(area)", "bye"}), 0.9))


def user(*acts, **fields):
    return {"speaker": "user", "acts": list(acts), **fields}


def system(*acts, **fields):
    return {"speaker": "system", "acts": list(acts), **fields}


def load(name, text):
    Path(name).write_text(text)
    return list(read([name]))


def test_fields_are_tidied_and_leave_the_identity_alone():
    signals = {" Confidence": 0.41, "Belief( hotel-area )": True, "absent": None}
    turns = [user("a", signals=signals), system("b", allowed=["Confirm(Area=north)", "bye"], probability=0.9)]
    (dialogue,) = load("a.jsonl", json.dumps({"turns": turns}))
    (bare,) = load("b.jsonl", json.dumps({"turns": [user("a"), system("b")]}))
    assert (dialogue.contexts, bare.contexts) == (CONTEXTS, ())
    assert (dialogue.id, dialogue.digest()) == (bare.id, bare.digest())


def test_a_record_reads_back_equal():
    turns = [system("a", allowed=[]), user("b", signals={"n": 2})]
    dialogue = from_record({"turns": turns, "ending": {"probability": 0.5}})
    assert dialogue.contexts == (Context(allowed=frozenset()), Context({"n": 2}, None, 0.5))
    assert from_record(json.loads(json.dumps(dialogue.to_record()))) == dialogue


def test_joined_turns_join_their_contexts():
    heard = [user("a", signals={"confidence": 0.2, "n": 1, "m": 5}), user("b", signals={"confidence": 0.9, "n": 2})]
    said = [system("c", allowed=["c", "d"], probability=0.5), system("news(x=1)"), system("e", probability=0.5)]
    whole = Context({"confidence": 0.2, "n": 2, "m": 5}, frozenset({"c", "d", "news(x)", "e"}), 0.25)
    assert from_record({"turns": heard + said}).contexts == (NO_CONTEXT, whole)


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        *((user(signals={"a": bad}), "not a finite number") for bad in (float("nan"), 1e999, "0.5", [1], 10**400)),
        *((user(signals={bad: 1}), "not a signal's name") for bad in ("", "a b", "a(b=c)", "a(my name is Ann)", 3)),
        *((user(signals={bad: 1}), "like a value") for bad in ("a(Ann Lee)", "a(4821)", "call_01632960001")),
        *((system(probability=bad), "above 0 and at most 1") for bad in (0, 1.01, "1", True, float("nan"))),
        *((system(allowed=bad), "not a list of acts") for bad in ("bye", [1], [["a"]], {"a": 1}, 3)),
        (user(signals=[1]), "not an object"),
        (user(signals={"a": 1, "A": 2}), "given twice"),
        (user(signals={"a" * 101: 1}), "the limit is 100"),
        (user(signals={f"s{i}": 1 for i in range(201)}), "the limit is 200"),
        (system(allowed=["a"] * 2001), "the limit is 2,000"),
        (system(signals={"a": 1}), "belong to the user's turn"),
        (user(allowed=["a"]), "belongs to a turn of the system's"),
    ],
)
def test_a_bad_field_is_refused_with_its_turn(turn, message):
    with pytest.raises(InputError, match=f"turn 2: .*{re.escape(message)}"):
        from_record({"turns": [system("hello"), turn]})


@pytest.mark.parametrize(
    ("columns", "heard", "said"),
    [
        ("signals", "confidence=0.41|belief(hotel-area)=1", ""),
        ("signals", '"confidence=0,41, belief(hotel-area)=1,0"', "NULL"),
        ("signals", "\"{'confidence': 0.41, 'belief(hotel-area)': True}\"", "{}"),
        ("Confidence,signals.belief(hotel-area)", '"0,41",TRUE', "0.99,NA"),
        ("signal:confidence,Signal belief(hotel-area)", "41%,1", ","),
    ],
)
def test_a_table_gives_them_in_any_of_its_forms(columns, heard, said):
    rows = f'c,user,a,,,{heard}\nc,system,b,confirm(area)|bye,"0,9",{said}\n'
    assert load("a.csv", f"dialogue_id,speaker,acts,allowed,probability,{columns}\n{rows}")[0].contexts == CONTEXTS


def test_a_mark_that_may_group_thousands_is_not_guessed_at():
    table = 'dialogue_id,speaker,acts,signal:n\nc,system,a,\nc,user,b,"1,234"\n'
    with pytest.raises(InputError, match=r"a.csv:3: '1,234' could mean 1234 or 1\.234"):
        load("a.csv", table)
    assert load("a.csv", table.replace(",", ";").replace("1;", "1,"))[0].contexts[1].signals == {"n": 1.234}
    assert load("a.csv", table.replace("1,234", "1\xa0234,5"))[0].contexts[1].signals == {"n": 1234.5}
    with pytest.raises(InputError, match="could mean 1234 or 1,234"):
        load("a.csv", table.replace(",", ";").replace("1;", "1."))


def test_a_rasa_tracker_gives_its_recognisers_confidence():
    events = []
    for intent in ("greet", "nlu_fallback"):
        events.append({"event": "user", "parse_data": {"intent": {"name": intent, "confidence": 0.7}}})
        events.append({"event": "slot", "name": "seen", "value": True})
        events.append({"event": "action", "name": "utter_hi", "confidence": 1})
    (dialogue,) = load("a.json", json.dumps({"events": events}))
    assert dialogue.contexts == (NO_CONTEXT, Context({"confidence": 0.7}), NO_CONTEXT)
