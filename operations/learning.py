"""Learning sessions on request."""

from dataclasses import dataclass, field

from apfsba.daemon.options import SessionOptions
from apfsba.daemon.session import Outcome, run_session
from apfsba.progress import Progress, silent
from apfsba.records import FLAT
from apfsba.storage.database import Database


@dataclass(frozen=True)
class SummarisedOutcome:
    outcome: Outcome = field(metadata=FLAT)
    summary: str


@dataclass(frozen=True)
class Learned:
    version: int  # The last session's.
    simulated: int
    merged: int
    sessions: list[SummarisedOutcome]


def learn(database: Database, sessions: int, options: SessionOptions, progress: Progress = silent) -> Learned:
    outcomes = [run_session(database, options, progress) for _ in range(sessions)]
    return Learned(
        version=outcomes[-1].version,
        simulated=sum(outcome.simulated for outcome in outcomes),
        merged=sum(outcome.merged for outcome in outcomes),
        sessions=[SummarisedOutcome(outcome, str(outcome)) for outcome in outcomes],
    )
