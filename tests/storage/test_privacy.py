"""Planted secrets, none of which may be read or guessed from a database's files."""

import hashlib
import json
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from databases import QUICK, call, column, faults, found, sql

from apfsba.api import Service
from apfsba.corpus.dialogue import Dialogue, Outcome, identify
from apfsba.corpus.readers import read
from apfsba.corpus.readers.fields import with_content_id
from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.operations import upkeep
from apfsba.serving.http.models import FinishedDialogue
from apfsba.storage import groups, paths
from apfsba.storage.database import Database

PIN, PHONE, TEXT, FOLDER = "4821", "+447700900123", "SECRET words", "SECRET, folder"
TURNS = [
    {"speaker": "system", "acts": ["request(pin)"], "text": TEXT},
    {"speaker": "user", "acts": [f"inform(pin={PIN})", "inform(name=SECRET)"]},
]
RECORD = {"turns": TURNS, "group": PHONE, "time": "SECRET time", "metadata": {"name": TEXT}}
ENTITY = {"entity": "name", "value": "SECRET"}
EVENTS = [
    {"event": "user", "text": TEXT, "parse_data": {"intent": {"name": "inform"}, "entities": [ENTITY]}},
    {"event": "action", "name": "utter_thanks", "metadata": {"name": TEXT}},
]
FRAME = {"service": "Bank", "actions": [{"act": "INFORM", "slot": "name", "values": ["SECRET"]}]}
ACTS = {"categorical": [{"intent": "inform", "domain": "bank", "slot": "name", "value": "SECRET"}]}
ACTS |= {"non-categorical": [], "binary": []}
DSTC = [{"act": "inform", "slots": [["name", "SECRET"]]}]
LOGS = {
    "named.jsonl": RECORD | {"id": "one"},
    "unnamed.jsonl": RECORD,
    "table.csv": f"dialogue_id,speaker,acts,group,time,text\nt,system,tell(name=SECRET),{PHONE},SECRET,{TEXT}\n",
    "table.tsv": f"dialogue_id\tspeaker\tacts\ttext\nu\tsystem\ttell(name=SECRET)\t{TEXT}\n",
    "stories.yml": "stories:\n- story: s\n  steps:\n  - intent: i\n    entities:\n    - name: SECRET\n  - action: a\n",
    "tracker.json": {"sender_id": "r", "events": EVENTS},
    "sgd.json": [
        {
            "dialogue_id": "1_0",
            "services": ["Bank"],
            "turns": [{"speaker": who, "utterance": TEXT, "frames": [FRAME]} for who in ("USER", "SYSTEM")],
        }
    ],
    "convlab.json": [
        {
            "dataset": "bank",
            "dialogue_id": "bank-0",
            "domains": ["bank"],
            "turns": [{"speaker": who, "utterance": TEXT, "dialogue_acts": ACTS} for who in ("user", "system")],
        }
    ],
    "log.json": {
        "session-id": "d1",
        "caller-id": PHONE,
        "turns": [
            {
                "output": {"transcript": TEXT, "dialog-acts": DSTC},
                "input": {"live": {"slu-hyps": [{"slu-hyp": DSTC, "score": 1}]}},
            }
        ],
    },
}


def content(pattern="*.db*"):
    files = [file for path in Path().glob(pattern) for file in (path, *path.rglob("*")) if file.is_file()]
    return b"".join(file.read_bytes() for file in files if file.suffix != ".bak")


def plain_hashes(text):
    hashes = [hashlib.blake2b(text.encode(), digest_size=size) for size in (6, 8, 12, 16, 32, 64)]
    return [one.hexdigest()[:12] for one in (*hashes, hashlib.md5(text.encode()), hashlib.sha256(text.encode()))]


def with_pin(pin, **keys):
    return Dialogue((("request(pin)",), (f"inform(pin={pin})", "inform(name=SECRET)")), **keys)


def guessed(data):
    """The PINs that someone who knows the rest of the call finds in these bytes."""
    tried = (with_pin(pin, group=PHONE, time="SECRET time") for pin in range(4700, 4900))
    return [one for one in tried if one.digest()[:12].encode() in data or one.former_id("").encode() in data]


