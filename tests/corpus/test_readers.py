"""JSON Lines, tables, and what all formats share."""

import gzip
import io
import json
import re
import subprocess
import sys

import pytest

from apfsba.corpus.readers import ReadOptions, read
from apfsba.errors import InputError

TURNS = (("request(city)",), ("inform(city=Zürich, HB)", "affirm"))
RECORD = {"id": "c1", "turns": [{"speaker": "system", "acts": TURNS[0]}, {"speaker": "user", "acts": TURNS[1]}]}
LINE = json.dumps(RECORD, ensure_ascii=False) + "\n"
CSV = 'dialogue_id,speaker,acts\nc1,system,request(city)\nc1,user,"inform(city=Zürich, HB)|affirm"\n'


@pytest.fixture
def load(tmp_path):
    def load(name, content, notify=lambda _: None, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read([tmp_path / name], ReadOptions(**options), notify))

    return load


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINE),
        ("a.jsonl", "\ufeff\r\n" + LINE.replace("\n", "\r\n\r\n").replace('"user"', '" USER"')),
        ("a.jsonl", json.dumps([RECORD], indent=2)),
        ("a.jsonl", json.dumps([RECORD])),
        ("a.json", json.dumps([RECORD], indent=2)),
        ("a.json", LINE),
        ("a.JSONL.gz", gzip.compress(LINE.encode(), mtime=0)),
        ("a.csv", CSV),
        ("a.csv", "\ufeffCalls in May\r\n\r\n" + CSV.replace("\n", "\r\n") + ",,\r\n"),
        ("a.csv", "sep=;\nDialogue ID; Speaker ;ACTS\nc1;Bot;request(city)\n c1 ;User;inform(city=Zürich, HB), affirm"),
        ("a.csv", CSV.replace("c1,user", "dialogue_id,speaker,acts\nc1,user")),
        ("a.csv", CSV.replace('|affirm"', '"\nc1,user,affirm')),
        ("a.csv", CSV.replace("request(city)", "['request(city)']")),
        ("a.tsv", "acts\tspeaker\tdialogue_id\nrequest(city)\tsystem\tc1\ninform(city=Zürich, HB);affirm\tuser\tc1\n"),
    ],
)
def test_files_as_people_save_them_read_alike(load, name, content):
    assert [(d.id, d.turns) for d in load(name, content)] == [("c1", TURNS)]


