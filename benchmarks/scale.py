"""Large corpora."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import synthetic
from benchmarks.measure import APFSBA, RUNS, Row, fresh, repeated, run, typical


def rows(folder: Path) -> Iterator[Row]:
    databases = []
    for calls in (1_840, 18_400, 184_000):
        logs, inits, learns = synthetic(folder, calls, "--rich"), [], []
        for _ in range(RUNS):
            databases.append(database := fresh(folder))
            inits.append(
                run(APFSBA, "init", logs, "--task", "bus-rich", "--split", "train=100", "--json", "--db", database)
            )
            learns.append(run(APFSBA, "learn", "--db", database))
        init, learn = typical(inits), typical(learns)
        made = json.loads(init.output)
        size = f"{calls:,} calls, {made['turns']:,} turns, {made['states']:,} states"
        yield Row(f"`init` of {size}", "bus-rich", f"{init.seconds:.1f} s", init.mebibytes)
        yield Row("`learn` after it", "bus-rich", f"{learn.seconds:.1f} s", learn.mebibytes)
    ingest = repeated(lambda: run(APFSBA, "ingest", logs, "--db", shutil.copy(databases[0], fresh(folder))))
    yield Row(
        f"`ingest` of {calls:,} calls",
        "bus-rich",
        f"{round(made['turns'] / ingest.seconds, -3):,.0f} turns/s",
        ingest.mebibytes,
    )
