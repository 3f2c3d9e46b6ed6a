"""What it costs to keep learning: a session of 50 new dialogues, a year of them, and PyDial's largest domain."""

import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from statistics import mean, median

from apfsba.daemon.pacing import News, is_due
from apfsba.storage.database import Database
from benchmarks.corpora import corpora
from benchmarks.measure import APFSBA, Row, fresh, run

SESSIONS, NEW = 10, 50
TICK = timedelta(minutes=5)
HELD_OUT = 0.3


def rows(folder: Path) -> Iterator[Row]:
    *_, (task, files) = corpora(folder).items()
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines(keepends=True)]
    logs, database = folder / "logs.jsonl", fresh(folder)
    logs.write_text("".join(lines[: -SESSIONS * NEW]))
    run(APFSBA, "init", logs, "--task", task, "--db", database)
    run(APFSBA, "learn", "--db", database)
    grown, usages = [], []
    for first in range(len(lines) - SESSIONS * NEW, len(lines), NEW):
        before = Database(database).size()
        logs.write_text("".join(lines[first : first + NEW]))
        run(APFSBA, "ingest", logs, "--db", database)
        usages.append(run(APFSBA, "learn", "--db", database))
        grown.append(Database(database).size() - before)
    what = f"a default session of {NEW} new dialogues"
    measured = f"mean {mean(grown) / 1e3:.0f} kB, most {max(grown) / 1e3:.0f} kB (target 150 kB)"
    yield Row(f"growth for {what}, over {SESSIONS}", task, measured)
    seconds = median(one.cpu for one in usages)
    yield Row(what, task, f"{seconds:.2f} CPU s (target 1.2)", max(one.mebibytes for one in usages))
    made = _versions_in_a_year()
    measured = f"{made} versions; {made * mean(grown) / 1e6:.0f} MB at the mean growth above (target 100 MB)"
    yield Row(f"a year at `--every 5m` with {NEW} dialogues a day, projected", task, measured)
    yield _pydial(folder)


def _versions_in_a_year() -> int:
    """The daemon's own rule, with a simulated clock and dialogues that arrive at random."""
    random, start = Random(0), datetime(2001, 1, 1, tzinfo=UTC)
    arrivals = [0] * (timedelta(days=365) // TICK)
    for _ in range(365 * NEW):
        arrivals[random.randrange(len(arrivals))] += 1
    made: list[datetime] = []
    training = held_out = 0
    for tick, amount in enumerate(arrivals):
        kept = sum(random.random() < HELD_OUT for _ in range(amount))
        training += amount - kept
        held_out += kept
        if is_due(News(training, held_out, 0), made, start + tick * TICK):
            made.insert(0, start + tick * TICK)
            training = held_out = 0
    return len(made)


def _pydial(folder: Path) -> Row:
    what = "`init` and two sessions on 2,000 dialogues, under a draft"
    if "PYDIAL" not in os.environ:
        return Row(what, "3 SFR", "not measured without PyDial")
    kept, database = folder / "pydial", fresh(folder)
    run(sys.executable, "-m", "benchmarks.pydial", "bare", 3, "SFR", "--dialogues", 1, "--sessions", 1, "--keep", kept)
    init = run(APFSBA, "init", kept / "logs.jsonl", "--task", kept / "task.toml", "--db", database)
    learn = run(APFSBA, "learn", "--sessions", 2, "--db", database)
    return Row(what, "3 SFR", f"{init.cpu + learn.cpu:.1f} CPU s (target 10)", max(init.mebibytes, learn.mebibytes))
