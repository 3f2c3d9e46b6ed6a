"""What a user does to a database between sessions."""

from collections.abc import Iterable, Sequence
from typing import Any

from apfsba.corpus.dialogue import Dialogue
from apfsba.daemon.options import PATIENCE
from apfsba.storage import census, dialogues, pointers, rows, sessions, values, versions
from apfsba.storage.database import Database


def ingest(database: Database, new: Iterable[Dialogue], source: str | None = None) -> dict[str, Any]:
    """Queue dialogues for the next session: all of them durably, or none.

    A file that is read again supplies the values that its stored dialogues lack, unless head has taken them.
    """
    from apfsba.storage.intake import Intake  # It brings NumPy, which the other commands here start faster without.

    with database.read() as connection:
        head = versions.get(connection, pointers.read(connection).head)
        task = versions.task(connection, head.task)
        lacking = {one.name: one for one in values.restorable(connection)} if source is not None else {}
    again: list[Dialogue] = []

    def noting(dialogue: Dialogue) -> Dialogue:
        if dialogue.id in lacking:
            again.append(dialogue)
        return dialogue

    intake = Intake(task, map(noting, new))
    restored = Intake(values.with_stored_values(task, (lacking[str(one.id)] for one in again)), again)
    with database.write() as connection:
        split_given = bool(head.making.get("split_given"))
        receipt = intake.store(connection, head.settings, source, pointers.read(connection).head, split_given)
        if again:
            restored.restore(connection)
            pointers.wake(connection)
    return {
        "queued": receipt.queued,
        "duplicates": receipt.duplicates,
        "import": receipt.import_id,
        "restored": len(restored.reduced),
        "kept_for_training": receipt.kept_for_training,
        "unlearned_acts": receipt.unlearned_acts,
    }


def move(database: Database, name: int | str, *, rollback: bool) -> dict[str, Any]:
    """Move both pointers to a version. After a rollback, active stays there until a promote."""
    with database.read() as connection:
        target = versions.get(connection, name)
        rows.require_sound(connection, target)
    with database.write() as connection:
        before, number = pointers.read(connection), versions.get(connection, target.id).id  # It may have been pruned.
        dialogues.move_to(connection, number, "rollback" if rollback else "promote", pinned=rollback)
        aside = 0 if number == before.active else census.counts(connection)["set aside"]
    return {"head": number, "active": number, "pinned": rollback, "previous": before.active, "set_aside": aside}


def list_dialogues(database: Database, state: str | None, import_id: int | None, last: int) -> dict[str, Any]:
    """How many dialogues are in each state, the imports, and the latest dialogues of a state or an import."""
    with database.read() as connection:
        if import_id is not None:
            census.require_imports(connection, [import_id])
        return {
            "counts": census.counts(connection, import_id),
            "imports": census.list_imports(connection),
            "state": state,
            "import": import_id,
            "dialogues": census.listing(connection, state, import_id, last),
        }


def requeue(database: Database, names: Sequence[str] = (), import_id: int | None = None) -> dict[str, Any]:
    """Queue set-aside dialogues again: all, or those with these ids, or those of one import."""
    with database.write() as connection:
        numbers = census.set_aside(connection, names, import_id)
        if numbers:
            dialogues.set_waiting(connection, numbers, True)
            pointers.change(connection, "requeue", stale=0)
    return {"requeued": len(numbers)}


def status(database: Database) -> dict[str, Any]:
    learning = database.is_locked("session")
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
            "lacking_values": values.advice(values.awaited(connection)),
            "sessions": sessions.latest(connection, 5, alive=learning or database.is_locked("session")),
            "moves": pointers.log(connection, 6),
        }
