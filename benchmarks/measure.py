"""Timing whole processes, and the rows of the table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import NamedTuple

APFSBA = Path(sys.executable).with_name("apfsba")
RUNS = int(os.environ.get("APFSBA_RUNS", "3"))


class Usage(NamedTuple):
    seconds: float
    cpu: float
    mebibytes: float  # The peak of the largest process.
    output: str


class Row(NamedTuple):
    what: str
    corpus: str
    measured: str
    mebibytes: float | None = None


def run(*command: object) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=output) as process:
            _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"{command} failed")
        output.seek(0)
        peak = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Usage(seconds, used.ru_utime + used.ru_stime, peak, output.read())


def typical(usages: Iterable[Usage]) -> Usage:
    """The median times, and the highest peak."""
    seconds, cpu, peaks, outputs = zip(*usages, strict=True)
    return Usage(median(seconds), median(cpu), max(peaks), outputs[0])


def repeated(once: Callable[[], Usage], runs: int = RUNS) -> Usage:
    return typical(once() for _ in range(runs))


def timed(what: str, corpus: str, *arguments: object, runs: int = RUNS) -> Row:
    """A row for an `apfsba` command that can be run again and again."""
    usage = repeated(lambda: run(APFSBA, *arguments), runs)
    return Row(what, corpus, f"{usage.seconds:.2f} s", usage.mebibytes)


def fresh(folder: Path) -> Path:
    """A path for a new database."""
    return Path(tempfile.mkdtemp(dir=folder)) / "apfsba.db"


def cpu_seconds(pid: int) -> float:
    """NaN where there is no /proc."""
    stat = Path(f"/proc/{pid}/stat")
    if not stat.exists():
        return float("nan")
    return sum(map(int, stat.read_text().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")
