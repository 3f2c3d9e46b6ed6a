"""What a user does to a database between sessions."""

from collections.abc import Iterable
from typing import Any

from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.options import PATIENCE
from apfsba.storage import dialogues, pointers, sessions, versions
from apfsba.storage.database import Database


def ingest(database: Database, new: Iterable[Dialogue], source: str | None = None) -> dict[str, Any]:
    """Queue dialogues for the next session: all of them durably, or none."""
    from apfsba.storage.intake import Intake  # It brings NumPy, which the other commands here start faster without.

    with database.read() as connection:
        head = versions.get(connection, pointers.read(connection).head)
        task = versions.task(connection, head.task)
    intake = Intake(task, new)
    with database.write() as connection:
        receipt = intake.store(connection, head.settings, source)
    return {"queued": receipt.queued, "duplicates": receipt.duplicates, "import": receipt.import_id}


def move(database: Database, name: int | str, *, rollback: bool) -> dict[str, Any]:
    """Move both pointers to a version. After a rollback, active stays there until a promote."""
    with database.write() as connection:
        before, number = pointers.read(connection), versions.get(connection, name).id
        dialogues.move_to(connection, number, "rollback" if rollback else "promote", pinned=rollback)
        aside = dialogues.count_set_aside(connection)
    return {"head": number, "active": number, "pinned": rollback, "previous": before.active, "set_aside": aside}


def status(database: Database) -> dict[str, Any]:
    with database.read() as connection:
        at = pointers.read(connection)
        active = versions.get(connection, at.active)
        return {
            "running": database.is_locked("daemon"),
            "idle": at.stale >= PATIENCE,
            "head": at.head,
            "active": at.active,
            "pinned": at.pinned,
            "policy": active.policy,
            "task": versions.task_names(connection)[active.task],
            "waiting": dialogues.count_waiting(connection),
            "sessions": sessions.latest(connection, 5),
            "moves": pointers.log(connection, 6),
        }
