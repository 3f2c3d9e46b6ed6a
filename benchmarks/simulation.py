"""Dialogues a second in evaluation and learning, beside the plain implementation."""

import json
import os
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.corpora import SHARED, corpora, synthetic
from benchmarks.measure import APFSBA, RUNS, Row, fresh, run, typical

SIZES = {"evaluate": 2_000_000, "learn": 1_000_000}
TARGETS = {"evaluate": 150, "learn": 50}  # Times the plain implementation, under the default settings.
SERVED_SIZES = (5_000, 50_000)  # A session evaluates with the first.
PLAIN = SHARED / "tools/plain.py"


def rows(folder: Path) -> Iterator[Row]:
    for task, files in corpora(folder).items():
        halves = _halves(files, folder)
        databases = {"`--paper`": fresh(folder), "default": fresh(folder)}
        run(APFSBA, "init", *halves, "--task", task, "--paper", "--db", databases["`--paper`"])
        run(APFSBA, "init", *files, "--task", task, "--db", databases["default"])
        plain, usages = [], defaultdict(list)
        for _ in range(RUNS):
            if PLAIN.exists() and (toml := SHARED / f"tasks/{task}.toml").exists():
                sizes = "--learn", 50_000, "--dialogues", 50_000
                plain.append(json.loads(run(sys.executable, PLAIN, toml, *halves, *sizes).output))
            for work in SIZES:
                for settings, database in databases.items():
                    copy = shutil.copy(database, fresh(folder))
                    usages[work, settings].append(run(sys.executable, "-m", __spec__.name, work, copy, SIZES[work]))
        for work, key in (("evaluate", "evaluated_per_s"), ("learn", "learned_per_s")):
            base = plain and median(one[key] for one in plain)
            if base:
                yield Row(f"{work}, plain Python", task, f"{base:,.0f}/s")
            for settings in databases:
                whole, inner = (
                    typical(usages[work, settings]),
                    median(float(one.output) for one in usages[work, settings]),
                )
                speed, with_start = SIZES[work] / inner, SIZES[work] / whole.cpu
                ratios = f", {speed / base:.0f}× ({with_start / base:.0f}× with start-up)" if base else ""
                target = f"; target {TARGETS[work]}×" if base and settings == "default" else ""
                measured = f"{round(speed, -4):,.0f}/s{ratios}{target}"
                yield Row(f"{work} {SIZES[work]:,}, {settings}", task, measured, whole.mebibytes)
        yield from _served(task, databases["default"], median(one["evaluated_per_s"] for one in plain) if plain else 0)
    run(APFSBA, "init", synthetic(folder, 1_840, "--rich"), "--task", "bus-rich", "--db", database := fresh(folder))
    yield from _served("bus-rich", database, 0)


def _served(task: str, database: Path, base: float) -> Iterator[Row]:
    """The policy that a version serves by default. The plain implementation has only `mp` to compare it with."""
    for size in SERVED_SIZES if base else SERVED_SIZES[:1]:
        usages = [run(sys.executable, "-m", __spec__.name, "tree", database, size) for _ in range(RUNS)]
        seconds = median(float(one.output) for one in usages)
        ratio = f", {size / seconds / base:.1f}× the plain `mp`" if base else ""
        measured = f"{seconds:.2f} CPU s, {round(size / seconds, -2):,.0f}/s{ratio}"
        yield Row(f"evaluate {size:,}, default, `tree`", task, measured, typical(usages).mebibytes)


def _halves(files: list[Path], folder: Path) -> list[Path]:
    records = [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    halves = [folder / "manager.jsonl", folder / "user.jsonl"]
    for start, half in enumerate(halves):
        half.write_text("".join(json.dumps(record | {"role": half.stem}) + "\n" for record in records[start::2]))
    return halves


def _work(work: str, path: str, size: str) -> float:
    """CPU seconds from opening the database to the result: MP's or `tree`'s evaluation, or a whole session."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from apfsba.daemon.options import SessionOptions
    from apfsba.daemon.session import run_session
    from apfsba.operations.measurement import evaluate_version
    from apfsba.storage.database import Database

    start = time.process_time()
    if work == "learn":
        run_session(Database(path), SessionOptions(int(size)))
    else:
        evaluate_version(Database(path), None, ["tree" if work == "tree" else "mp"], "train", int(size), 0)
    return time.process_time() - start


if __name__ == "__main__":
    print(_work(*sys.argv[1:]))
