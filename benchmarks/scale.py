"""Large corpora, wide tasks, and how cost grows with each measure of size."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import wide
from benchmarks.corpora import synthetic
from benchmarks.measure import APFSBA, RUNS, Row, Usage, fresh, repeated, run, typical

_SMALL = wide.Shape(dialogues=300, questions=5, slots=12, signals=2)
_MEASURES = {"dialogues": "dialogues", "questions": "turns", "slots": "acts", "signals": "signals"}


def rows(folder: Path) -> Iterator[Row]:
    yield from _wide(folder)
    yield from _growth(folder)
    yield from _large(folder)


def _init_and_learn(folder: Path, shape: wide.Shape) -> tuple[Usage, Usage]:
    logs, task = wide.write(folder, shape)
    database = fresh(folder)
    return run(APFSBA, "init", logs, "--task", task, "--db", database), run(APFSBA, "learn", "--db", database)


def _wide(folder: Path) -> Iterator[Row]:
    for slots, target in ((120, "10 s and 1 GiB"), (1_023, "2 GiB")):
        shape = wide.Shape(slots=slots)
        corpus = f"synthetic, {slots + 1:,} attributes"
        init, learn = _init_and_learn(folder, shape)
        measured = f"{init.seconds:.1f} s, {learn.seconds:.1f} s (target: {target})"
        yield Row("`init`, then `learn`", corpus, measured, max(init.mebibytes, learn.mebibytes))
        logs, task = wide.write(folder, shape)
        start = time.perf_counter()
        command = [APFSBA, "init", logs, "--task", task, "--policy", "plan", "--db", fresh(folder)]
        done = subprocess.run(command, capture_output=True, text=True)
        if "too varied" not in done.stderr:
            done.check_returncode()
        measured = f"{'refused' if done.returncode else 'done'} in {time.perf_counter() - start:.1f} s"
        yield Row("`init --policy plan`", corpus, f"{measured} (target: the same, or a quick refusal)")


def _growth(folder: Path) -> Iterator[Row]:
    small = _init_and_learn(folder, _SMALL)
    for field, measure in _MEASURES.items():
        large = _init_and_learn(folder, _SMALL._replace(**{field: 10 * getattr(_SMALL, field)}))
        init, learn = (after.cpu / before.cpu for before, after in zip(small, large, strict=True))
        measured = f"{init:.1f}×, {learn:.1f}× the CPU time (target: about 10× at most)"
        yield Row(
            f"`init`, `learn`: ten times the {measure}", "synthetic", measured, max(one.mebibytes for one in large)
        )


def _large(folder: Path) -> Iterator[Row]:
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
        size = f"{calls:,} dialogues, {made['turns']:,} turns, {made['states']:,} states"
        yield Row(f"`init` of {size}", "bus-rich", f"{init.seconds:.1f} s", init.mebibytes)
        target = " (target: 4 s)" if calls == 1_840 else ""
        yield Row("`learn` after it", "bus-rich", f"{learn.seconds:.1f} s{target}", learn.mebibytes)
    ingest = repeated(lambda: run(APFSBA, "ingest", logs, "--db", shutil.copy(databases[0], fresh(folder))))
    yield Row(
        f"`ingest` of {calls:,} dialogues",
        "bus-rich",
        f"{round(made['turns'] / ingest.seconds, -3):,.0f} turns/s",
        ingest.mebibytes,
    )
