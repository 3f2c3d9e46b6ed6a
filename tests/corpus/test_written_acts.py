"""Acts as they are written, and text in their place."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import model_of, state_after

from apfsba.api import Service
from apfsba.corpus.acts import parse_act
from apfsba.corpus.context_fields import checked_allowed
from apfsba.corpus.dialogue import Dialogue, from_record
from apfsba.corpus.readers import cells, fields, read
from apfsba.corpus.written_acts import is_text, read_acts
from apfsba.errors import InputError
from apfsba.policies.manager import Manager
from apfsba.serving.http.models import FinishedDialogue, NextRequest

TWO = ("inform(day=friday)", "inform(port=Oban)")
READ = {
    "inform(day=friday,port=Oban)": TWO,
    "inform(day=friday; port=Oban)": TWO,
    "inform(day=friday&port=Oban)": TWO,
    "inform(day=\"friday\", port='Oban')": TWO,
    "inform(day: friday, port: Oban)": TWO,
    "inform(day=friday)&inform(port=Oban)": TWO,
    'inform{"day": "friday", "port": "Oban"}': TWO,
    "inform({'day': 'friday', 'port': 'Oban'})": TWO,
    '/inform{"day": "friday", "port": "Oban"}': TWO,
    "day=friday, port=Oban": TWO,
    'inform(day="friday" port="Oban")': TWO,
    "request(day=?;port=?)": ("request(day=?)", "request(port=?)"),
    "request(day=?&port=?)": ("request(day=?)", "request(port=?)"),
    "inform(note=why?;port=Oban)": ("inform(note=why?)", "inform(port=Oban)"),
    "inform(link=www.example.org;port=Oban)": ("inform(link=www.example.org)", "inform(port=Oban)"),
    "inform(day=friday,inn/port=Oban)": ("inform(day=friday)", "inform(inn/port=Oban)"),
    "inform(age>67)": ("inform(age=>67)",),
    "inform(name->Ann)": ("inform(name=Ann)",),
    '/book{"seats": 2}': ("book", "inform(seats=2)"),
    "name: Lee, Ann": ("inform(name=Lee, Ann)",),
    "name=Lee, Ann": ("inform(name=Lee, Ann)",),
    "request(day, port)": ("request(day)", "request(port)"),
    "inform(Price Range=low)": ("inform(price range=low)",),
    "offer(name=Salt, Sea & Co, port=Oban)": ("offer(name=Salt, Sea & Co)", "offer(port=Oban)"),
}
KEPT = [
    "offer(name=Salt, Sea and Co)",
    "inform(link=https://example.org/?a=1&b=2)",
    'inform(note="a, b=c")',
    "inform(time=12:30)",
    "inform(=dontcare)",
    "inform(day!=friday)",
    "request(inn-price range)",
    "request(date of birth)",
    "request(Ferry_1-address_line2)",
    "canthelp.exception(name)",
    "faq/dogs+thanks",
    "thank you",
    "查询天气",
    "नमस्ते",
]
TEXT = [
    "I live by the mill",
    "Ann Lee",
    "Ann: hello",
    "name:Ann",
    "Меня зовут Анна",
    "اسمي ليلى",
    "我叫李安",
    "明天下午三点去北京的火车",
    "田中です",
    "ผมชื่อสมชาย",
    "ann@example.org",
    "+44-1632-960001",
    "call_01632960001",
    "4821",
    "bye\0",
    "https://example.org/ann",
    "example.org/ann",
    "inform(Ann Lee)",
    "inform(3 mill lane)",
    "inform(4111111111111111)",
    "inform(PA344LW)",
    "inform(ann@example.org)",
    'inform("Ann")',
    "inform(Lee, Ann)",
    'inform{"ann@example.org": 1}',
]


def record(*acts, **keys):
    return {"turns": [{"speaker": "system", "acts": ["hello"]}, {"speaker": "user", "acts": list(acts)}], **keys}


@pytest.mark.parametrize(("text", "acts"), [*READ.items(), *((text, (text,)) for text in KEPT)])
def test_slots_and_values_are_read_where_they_are_plain(text, acts):
    assert from_record(record(text)).turns[1] == acts
    assert cells.turn("user", text).acts == acts
    assert checked_allowed([text]) == {parse_act(act).bare.casefold() for act in acts}


@pytest.mark.parametrize("text", TEXT)
def test_text_is_refused_wherever_it_would_be_stored(text):
    posted = FinishedDialogue.model_validate(record(text))
    for door in (lambda: from_record(record(text)), lambda: checked_allowed([text]), posted.checked):
        with pytest.raises(InputError, match="reads like text"):
            door()
    assert NextRequest.model_validate(record(text)).history.turns[1] == (text,)


PIECES = st.lists(st.sampled_from([*"aB1(=),: \"'{}&", "a(b=", ",c=", "a(", '{"a":"']), max_size=9).map("".join)


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(PIECES, st.sampled_from(["{}", "a({})", "a(b={})"]))
def test_what_has_been_read_reads_back_as_itself_and_so_does_its_bare_form(inside, form):
    try:
        acts = read_acts(form.format(inside))
    except InputError:
        return
    for act in acts:
        assert read_acts(act) == (act,)
        assert not is_text(parse_act(act).bare)


@pytest.mark.parametrize("value", ["a, b=c", 'say "a"; b=c', "a)|b(c"])
def test_a_value_from_a_field_of_its_own_is_never_split(value):
    assert [parse_act(act).bare for act in read_acts(fields.act("inform", "note", value))] == ["inform(note)"]


def test_a_dialogue_keeps_the_digest_of_its_acts_as_written():
    text = "inform(day=friday,port=Oban)"
    assert from_record(record(text)).digest() == Dialogue((("hello",), (text,))).digest()


def test_joined_turns_allow_no_value():
    turns = [{"speaker": "system", "acts": ["name=Ann"], "allowed": ["bye"]}, {"speaker": "system", "acts": ["bye"]}]
    assert from_record({"turns": turns}).contexts[0].allowed == {"bye", "inform(name)"}


def test_a_conversation_goes_on_after_text_but_is_not_stored(db):
    service = Service(db)
    talk = service.start(record("My name is Quillon")["turns"])
    talk.reply()
    talk.reply(["Quillon, as I said"])
    with pytest.raises(InputError, match="reads like text"):
        talk.submit()
    talk = service.start()
    assert talk.reply(["name=Quillon"]).slots == {"name": "Quillon"}
    assert talk.submit()
    with closing(sqlite3.connect(db)) as connection:
        assert "quillon" not in "".join(connection.iterdump()).casefold()


@pytest.mark.parametrize("paper", [True, False])
@pytest.mark.parametrize("policy", ["mp", "rs"])
def test_no_policy_says_a_sentence_that_is_already_stored(policy, paper):
    model = model_of(["Good day to Ann / give / order"] * 9 + ["ask / give / order"], paper=paper)

    def openings(**options):
        said = Manager(model, policy, **options).decide(*state_after(model, "")).choices.symbol
        return {model.space.alphabet.spelled(symbol) for symbol in said.tolist()}

    assert openings() == {("ask",)}
    assert ("Good day to Ann",) in openings(says_text=True)


@pytest.mark.parametrize(("version", "ours"), [(3, 3), ("2.3.1", None), ("v2", None), ("1", None), (2.1, None)])
def test_only_a_whole_number_is_our_version_in_json_lines(tmp_path, version, ours):
    (tmp_path / "a.jsonl").write_text(json.dumps(record("bye", version=version, key="k")))
    assert [(one.version, one.key) for one in read([tmp_path])] == [(ours, ours and "k")]


def test_a_table_names_our_version_key_and_policy_with_a_prefix(tmp_path):
    rows = ["dialogue_id,speaker,acts,version,key,apfsba_version,apfsba_key,apfsba_policy"]
    rows += ["a,bot,hi,2.3.1,x,,,", "b,bot,hi,1,x,,,", "c,bot,hi,1,x,4,,", "c,user,bye,1,x,,ann,mp"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    served = [(one.version, one.key, one.policy) for one in read([tmp_path])]
    assert served == [(None, None, None), (None, None, None), (4, "ann", "mp")]


def test_nan_in_a_table_is_missing(tmp_path):
    (tmp_path / "a.csv").write_text("dialogue_id,speaker,acts,probability,confidence\na,bot,hi,NaN,\na,user,hi,,nan")
    assert [one.contexts for one in read([tmp_path])] == [()]
