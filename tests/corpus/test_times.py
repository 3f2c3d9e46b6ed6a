import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from databases import call, column, found, sql, write

from apfsba.corpus import times
from apfsba.corpus.dialogue import identify
from apfsba.corpus.readers import read
from apfsba.daemon import ingestion
from apfsba.storage.database import Database

NOW = 4_000_000_000
MOMENT = int(datetime(2026, 2, 13, 14, 5, tzinfo=UTC).timestamp())
MIDNIGHT = MOMENT - MOMENT % 86_400


@pytest.mark.parametrize(
    "text",
    [
        *("2026-02-13T14:05:00Z", "2026-02-13 14:05", "2026-02-13T15:05:00.25+01:00", "20260213T140500Z"),
        *("2026-02-13 14:05:00 UTC", "2026-02-13 15:05:00 +0100", "2026/02/13 14:05", "20260213140500"),
        *(f"{MOMENT}", f"{MOMENT}.5", f"{MOMENT}000", f"{MOMENT}000000", f"{MOMENT}000000000", f"{MOMENT:.9e}"),
        *("Fri, 13 Feb 2026 09:05:00 -0500", "Fri, 13 Feb 2026 09:05:00 EST", "13 February 2026 14:05"),
        *("Feb 13th, 2026 at 2:05 pm", "Fri Feb 13 2026 15:05:00 GMT+0100 (Central European Standard Time)"),
        *("13/02/2026 14:05", "2/13/2026 2:05 PM", "13.02.2026 14:05", "13/02/26 14:05", "46066.586806"),
        *("13/Feb/2026:15:05:00 +0100", "2026-02-13 15:05:00 +0100 CET", "13.02.2026 14.05", "13 02 2026 14:05"),
    ],
)
def test_a_time_is_read_as_people_write_it(text):
    assert times.moment(times.parse(text), NOW) == MOMENT


@pytest.mark.parametrize("text", ["2026-02-13", "20260213", "13.02.2026", "46066", "13-Feb-26", "2026.2.13"])
def test_a_date_alone_is_its_midnight(text):
    assert times.moment(times.parse(text), NOW) == MIDNIGHT


@pytest.mark.parametrize(
    "text",
    ["10:00", "Monday", "13 Feb", "soon", "7", "2026", "1e999", "9" * 400, "31/02/2026", "0001-01-01", "-5", "²"],
)
def test_what_is_no_date_has_no_reading(text):
    assert times.readings(text) == ()


def test_a_date_that_may_begin_or_end_with_its_year_is_not_guessed():
    assert [times.parse(text) for text in ("26-02-13", "13-02-26 14:05", "03 04 2026 10:00")] == [None] * 3


def test_only_a_date_with_two_meanings_is_ambiguous():
    assert [times.parse("03/04/2026", order) for order in (True, False, None)] == [
        datetime(2026, 4, 3),
        datetime(2026, 3, 4),
        None,
    ]
    assert (times.parse("03/03/2026"), times.parse("2026/03/04")) == (datetime(2026, 3, 3), datetime(2026, 3, 4))


@pytest.mark.parametrize(
    ("others", "first", "remark"),
    [
        (["13/04/2026"], "2026-04-03T00:00:00", None),
        (["03/03/2026", "4/13/2026"], "2026-03-04T00:00:00", None),
        (["05/04/2026", "2026-04-13"], None, "is ambiguous"),
        (["13/04/2026", "4/13/2026"], None, "is ambiguous"),
        (["13/04/2026", "Ann's birthday", "later"], "2026-04-03T00:00:00", "is not a date, so 2 such dialogues"),
    ],
)
def test_a_file_settles_its_dates_or_is_told_once_and_still_imports(cli, others, first, remark):
    found()
    calls = [call(f"n{number}", time=text) for number, text in enumerate(["03/04/2026", *others])]
    status, _, err = cli.run("ingest", write("new.jsonl", calls))
    said = " ".join(err.split())
    assert (status, said.count("undated")) == (0, bool(remark))
    assert not remark or remark in said
    listed = cli.json("dialogues", "--import", 2)["dialogues"]
    assert ([one["id"] for one in listed], listed[0]["time"]) == ([one.id for one in calls], first)
    assert not column("apfsba.db", "SELECT time FROM dialogues WHERE time NOT LIKE '2026-__-__T%'")


def test_ids_are_chained_from_the_time_as_it_was_written():
    records = [{"time": text, "turns": call("a").to_record()["turns"]} for text in ("03/04/2026", "13/04/2026", "x")]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    unnamed = [call("a", role=None, time=record["time"]) for record in records]
    expected = identify(type(one)(one.turns, time=one.time) for one in unnamed)
    assert [one.id for one in read(["a.jsonl"])] == [one.id for one in expected]


def test_a_dialogue_is_never_newer_than_its_arrival():
    database = found()
    before = int(time.time())
    given = {"past": str(MOMENT - 10**8), "future": "2150-01-01", "unreadable": "teatime", "ambiguous": "03/04/2026"}
    ingestion.ingest(database, [call(name, time=text) for name, text in given.items()])
    moments = dict(sql(database.path, "SELECT name, moment FROM dialogues WHERE import_id IS NULL"))
    assert moments.pop("past") == MOMENT - 10**8
    assert [before <= moment <= time.time() for moment in moments.values()] == [True] * 3


def test_the_dialogues_of_a_first_schema_database_get_their_moments():
    with closing(sqlite3.connect("apfsba.db")) as connection:
        connection.executescript((Path(__file__).parents[1] / "schemas" / "0001.sql").read_text())
    sql("apfsba.db", "UPDATE imports SET created = '2026-02-13T14:05:00+00:00'")
    for name, text in {"a": "13/02/2026", "t": "12/02/2026", "c": "teatime", "v": "2150-01-01"}.items():
        sql("apfsba.db", "UPDATE dialogues SET time = ? WHERE name = ?", text, name)
    moments = dict(sql(Database("apfsba.db").path, "SELECT name, moment FROM dialogues"))
    assert (moments.pop("a"), moments.pop("t")) == (MIDNIGHT, MIDNIGHT - 86_400)
    assert set(moments.values()) == {MOMENT}
