"""Everyday commands, as whole processes."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import corpora
from benchmarks.measure import APFSBA, RUNS, Row, Usage, fresh, repeated, run, timed, typical


def rows(folder: Path) -> Iterator[Row]:
    yield timed("`--help`", "", "--help", runs=9)
    for task, files in corpora(folder).items():
        usages = []
        for _ in range(RUNS):
            database = fresh(folder)
            init, learn = (
                run(APFSBA, "init", *files, "--task", task, "--db", database),
                run(APFSBA, "learn", "--db", database),
            )
            usages.append(Usage(init.seconds + learn.seconds, 0, max(init.mebibytes, learn.mebibytes), ""))
        both = typical(usages)
        yield Row("`init`, then `learn` from 50,000", task, f"{both.seconds:.2f} s", both.mebibytes)
        yield timed("`reproduce`, full grid", task, "reproduce", *files, "--task", task)
    for command in (["status"], ["versions"], ["report"], ["evaluate"], ["explain"], ["simulate"], ["diff", 1, 2]):
        yield timed(f"`{command[0]}`", task, *command, "--db", database, runs=5)
    yield timed("`score`", task, "score", files[-1], "--db", database)

    def sweep(jobs: int) -> Usage:
        copy = shutil.copy(database, fresh(folder))
        return run(APFSBA, "sweep", "--version", 1, "--version", 2, "--jobs", jobs, "--db", copy)

    one, two = repeated(lambda: sweep(1)), repeated(lambda: sweep(2))
    measured = f"{one.seconds:.1f} s, {two.seconds:.1f} s: {one.seconds / two.seconds:.2f}×"
    yield Row("`sweep` of two versions, `--jobs` 1 and 2", task, measured, one.mebibytes)
