"""Real dialogues on their way to the next session."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from apfsba.corpus.dialogue import Dialogue
from apfsba.records import named
from apfsba.storage import pointers, values, versions
from apfsba.storage.database import Database
from apfsba.storage.intake import Intake


@dataclass(frozen=True)
class Ingested:
    queued: int
    duplicates: int
    import_id: int | None = field(metadata=named("import"))
    restored: int  # Stored dialogues that got back their values.
    kept_for_training: int
    unlearned_acts: int


def ingest(database: Database, new: Iterable[Dialogue], source: str | None = None) -> Ingested:
    """Queue dialogues for the next session: all of them durably, or none.

    A file that is read again supplies the values that its stored dialogues lack, unless head has taken them.
    """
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
        split_given = head.provenance.split_given
        receipt = intake.store(connection, head.settings, source, pointers.read(connection).head, split_given)
        if again:
            restored.restore(connection)
            pointers.wake(connection)
    return Ingested(
        queued=receipt.queued,
        duplicates=receipt.duplicates,
        import_id=receipt.import_id,
        restored=len(restored.reduced),
        kept_for_training=receipt.kept_for_training,
        unlearned_acts=receipt.unlearned_acts,
    )
