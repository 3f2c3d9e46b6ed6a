"""examples/bot.py as a process: typed lines go in, and rows come out."""

import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from apfsba.api import Service
from apfsba.cli.main import main
from apfsba.corpus.readers import read
from apfsba.tasks.drafting.draft import draft_task

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(script, *args, typed=""):
    done = subprocess.run([sys.executable, EXAMPLES / script, *args], input=typed, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    (folder / "calls.jsonl").write_text(run("booking_logs.py"))
    options = "--task", EXAMPLES / "booking.toml", "--db", folder / "apfsba.db", "--eval-dialogues", 100
    assert main(list(map(str, ["init", folder / "calls.jsonl", *options]))) == 0
    return folder / "apfsba.db"


def call(*lines):
    return run("bot.py", "apfsba.db", "bookings.db", "caller", typed="\n".join(lines) + "\n").splitlines()


def rows(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def test_the_example_bot_books_what_callers_agree_to_and_reports_outcomes(learned, cli):
    shutil.copy(learned, "apfsba.db")
    said = call(
        "mnday", "no", "friday", "a pizza", "19:00", "4", "no, 6", "yes thanks", "yes", "at 20:00", "yes", "bye"
    )
    assert said[1:3] == ["Did you mean monday?", "Which day?"]
    assert said[4] == "Sorry, could you say that another way?"
    assert said[6:10] == [
        "On friday, at 19:00, for 4. Shall I book that?",
        "On friday, at 19:00, for 6. Shall I book that?",
        "Your table is booked, with the reference 1.",
        "You are all set.",
    ]
    assert said[10].startswith("Your booking stands as it is.")
    said = call("friday at 19:00 for 3", "yes", "19:00", "yes", "20:00", "yes", "bye")
    assert "".join(said).count("no room") == 1
    assert "no room" in call("friday at 19:00 for 5", "yes")[2]
    booked = rows("bookings.db", "SELECT day, time, people, call FROM bookings")
    assert [row[:3] for row in booked] == [("friday", "19:00", 6), ("friday", "20:00", 3)]
    assert cli.json("status")["waiting"] == 3
    outcomes = rows("apfsba.db", "SELECT success FROM dialogues WHERE served_by = 1 ORDER BY id")
    assert outcomes == [(1,), (1,), (0,)]
    cli("outcome", booked[0][3], "failure")


def test_under_a_draft_a_stray_yes_books_nothing_with_an_empty_slot(learned, cli):
    logs = learned.with_name("calls.jsonl")
    Path("draft.toml").write_text(draft_task(read([logs]), "tables"))
    cli("init", logs, "--task", "draft.toml", "--eval-dialogues", 100)
    service, random = Service(), Random(0)
    heard = "affirm", "affirm", "negate", "unknown", "inform(day=friday)", "inform(time=19:00)", "inform(people=2)"
    booked = []
    for seed in range(150):
        conversation = service.start(seed=seed)
        conversation.say(["welcome", "request(day)"])
        for _ in range(12):
            if (reply := conversation.reply([random.choice(heard)])).end:
                break
            booked += [set(reply.slots)] if "book" in reply.acts else []
    assert len(booked) > 20
    assert all(slots == {"day", "time", "people"} for slots in booked)


def test_outcomes_from_the_example_bot_do_not_teach_it_to_put_off_booking(learned, cli, monkeypatch, capsys):
    """The bot lists nearly every act as allowed, and some guests never come, whatever was said."""
    shutil.copy(learned, "apfsba.db")
    converse = runpy.run_path(str(EXAMPLES / "bot.py"))["converse"]
    random = Random(0)

    def answer():
        heard = capsys.readouterr().out
        if "booked" in heard or random.random() < 0.04:
            return "bye"
        if "Shall" in heard or "mean" in heard:
            return random.choice(["yes", "yes", "yes", "no"])
        return random.choice(["friday", "fridy", "19:00", "17:00", "2", "9", "monday 20:00 4"])

    def books(conversation):
        with closing(sqlite3.connect(":memory:")) as backend:
            backend.execute("CREATE TABLE bookings (id INTEGER PRIMARY KEY, call, day, time, people)")
            return converse(conversation, backend)

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(readline=answer))
    service = Service()
    for number in range(400):
        conversation = service.start(key=str(number), seed=number)
        conversation.submit(success=books(conversation) and random.random() < 0.7)
    cli("learn")
    service = Service()
    assert service.start(version=2).policy == "value"
    before, after = (sum(books(service.start(version=version)) for _ in range(100)) for version in (1, 2))
    assert after > before - 15
