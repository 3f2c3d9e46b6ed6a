"""The record of learning sessions, including those that stored nothing."""

from typing import Any

from sqlalchemy import Connection, insert, select, update

from apfsba.storage.schema import now, sessions


def begin(connection: Connection) -> int:
    """Call this with the session lock held: any session that is still marked as running has then lost its process."""
    dead = update(sessions).where(sessions.c.outcome == "running")
    connection.execute(dead.values(outcome="interrupted", message="its process ended before it did"))
    return int(connection.execute(insert(sessions).values(outcome="running").returning(sessions.c.id)).scalar_one())


def finish(connection: Connection, session: int, outcome: str, message: str, version: int | None = None) -> None:
    running = update(sessions).where(sessions.c.id == session, sessions.c.outcome == "running")
    connection.execute(running.values(finished=now(), outcome=outcome, message=message, version=version))


def latest(connection: Connection, count: int) -> list[dict[str, Any]]:
    """Oldest first."""
    return [row._asdict() for row in connection.execute(select(sessions).order_by(sessions.c.id.desc()).limit(count))][
        ::-1
    ]
