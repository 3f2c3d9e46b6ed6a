"""The record of learning sessions, including those that stored nothing."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, insert, select, update

from apfsba.storage.paths import without_folders
from apfsba.storage.schema import now, sessions

_DEAD = "interrupted"
_WHY = "its process ended before it did"


@dataclass(frozen=True)
class Session:
    """A row of `schema.sessions`."""

    id: int
    started: str
    finished: str | None
    outcome: str
    version: int | None
    message: str


def begin(connection: Connection) -> int:
    """Call this with the session lock held: any session that is still marked as running has then lost its process."""
    connection.execute(update(sessions).where(sessions.c.outcome == "running").values(outcome=_DEAD, message=_WHY))
    return int(connection.execute(insert(sessions).values(outcome="running").returning(sessions.c.id)).scalar_one())


def finish(connection: Connection, session: int, outcome: str, message: str, version: int | None = None) -> None:
    if outcome == "failed":
        message = without_folders(message)
    running = update(sessions).where(sessions.c.id == session, sessions.c.outcome == "running")
    connection.execute(running.values(finished=now(), outcome=outcome, message=message, version=version))


def latest(connection: Connection, count: int, alive: bool = True) -> list[Session]:
    """Oldest first. Unless a learner is `alive`, one that is marked as running is shown as `begin` will mark it."""
    rows = connection.execute(select(sessions).order_by(sessions.c.id.desc()).limit(count)).all()
    found = [Session(*row) for row in reversed(rows)]
    return [one if alive or one.outcome != "running" else replace(one, outcome=_DEAD, message=_WHY) for one in found]
