"""Many versions, and a daemon with nothing to do."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import median

from apfsba.storage import counts, models, pointers, results, versions
from apfsba.storage.database import Database
from benchmarks.corpora import corpora
from benchmarks.measure import APFSBA, Row, cpu_seconds, fresh, repeated, run

VERSIONS, CHANGES, IDLE_SECONDS = 10_000, 200, 60


def rows(folder: Path) -> Iterator[Row]:
    task, files = next(iter(corpora(folder).items()))
    run(APFSBA, "init", *files, "--task", task, "--paper", "--db", few := fresh(folder))
    run(APFSBA, "learn", "--db", few)
    _add_versions(few, 10)
    _add_versions(many := Path(shutil.copy(few, fresh(folder))), VERSIONS)
    pairs = ((few, 10), (many, VERSIONS))
    slowest = [max(_load_ms(path, number) for number in range(last, 1, -1 - last // 250)) for path, last in pairs]
    yield Row(f"the slowest version to load, of 10 and {VERSIONS:,}", task, f"{slowest[0]:.0f} ms, {slowest[1]:.0f} ms")
    for name in ("report", "rollback", "versions"):
        commands = [(APFSBA, name, *[last - 1] * (name == "rollback"), "--db", path) for path, last in pairs]
        small, large = (repeated(lambda command=command: run(*command), 5) for command in commands)
        yield Row(
            f"`{name}` at 10 and {VERSIONS:,} versions",
            task,
            f"{small.seconds:.2f} s, {large.seconds:.2f} s",
        )
    size = f"{VERSIONS:,} versions, {many.stat().st_size / 1e6:.0f} MB; one run"
    for command in ("verify", "backup", "prune --yes"):
        seconds = run(APFSBA, *command.split(), "--db", many).seconds
        yield Row(f"`{command}` of {size}", task, f"{seconds:.1f} s" + " (target 10)" * (command == "verify"))
    if Path("/proc").exists():
        yield _idle(few, task)


def _add_versions(path: Path, last: int) -> None:
    """Repeat the newest version with its results. Each copy stores some of its rows as changes, as a session would."""
    with Database(path).write() as connection:
        version = versions.get(connection, pointers.read(connection).head)
        rows, found = counts.read(connection, version.id), results.of(connection, version.id, "version")
        columns = {key: value for key, value in vars(version).items() if key not in ("id", "root")}
        columns["settings"] = asdict(version.settings)
        while version.id < last:
            backlog = counts.backlog_after(version.backlog, CHANGES, len(rows))
            version = versions.add(connection, 1, **columns | {"parent": version.id, "backlog": backlog})
            counts.write(connection, version.id, rows[:CHANGES] if backlog else rows)
            results.store(connection, version.id, "version", found)
            pointers.change(connection, "session", head=version.id, active=version.id)


def _load_ms(path: Path, number: int) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        models.open_version(Database(path), number)
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def _idle(path: Path, task: str) -> Row:
    with subprocess.Popen(
        [APFSBA, "daemon", "--every", "1s", "--db", path], stderr=subprocess.PIPE, text=True
    ) as daemon:

        def state() -> tuple[float, int, int]:
            resident = Path(f"/proc/{daemon.pid}/status").read_text().partition("VmRSS:")[2].split()[0]
            return (
                cpu_seconds(daemon.pid),
                int(resident),
                sum(file.stat().st_size for file in path.parent.glob("*.db*")),
            )

        next(line for line in daemon.stderr if "idle" in line)
        time.sleep(5)
        before = state()
        time.sleep(IDLE_SECONDS)
        cpu, memory, size = (after - earlier for after, earlier in zip(state(), before, strict=True))
        daemon.terminate()
    measured = f"{cpu / IDLE_SECONDS:.2%} of a core; memory {memory:+} KiB, files {size:+} bytes"
    return Row(f"idle daemon, woken each second for {IDLE_SECONDS} s", task, measured, before[1] / 1024)