def test_no_format_and_no_door_leaves_a_secret_in_any_file(cli):
    database = found()
    Path(FOLDER).mkdir()
    files = [Path(FOLDER, name).resolve() for name in LOGS]
    for file, log in zip(files, LOGS.values(), strict=True):
        file.write_text(log if isinstance(log, str) else json.dumps(log))
        assert cli.json("ingest", file)["queued"] == 1
    Path(FOLDER, "more.jsonl").write_text(json.dumps(RECORD | {"id": "more"}))
    assert cli.json("ingest", FOLDER)["queued"] == 1
    ingestion.ingest(database, [FinishedDialogue(**RECORD, id="posted", version=1, key="SECRET key").checked()])
    conversation = Service(database.path).start(key="SECRET key")
    conversation.reply([f"inform(pin={PIN})", "inform(name=SECRET)"])
    assert conversation.submit(group=PHONE)
    run_session(database, QUICK)
    upkeep.backup(database, Path("copy.db"))

    data = content()
    planted = ["SECRET", TEXT, PHONE, FOLDER, "SECRET key", "SECRET time"]
    digests = [one.digest()[:12] for one in read(files)]
    wanted = ["secret", f"={PIN}", Path.cwd().name, *planted, *digests]
    wanted += [one for text in (*planted, PIN) for one in plain_hashes(text)]
    assert [text for text in wanted if text.encode() in data] == []
    assert b"inform(pin)" in data
    assert guessed(data) == []


def test_a_group_is_found_only_with_the_secret():
    database = found(dialogues=[call("a", group=PHONE), call("b")])
    stored = column(database.path, "SELECT group_digest FROM dialogues ORDER BY id")[0]
    upkeep.backup(database, Path("copy.db"))
    assert groups.digest(database, PHONE) == groups.digest(Database("copy.db"), PHONE) == (stored, 0)
    Path("apfsba.db-secret").unlink()
    assert groups.digest(database, PHONE) == (None, 1)
    ingestion.ingest(database, [call("c", group=PHONE)])
    assert groups.digest(database, PHONE) == (
        column(database.path, "SELECT group_digest FROM dialogues ORDER BY id")[2],
        1,
    )


@pytest.mark.parametrize(("mode", "umask"), [(0o600, 0), (0o660, 0o077)])
def test_a_new_database_is_private_and_the_files_beside_one_follow_it(mode, umask):
    before = os.umask(umask)
    try:
        database = found()
        assert database.path.stat().st_mode & 0o777 == 0o600
        database.path.chmod(mode)
        ingestion.ingest(database, [call("d", group=PHONE)])
        upkeep.backup(database, Path("copy.db"))
        with database.write():
            modes = {str(file): file.stat().st_mode & 0o666 for file in Path().rglob("*")}
    finally:
        os.umask(before)
    assert modes.keys() >= {"apfsba.db-wal", "apfsba.db-secret", "apfsba.db-locks/write", "copy.db-secret"}
    assert modes == dict.fromkeys(modes, mode)


@pytest.mark.parametrize("message", ["/home/Ann Lee/a.db: full", "Ann Lee/a.db: full", "no file: '/home/Ann Lee/a.db'"])
def test_a_failed_session_s_message_loses_its_folders(message):
    assert paths.without_folders(message) in ("a.db: full", "no file: 'a.db'")


def test_the_upgrade_cleans_the_first_schema_and_still_knows_its_dialogues(caplog):
    with closing(sqlite3.connect("apfsba.db")) as connection:
        connection.executescript((Path(__file__).parents[1] / "schemas" / "0001.sql").read_text())
    insert = """INSERT INTO dialogues
        (name, digest, import_id, kept, role, group_digest, length, time, waiting, symbols)
        SELECT ?, ?, 2, kept, role, ?, length, ?, 1, symbols FROM dialogues WHERE name = 'a'"""
    first = replace(call("a", role=None, time="SECRET time"), id=None)
    second = replace(first, group=PHONE)
    story = replace(first, id="story", time=None)
    names = [first.former_id(""), second.former_id(first.former_id("")), f"story#{story.digest()[:12]}"]
    for name, one in zip(names, (first, second, story), strict=True):
        sql("apfsba.db", insert, name, one.digest(), one.group and groups.plain_hash(one.group), one.time)
    sql("apfsba.db", "UPDATE imports SET source = '/SECRET, folder/log.jsonl, SECRET' WHERE id = 2")
    old = [*names, "SECRET", groups.plain_hash(PHONE), *column("apfsba.db", "SELECT digest FROM dialogues")]
    old += column("apfsba.db", "SELECT user_set FROM results")
    assert all(text.encode() in content() for text in old)

    database = Database("apfsba.db")
    data = content()
    assert [text for text in old if text.encode() in data] == []
    assert "schema-0001.1.bak is the database as it was" in caplog.text
    assert faults(database) == []
    more_slots = replace(call("v"), turns=(("request(place)", "request(time)"), *call("v").turns[1:]))
    again = [*identify([first, second]), with_content_id(story), replace(first, id=names[0]), more_slots]
    assert ingestion.ingest(database, again, "again").duplicates == 5
    assert ingestion.label(database, [Outcome(names[1], True)]).added == 1
    assert groups.digest(database, PHONE).digest in column(database.path, "SELECT group_digest FROM dialogues")
