"""Real dialogues on their way to the next session."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from apfsba.corpus.dialogue import Dialogue, Outcome
from apfsba.corpus.identity import may_be_renamed
from apfsba.corpus.published_split import unassigned
from apfsba.daemon import trials
from apfsba.daemon.served import ServedDialogues
from apfsba.records import HIDDEN, named
from apfsba.storage import dialogues, outcomes, pointers, values, versions
from apfsba.storage.database import Database
from apfsba.storage.errors import UnknownDialogueError
from apfsba.storage.intake import Intake


@dataclass(frozen=True)
class Ingested:
    queued: int
    duplicates: int
    import_id: int | None = field(metadata=named("import"))
    restored: int  # Stored dialogues that got back their values.
    kept_for_training: int
    unlearned_acts: int
    labelled: int  # Stored dialogues that gained a label.
    gained_context: int  # Stored dialogues that gained signals, allowed acts or probabilities.
    grown: int  # Stored dialogues that gave way to a longer form.
    conflicts: list[str]  # Why each of the dialogues that contradict another was left out.
    trial_moved: bool = field(metadata=HIDDEN)


@dataclass(frozen=True)
class Labelled:
    added: int
    corrected: int
    unchanged: int


def ingest(database: Database, new: Iterable[Dialogue], source: str | None = None) -> Ingested:
    """Queue dialogues for the next session: all of them durably, or none.

    A file that is read again supplies the values that its stored dialogues lack, unless head has taken them. It
    also supplies the labels and contexts that they lack. Its conflicts are left out, while a post's are refused.
    """
    with database.read() as connection:
        head = versions.get(connection, pointers.read(connection).head)
        task = versions.task(connection, head.task)
        lacking = {one.name: one for one in values.restorable(connection)} if source is not None else {}
    again: list[Dialogue] = []

    def noting(dialogue: Dialogue) -> Dialogue:
        if lacking and (dialogue.id in lacking or may_be_renamed(str(dialogue.id))):
            again.append(dialogue)
        return dialogue

    if head.provenance.split_given or head.settings.paper:
        new = map(unassigned, new)
    served = ServedDialogues(database)
    intake = Intake(task, map(served.checked, map(noting, new)))
    with_values = Intake(values.with_stored_values(task, lacking.values()), again)
    with database.write() as connection:
        split_given = head.provenance.split_given
        receipt = intake.store(connection, head.settings, source, pointers.read(connection).head, split_given)
        restored = with_values.restore(connection, lacking, head.settings.paper) if again else 0
        if restored:
            pointers.wake(connection)
        trials.enrol(connection, (served.keyed[name] for name in intake.added if name in served.keyed))
        trial_moved = bool(served.keyed or receipt.labelled or receipt.grown) and trials.review(connection)
    return Ingested(
        queued=receipt.queued,
        duplicates=receipt.duplicates,
        import_id=receipt.import_id,
        restored=restored,
        kept_for_training=receipt.kept_for_training,
        unlearned_acts=receipt.unlearned_acts,
        labelled=receipt.labelled,
        gained_context=receipt.gained_context,
        grown=receipt.grown,
        conflicts=receipt.conflicts,
        trial_moved=trial_moved,
    )


def label(database: Database, given: Sequence[Outcome], skip: Callable[[str], None] | None = None) -> Labelled:
    """Set or correct the outcomes of stored dialogues: all, or none. With `skip`, it is told of unknown ids instead."""
    with database.write() as connection:
        names = dialogues.current_ids(connection, [one.id for one in given])
        given = [one._replace(id=name) for one, name in zip(given, names, strict=True)]
        before = outcomes.of(connection, [one.id for one in given])
        for one in given:
            if one.id not in before:
                error = UnknownDialogueError(one.id, one.origin)
                if skip is None:
                    raise error
                skip(f"skipped {error}")
        changed = {one.id: one.success for one in given if before.get(one.id, one.success) != one.success}
        outcomes.store(connection, changed)
        trials.review(connection)
    added = sum(before[name] is None for name in changed)
    return Labelled(added=added, corrected=len(changed) - added, unchanged=len(before) - len(changed))
