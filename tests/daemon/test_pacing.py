"""When the daemon makes a version, and how much a session simulates and measures."""

from datetime import UTC, datetime, timedelta

import pytest
from databases import QUICK, call, column, faults, found, sql, write

from apfsba.daemon import ingestion, pacing
from apfsba.daemon.options import SIMULATED
from apfsba.daemon.pacing import BATCH, News, is_due
from apfsba.daemon.session import run_session
from apfsba.storage import fits

NOW = datetime(2030, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    ("news", "versions", "hours_apart", "due"),
    [
        (News(1, 0, 0), 29, 1, True),
        (News(0, 0, 1), 29, 1, True),
        (News(0, BATCH - 1, 0), 1, 100, False),
        (News(1, 0, 0), 30, 1, False),
        (News(1, 0, 0), 30, 23.9, False),
        (News(1, 0, 0), 30, 24, True),
        (News(BATCH - 10, 10, 0), 30, 1, True),
        (News(0, 0, BATCH), 30, 1, True),
    ],
)
def test_a_trickle_is_taken_in_batches_or_daily(news, versions, hours_apart, due):
    latest = [NOW - timedelta(hours=hours_apart * i) for i in range(1, versions + 1)]
    assert is_due(news, latest, NOW) == due


def test_one_dialogue_makes_one_version_and_a_held_out_one_makes_none():
    database = found()
    sql(database.path, "UPDATE pointers SET stale = 5")

    def has_work():
        with database.read() as connection:
            return pacing.has_work(connection)

    ingestion.ingest(database, [call("held", role="test")])
    assert not has_work()
    ingestion.ingest(database, [call("new")])
    assert has_work()
    assert run_session(database, QUICK).taken == 2
    assert not has_work()


def test_a_little_news_is_not_simulated_again_and_stores_only_what_changed(cli):
    cli("init", write("first.jsonl", [call(f"a{i}", success=i > 0) for i in range(10)]), "--eval-dialogues", 100)

    def session(*names):
        if names:
            cli("ingest", write("new.jsonl", map(call, names)))
        learned = cli.json("learn", "--eval-dialogues", 100)
        results = cli.json("report", "--version", learned["version"])["results"]
        return learned["simulated"], len({one["policy"] for one in results})

    assert session("b") == (SIMULATED, 6)
    assert session("c") == (0, 1)
    assert session("d", "e") == (2_000, 6)
    assert session() == (SIMULATED, 6)


def test_a_long_fit_is_compressed_and_is_still_checked(cli, monkeypatch):
    monkeypatch.setattr(fits, "_PLAIN_FIT", 10)
    database = found()
    assert column(database.path, "SELECT typeof(content) FROM fits") == ["blob"]
    run_session(database, QUICK)
    assert faults(database) == []
    sql(database.path, "UPDATE fits SET content = substr(content, 2)")
    assert "does not match its checksum" in cli.error("explain")
    assert faults(database) == [f"version {number} does not match its checksum" for number in (1, 2)]
