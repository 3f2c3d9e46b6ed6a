"""The daemon as a real process, and its schedule."""

import logging
import signal
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from databases import DEADLINE, QUICK, QUICKLY, call, column, dump, eventually, exports, faults, found, heard

from apfsba.daemon import ingestion, session, simulating
from apfsba.daemon.options import PATIENCE
from apfsba.daemon.runner import Daemon
from apfsba.daemon.schedule import parse_schedule
from apfsba.errors import InputError
from apfsba.operations import control
from apfsba.storage.database import Database

ENDLESS = ("--dialogues", 50_000_000)


def outcomes():
    return column("apfsba.db", "SELECT outcome FROM sessions")


@pytest.fixture
def log(caplog, monkeypatch):
    logger = logging.getLogger("apfsba")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    caplog.set_level(logging.INFO, "apfsba")
    return caplog


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_stops_it_cleanly_in_mid_session(cli, db, number):
    daemon = cli.start("daemon", "--every", "1h", *ENDLESS)
    eventually(outcomes)
    daemon.send_signal(number)
    _, err = daemon.communicate(timeout=DEADLINE)
    assert (daemon.returncode, "daemon stopped" in err, "Traceback" in err) == (0, True, False)
    status = cli.json("status")
    assert (status["running"], status["head"], status["sessions"][0]["outcome"]) == (False, 1, "interrupted")


def test_one_daemon_at_a_time_and_a_killed_one_restarts_unaided(cli, db):
    database = Database(db)
    before = exports(database)
    ingestion.ingest(database, [call("new")])
    daemon = cli.start("daemon", *ENDLESS)
    eventually(outcomes)
    assert cli.json("status")["running"]
    Path("alias.db").symlink_to(db)
    assert "already running" in cli.error("daemon", "--db", "alias.db")
    daemon.kill()
    daemon.wait()
    status = cli.json("status")
    assert (status["running"], status["waiting"], status["sessions"][0]["outcome"]) == (False, 1, "interrupted")
    assert (exports(database), faults(database)) == (before, [])

    daemon = cli.start("daemon", "--cron", "0 3 1 1 *", "--dialogues", 100, *QUICKLY)
    eventually(lambda: outcomes() == ["interrupted", "stored"])
    assert any("version 2: took 1 real dialogues" in line for line in daemon.stderr)
    daemon.terminate()
    daemon.wait(DEADLINE)
    assert heard(database, 2) == {"new": 1}


def test_it_idles_without_writing_and_wakes(cli):
    database = found()
    daemon = cli.start("daemon", "--every", "0.1s", "--dialogues", 0, *QUICKLY)

    def idles():
        return any("idle until" in line for line in daemon.stderr)

    assert idles()
    assert "idle" in cli("status")
    assert outcomes() == ["stored"] * PATIENCE
    ingestion.ingest(database, [call("new")])
    assert idles()
    assert heard(database, control.status(database).head)["new"] == 1
    sessions = len(outcomes())
    control.move(database, 1, rollback=False)
    assert idles()
    assert len(outcomes()) == sessions + PATIENCE


def test_an_idle_daemon_does_not_grow_the_file(log, monkeypatch):
    monkeypatch.setattr("apfsba.daemon.runner._GRACE_SECONDS", DEADLINE)
    database, options = found(), replace(QUICK, dialogues=0)
    for _ in range(PATIENCE):
        session.run_session(database, options)
    before = dump(database.path), database.path.read_bytes()
    for _ in range(3):
        assert Daemon(database, options, sessions=1).run(parse_schedule("0.1s"))
    assert log.text.count("idle until") == 3
    assert (dump(database.path), database.path.read_bytes()) == before


def test_a_failed_session_is_recorded_and_the_next_one_runs(cli, monkeypatch, log):
    database, learn = found(), simulating.learn_within_budget
    errors = [InputError("a mistake"), RuntimeError("a bug")]

    def unreliable(*args):
        if errors:
            raise errors.pop()
        return learn(*args)

    monkeypatch.setattr(simulating, "learn_within_budget", unreliable)
    Daemon(database, QUICK, sessions=3).run(parse_schedule("0.1s"))
    assert outcomes() == ["failed", "failed", "stored"]
    assert all(cause in text for cause in ("a bug", "a mistake") for text in (log.text, cli("status")))


@pytest.mark.parametrize(("text", "seconds"), [("30s", 30), ("5M", 300), ("1h30m", 5400), (" 1.5 d ", 129_600)])
def test_intervals(text, seconds):
    assert parse_schedule(text).interval == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("*/20 * * * *", ["01 12:20", "01 12:40", "01 13:00"]),
        ("0 3 * * *", ["02 03:00", "03 03:00", "04 03:00"]),
        ("0 3 * * 0", ["07 03:00", "14 03:00", "21 03:00"]),
        ("0 3 * * 7", ["07 03:00", "14 03:00", "21 03:00"]),
        ("0 3 * jan FRI-sun", ["05 03:00", "06 03:00", "07 03:00"]),
        ("0 3 * * 1,3", ["03 03:00", "08 03:00", "10 03:00"]),
        ("0 3 * * */3", ["03 03:00", "06 03:00", "07 03:00"]),
        ("0 3 4 * tue", ["02 03:00", "04 03:00", "09 03:00"]),
    ],
)
def test_cron_expressions_mean_what_they_do_to_cron(text, times):
    trigger, now = parse_schedule(text), datetime(2024, 1, 1, 12, 1).astimezone()  # A Monday.
    for expected in times:
        now = trigger.get_next_fire_time(None, now + timedelta(seconds=1))
        assert f"{now:%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5", "neither an interval"),
        ("* * * *", "neither an interval"),
        ("0s", "between 0.1s and a year"),
        ("61 * * * *", "is wrong"),
        ("0 3 * * monday", "days of the week"),
        ("0 3 * * */0", "days of the week"),
        ("0 3 * * 5-2", "runs forwards"),
        ("0 3 30 2 *", "never comes"),
    ],
)
def test_a_wrong_schedule_is_refused(cli, db, text, cause):
    assert cause in cli.error("daemon", "--every", text)
