"""Fixed replies and other amendments, as an owner uses them."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from databases import QUICK, QUICKLY, TASK, call, eventually, faults, found, sql, write
from served import Server
from toys import WITHOUT_LABELS, turns

from apfsba.api import Service
from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon import ingestion
from apfsba.daemon.session import run_session
from apfsba.errors import InputError
from apfsba.storage.database import Database
from apfsba.tasks.file import parse_task

HELP = "system: request(place)", "user: help"
HANDOFF = '\n[[reply]]\nuser = ["help"]\nsay = ["Sorry", "handoff"]\n'
REPLIES = """
[[reply]]
system = ["tell"]
user = ["help"]
say = ["repeat"]
[[reply]]
user = ["help"]
if = ["heard"]
say = ["zebra", "Apple"]
[[reply]]
each = ["place", "time"]
user = ["inform({x})"]
when = ["confidence < 0.3"]
say = ["again({x})"]
[[reply]]
user = ["help", "bye"]
say = ["handoff"]
[[reply]]
system = ["tell"]
user = ["<silence>"]
say = []
"""
HANGING_UP = 'hang_up = ["bye"]\n' + TASK


@pytest.fixture(autouse=True)
def _wide(monkeypatch, _isolated):
    monkeypatch.setenv("COLUMNS", "400")


def decide(text, signals=None, allowed=None, service=None, **start):
    record = Dialogue(turns(text)).to_record()["turns"]
    if signals:
        record[-1]["signals"] = signals
    return (service or Service()).start(record, **start).decide(allowed=allowed)


def rebuild(cli, task):
    Path("task.toml").write_text(task)
    return cli.json("rebuild", "--task", "task.toml", "--eval-dialogues", 100)


def is_fixed(version=None):
    return decide("request(place) / help", version=version).acts == ("Sorry", "handoff")


@pytest.mark.parametrize("paper", [(), ("--paper",)])
def test_every_key_under_every_policy(cli, paper):
    Path("task.toml").write_text(HANGING_UP + REPLIES)
    write("calls.jsonl", [call(name) for name in "abc"])
    _, _, err = cli.run("init", "calls.jsonl", "--task", "task.toml", *QUICKLY, *paper)
    assert "tests the signal 'confidence', which the latest dialogues never have" in err
    service = Service()
    for policy in WITHOUT_LABELS:
        for text, signals, said in 2 * [  # The second time from the memos.
            ("ask / inform(place) / tell / help", None, ("repeat",)),
            ("ask / inform(place) / ask / help", None, ("zebra", "Apple")),
            ("ask / help", None, ("handoff",)),
            ("ask / inform(time)", {"confidence": 0.2}, ("again(time)",)),
            ("ask / inform(time)", {"confidence": 0.9}, None),
            ("ask / inform(time)", None, None),
            ("ask / bye", None, ("handoff",)),
            ("tell / ", None, ()),
        ]:
            reply = decide(text, signals, service=service, policy=policy, key="k")
            assert (reply.acts if reply.reason == "fixed" else None) == said, (policy, text)
            assert said is None or (reply.probability, reply.end) == (1, False)
        passed_over = decide("tell / help", allowed=["handoff"], service=service, policy=policy)
        assert passed_over.acts == ("handoff",)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('user = ["a"]', 'needs "say"'),
        ('say = ["a"]', "and one of"),
        ('user = ["a"]\nsay = "b"', "must be a list"),
        ('user = ["a"]\nsay = ["b("]', "is not an act"),
        ('user = []\nif = ["heard"]\nsay = ["b"]', "is empty"),
        ('if = ["herd"]\nsay = ["b"]', "the closest is 'heard'"),
        ('when = ["x ~ 1"]\nsay = ["b"]', "is not a test"),
        ('user = ["a"]\nsay = ["b({x})"]', 'no "each"'),
        ('user = ["a"]\nsays = ["b"]', "unknown key"),
    ],
)
def test_bad_entries(entry, cause):
    with pytest.raises(InputError, match=rf"task:\d+: .*{cause}"):
        parse_task(f"{TASK}[[reply]]\n{entry}")


def test_simulated_users_meet_a_fixed_reply(cli):
    found(task=TASK + '[[reply]]\nuser = ["inform(place)"]\nsay = ["dance"]')
    assert "dance" in cli("simulate")
    assert cli.json("evaluate", "--dialogues", 100)["results"][0]["tc"] == 0


@pytest.mark.parametrize(
    "typed",
    [
        (),
        ("user: help",),
        ("system: tell", "user: help"),
        ("system: tell", "user: bye"),
        ("system: tell", "user:"),
        ("system: request(place)", "user: inform(place=X), says_a @ confidence=0.1"),
        (*("system: request(place)", "user: inform(place), inform(time), says_a"), "system: tell", "user: thanks"),
    ],
)
def test_the_entry_that_explain_prints_fixes_the_decision(cli, typed):
    task = HANGING_UP + '[[rule]]\nwhen = ["confidence(place) < 0.5"]\nset = ["unsure"]\n'
    found(task=task + REPLIES)
    entry = cli.json("explain", *typed)["entry"].partition("say =")[0] + 'say = ["right"]\n'
    assert rebuild(cli, task + entry + REPLIES)["version"] == 2
    assert cli.json("explain", *typed)["acts"] == ["right"]
    for said in ("better", "best"):
        cli("fix", *typed, "--say", said)
        assert cli.json("explain", *typed)["acts"] == [said]
    assert "better" not in cli("task", "show")


@pytest.mark.parametrize(
    "task",
    [
        'reply = [{user = ["help"], say = ["a"]}]\n' + TASK,
        "reply = []\n" + TASK,
        TASK + HANDOFF + '[[rule]]\nuser = ["x"]\nset = ["y"]\n' + REPLIES,
    ],
)
def test_fix_adds_to_replies_however_they_are_written(cli, task):
    found(task=task)
    cli("fix", *HELP, "--say", "right")
    before, after = parse_task(task), parse_task(cli("task", "show"))
    assert decide("request(place) / help").acts == ("right",)
    assert (after.rules, len(after.replies)) == (before.rules, len(before.replies) + 1)


def test_fix_for_a_signal(cli):
    found()
    assert "does not hold here" in cli.error("fix", *HELP, "--say", "pardon", "--when", "confidence < 0.5")
    _, out, err = cli.run("fix", "user: help @ confidence=0.2", "--say", "pardon", "--when", "confidence < 0.5")
    assert "tests the signal 'confidence'" in out
    assert "no log holds 'pardon'" in err
    assert [decide(" / help", {"confidence": one}).reason == "fixed" for one in (0.2, 0.8)] == [True, False]
    heard = {"speaker": "user", "acts": ["help"], "signals": {"confidence": 0.4}}
    Service().start([heard]).submit()
    assert "Warning" not in cli("fix", "user: a(b) @ confidence=0.2", "--say", "x", "--when", "confidence(b) < 0.5")


def test_an_amendment_keeps_what_was_learned_and_lasts(cli):
    database = found()
    run_session(database, QUICK)
    cli("promote", 2)
    cli("hold")
    ingestion.ingest(database, [call("d")])
    run_session(database, QUICK)
    cli("trial", 3)
    with Server(cli) as server:
        made = rebuild(cli, TASK + HANDOFF + '[fallback]\nacts = ["pardon"]\n')
        eventually(lambda: server.next(turns("ask / help"))["reason"] == "fixed")
    assert (made["active"], made["head"], made["pinned"], made["stopped"]) == (4, 5, True, 3)
    exported = [cli("export", "--version", number) for number in (2, 3, 4, 5)]
    assert exported[0] == exported[2] != exported[1] == exported[3]
    assert is_fixed(run_session(database, QUICK).version)
    cli("hold", "--off")
    sql(database.path, "UPDATE pointers SET losses = 3")
    assert is_fixed(run_session(database, QUICK).version)
    assert cli.json("dialogues")["counts"]["merged"] == 4
    cli("rollback", 2)
    assert not is_fixed()
    cli("rollback", 4)
    cli("prune", "--keep", 1)
    assert cli("export") == exported[0]
    cli("forget", "a", *QUICKLY)
    assert is_fixed()
    assert is_fixed(run_session(database, QUICK).version)
    assert faults(database) == []


def test_an_outline_is_amended_too(cli):
    found(dialogues=[call(f"n{i}", i % 3 > 0, success=i % 3 > 0) for i in range(12)], task="max_turns = 20\n")
    for task in ("max_turns = 20\n" + HANDOFF, "max_turns = 20\n" + HANDOFF + '[fallback]\nacts = ["pardon"]'):
        version = rebuild(cli, task)["version"]
        assert cli.json("report")["amends"] == 1
        assert is_fixed(version)
    cli("fix", "user: other", "--say", "dance")
    cli("forget", "n1", *QUICKLY)
    assert is_fixed()


def test_a_database_of_the_first_release_is_amended(cli):
    with closing(sqlite3.connect("apfsba.db")) as connection:
        connection.executescript((Path(__file__).parents[1] / "schemas/0001.sql").read_text())
    before = cli("export")
    cli("fix", *HELP, "--say", "Sorry, handoff")
    cli("test", *HELP, "--say", "Sorry, handoff", "--keep")
    assert cli("export") == before
    assert is_fixed(run_session(Database("apfsba.db"), QUICK).version)
    assert faults(Database("apfsba.db")) == []


def test_the_report_keeps_the_record_and_the_promise_of_the_amended_version(cli):
    database = found()
    cli("promote", run_session(database, QUICK).version)
    ingestion.ingest(database, [replace(call(f"l{i}", False), version=2) for i in range(40)])
    for _ in range(2):
        cli("fix", *HELP, "--say", "handoff")
    ingestion.ingest(database, [replace(call(f"m{i}", False), version=4) for i in range(40)])
    cli("prune", "--keep", 1)
    for words in ((), ("--version", 4)):
        report = cli("report", *words)
        assert "Version 4 is an amendment of version 2, and is not measured yet" in report
        assert "simulated for version 2" in report
    assert {row["version"] for row in cli.json("report")["real"]["rows"]} == {None, 2, 4}


@pytest.mark.parametrize("paper", [(), ("--paper",)])
@pytest.mark.parametrize("acts", ['"*"', '"request(place)", "tell", "give_up"'])
def test_a_guard_on_every_act_hands_over(cli, acts, paper):
    asked = "request(place) / inform(place)"
    logs = [f"{asked} / tell / thanks", f"{asked} / tell / thanks / give_up", f"{asked} / / hello / tell", asked]
    write("calls.jsonl", [Dialogue(turns(text), f"d{i}", "train") for i, text in enumerate(logs * 3 + logs[:1])])
    guard = f'[[guard]]\nacts = [{acts}]\nwhen = ["confidence >= 0.5"]\n[fallback]\nacts = ["handoff"]\n'
    Path("task.toml").write_text(TASK + guard)
    cli("init", "calls.jsonl", "--task", "task.toml", *QUICKLY, *paper)
    service = Service()
    for policy in WITHOUT_LABELS:
        for text in (asked, f"{asked} / tell / thanks", f"{asked} / / hello"):
            for seed in range(4):
                reply = decide(text, {"confidence": 0.2}, service=service, policy=policy, seed=seed)
                assert reply.acts == ("handoff",), (policy, text, reply)
        assert decide(asked, {"confidence": 0.9}, service=service, policy=policy).acts != ("handoff",)
