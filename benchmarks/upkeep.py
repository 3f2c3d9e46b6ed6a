"""Time the upkeep commands on a database of 10,000 versions: `python -m benchmarks.upkeep`.

One version is learned from the synthetic calls. The rest repeat it, each storing 200 of its rows as changes.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from apfsba.corpus.example import generate
from apfsba.corpus.settings import Settings
from apfsba.corpus.task_file import load_task
from apfsba.daemon import founding
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import run_session
from apfsba.storage import counts, pointers, versions
from apfsba.storage.database import Database

VERSIONS, CHANGES = 10_000, 200
COMMANDS = ("status", "versions", "dialogues", "rollback 9000", "backup", "prune", "prune --yes", "verify")


def build(path: Path) -> int:
    """Returns the rows of counts in one version."""
    options = SessionOptions(dialogues=10_000, policies=("mp",))
    founding.init(path, generate(), load_task("bus"), Settings(), options)
    database = Database(path)
    run_session(database, options)
    with database.write() as connection:
        version, rows = versions.get(connection, 2), counts.read(connection, 2)
        columns = {key: value for key, value in asdict(version).items() if key not in ("id", "root", "seal")}
        while version.id < VERSIONS:
            backlog = version.backlog + CHANGES if version.backlog < len(rows) else 0
            version = versions.add(connection, 1, **columns | {"parent": version.id, "backlog": backlog})
            counts.write(connection, version.id, rows[:CHANGES] if backlog else rows)
        pointers.change(connection, "benchmark", head=version.id, active=version.id)
    return len(rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = build(path := Path(folder) / "apfsba.db")
        print(f"{VERSIONS:,} versions of {rows:,} rows; {path.stat().st_size / 1e6:.1f} MB")
        for command in (*COMMANDS, "forget synthetic-0-2"):
            start, arguments = time.perf_counter(), [*command.split(), "--db", str(path)]
            subprocess.run([Path(sys.executable).with_name("apfsba"), *arguments], check=True, capture_output=True)
            print(f"{command:22}{time.perf_counter() - start:6.2f} s{path.stat().st_size / 1e6:8.1f} MB")


if __name__ == "__main__":
    main()