def test_rows_may_be_interleaved_and_out_of_order(load):
    rows = [
        "call,n,who,labels,success,group,apfsba_version,time",
        "a,2,user,NULL,yes,ann,4,10:01",
        "b,1,user,hello,,,,",
        "a,1,system,hello,,ann,3,10:00",
        "b,2,system,bye,,,7,",
        "b,3,user,bye,0,,,",
    ]
    columns = {"id_column": "call", "turn_column": "n", "speaker_column": "who", "acts_column": "labels"}
    a, b = load("a.csv", "\n".join(rows), **columns)
    assert (a.turns, a.success, a.group, a.version, a.time) == ((("hello",), ()), True, "ann", 3, "10:00")
    assert (b.turns, b.success, b.version) == (((), ("hello",), ("bye",), ("bye",)), False, 7)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV.replace("acts", "labels"), "a.csv:1: no column 'acts'"),
        ("a.csv", CSV.replace('"', ""), "a.csv:3: 4 cells under 3 columns"),
        ("a.csv", CSV.replace('affirm"', "affirm"), "a.csv:3: a quoted cell is not closed"),
        ("a.csv", CSV.replace("request(city)", "Where to?"), "a.csv:2: 'Where to?' reads like text"),
        ("a.csv", CSV.replace("c1", "1.2E+15"), "a.csv:2: a spreadsheet has rounded"),
        ("a.csv", CSV.replace("c1,user", ",user"), "a.csv:3: the dialogue's id is empty"),
        ("a.csv", "dialogue_id,speaker,acts,success\na,system,hi,1\na,user,hi,0", 'a.csv:3: "success" is False'),
        ("a.csv", CSV.encode("cp1252"), "a.csv:3: not utf-8 text; name its encoding with --encoding"),
        ("a.csv", CSV.encode("utf-16-le"), "--encoding"),
        ("a.csv", "", "the file is empty"),
        ("a.csv", CSV.replace("request(city)", ""), "no system acts"),
        ("a.jsonl", LINE + LINE[:30], "a.jsonl:2: not valid JSON"),
        ("a.jsonl", LINE.replace('"user"', '"usre"'), "a.jsonl:1: turn 2: the speaker is 'usre'"),
        ("a.jsonl", LINE.replace('["request(city)"]', '"hello"'), 'turn 1: "acts" is missing or is not a list'),
        ("a.jsonl", "", "no dialogues"),
        ("a.jsonl.gz", gzip.compress(LINE.encode(), mtime=0)[:-9], "ended before"),
        ("a.tar", "PK", "--format"),
        ("a.xlsx", "PK", "save the sheet as CSV"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_refusal_names_its_cause(load, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(name, content)


def test_another_encoding_is_read_when_named(load):
    assert load("a.txt", CSV.encode("utf-16"), encoding="utf-16", format="csv")[0].turns == TURNS


def test_bad_records_are_listed_together(load):
    with pytest.raises(InputError, match=r"(?s)2 bad records.*--skip-bad.*a.jsonl:2.*a.jsonl:4"):
        load("a.jsonl", LINE + "oops\n" + LINE + "{}\n")


def test_skipping_a_bad_row_skips_its_whole_dialogue(load):
    notes = []
    dialogues = load("a.csv", CSV + "c2,system,hello\nc2,nobody,hello\n", notes.append, skip_bad=True)
    assert [d.id for d in dialogues] == ["c1"]
    assert ["a.csv:5" in note for note in notes] == [True]


def test_a_folder_is_searched_and_other_files_are_reported(tmp_path):
    (tmp_path / "may").mkdir()
    (tmp_path / "may" / "a.jsonl").write_text(LINE.replace("c1", "c2"), "utf-8")
    (tmp_path / "a.csv").write_text(CSV, "utf-8")
    (tmp_path / "settings.json").write_text('{"debug": true}')
    notes = []
    assert [d.id for d in read([tmp_path], notify=notes.append)] == ["c1", "c2"]
    assert ["settings.json" in note for note in notes] == [True]


@pytest.mark.parametrize(("content", "name"), [(LINE, None), (CSV, "csv")])
def test_standard_input(monkeypatch, content, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert [d.turns for d in read(["-"], ReadOptions(format=name))] == [TURNS]


def test_importing_the_options_loads_no_reader():
    code = "import sys, apfsba.corpus.readers.options; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"yaml", "numpy", "apfsba.corpus.readers.formats"} & set(loaded)


def test_ids_and_groups_that_an_export_wrote_as_decimals_are_the_same(tmp_path):
    (tmp_path / "a.csv").write_text("dialogue_id,speaker,acts,group\n7.0,system,hi,12.0\n7.10,system,hi,v1.0\n")
    assert [(one.id, one.group) for one in read([tmp_path / "a.csv"])] == [("7", "12"), ("7.10", "v1.0")]


HEADER = "dialogue_id,speaker,acts,success\n"
MONDAY = HEADER + "1,bot,hi,\n1,user,ask,false\n"
TUESDAY = HEADER + "1,bot,hi,\n1,user,ask,\n1,bot,answer,\n1,user,bye,true\n"
WHOLE = (("hi",), ("ask",), ("answer",), ("bye",))


@pytest.mark.parametrize(
    "content",
    [
        MONDAY + TUESDAY,
        TUESDAY + MONDAY,
        TUESDAY + TUESDAY,
        MONDAY.replace("false", "") + HEADER + "1,bot,answer,\n1,user,bye,true\n",
    ],
)
def test_exports_joined_into_one_file_give_the_longer_form_once(load, content):
    assert [(one.turns, one.success) for one in load("a.csv", content)] == [(WHOLE, True)]


def test_parts_of_a_dialogue_in_joined_exports_must_agree_on_its_label(load):
    with pytest.raises(InputError, match=r'a\.csv:5: "success" is True, but an earlier row has False'):
        load("a.csv", MONDAY + HEADER + "1,bot,answer,true\n")


@pytest.mark.parametrize("numbers", [(1, 2, 3, 4), (1, 1, 2, 2)])
@pytest.mark.parametrize("places", [(0, 1, 2, 3, 0, 1, 2, 3), (0, 0, 1, 1, 2, 2, 3, 3), (0, 1, 2, 2, 3)])
def test_a_numbered_row_that_comes_again_counts_once(load, numbers, places):
    rows = ["bot,hi,0.5", "user,ask,", "bot,answer,0.5", "user,bye,"]
    content = "".join(f"1,{numbers[at]},{rows[at]}\n" for at in places)
    (one,) = load("a.csv", "dialogue_id,turn,speaker,acts,probability\n" + content)
    assert one.turns == WHOLE
    assert [context.probability for context in one.contexts] == [0.5, 0.5, None]


@pytest.mark.parametrize(
    ("times", "is_reversed"),
    [
        (["2026-01-01 10:00:09", "2026-01-01 10:00:05", "2026-01-01 10:00:05", "2026-01-01 10:00:01"], True),
        (["02/01/2026 10:09", "02/01/2026 10:08", "02/01/2026 10:07", "02/01/2026 10:06"], True),
        (["31/01/2026 23:59", "01/02/2026 00:00", "01/02/2026 00:00", "01/02/2026 00:00"], False),
        (["2026-10-25 02:58", "2026-10-25 02:59", "2026-10-25 02:00", "2026-10-25 02:01"], False),
        (["2026-01-01 10:00:09", "", "", "2026-01-01 10:00:01"], False),
        (["2026-01-01"] * 4, False),
    ],
)
def test_rows_that_stand_newest_first_are_read_in_the_order_of_time(load, times, is_reversed):
    rows = ["bot,hi", "user,ask", "bot,answer", "user,bye"][:: -1 if is_reversed else 1]
    content = "".join(f"1,{row},{time}\n" for row, time in zip(rows, times, strict=True))
    (one,) = load("a.csv", "dialogue_id,speaker,acts,time\n" + content)
    assert (one.turns, one.time) == (WHOLE, times[-1 if is_reversed else 0])


@pytest.mark.parametrize("missing", ["NA", "N/A", "#N/A", "NaN", "nan", "NULL"])
def test_a_missing_value_is_no_act_and_no_group(load, missing):
    (one,) = load("a.csv", f"dialogue_id,speaker,acts,group\n1,bot,hi,{missing}\n1,user,{missing},\n1,bot,bye,\n")
    assert (one.turns, one.group) == ((("hi",), (), ("bye",)), None)


def test_a_group_is_the_same_however_its_accents_are_composed(load):
    (one,) = load("a.csv", "dialogue_id,speaker,acts,group\n1,bot,hi,caf\u00e9\n1,user,bye,cafe\u0301\n")
    assert one.group == "caf\u00e9"
