"""Learning sessions on request."""

from dataclasses import asdict
from typing import Any

from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import run_session
from apfsba.progress import Progress, silent
from apfsba.storage.database import Database


def learn(database: Database, sessions: int, options: SessionOptions, progress: Progress = silent) -> dict[str, Any]:
    outcomes = [run_session(database, options, progress) for _ in range(sessions)]
    return {
        "version": outcomes[-1].version,
        "simulated": sum(outcome.simulated for outcome in outcomes),
        "merged": sum(outcome.merged for outcome in outcomes),
        "sessions": [asdict(outcome) | {"summary": str(outcome)} for outcome in outcomes],
    }
