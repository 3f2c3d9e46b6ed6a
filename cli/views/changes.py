"""What a command that changed the database says about it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from apfsba.cli.views.parts import View, count, derivation, entry, line, warnings

if TYPE_CHECKING:  # These bring NumPy, which the quick commands start without.
    from apfsba.daemon.ingestion import Ingested
    from apfsba.operations.amendment import Amended
    from apfsba.operations.control import Moved
    from apfsba.operations.init import Initialised
    from apfsba.operations.learning import Learned


def init(result: Initialised) -> View:
    roles = ", ".join(f"{amount:,} {role}" for role, amount in result.roles.items())
    yield line(f"Read {count(result.dialogues, 'dialogue')} with {count(result.turns, 'turn')}: {roles}.")
    if result.duplicates:
        yield line(f"Left out {count(result.duplicates, 'duplicate')}.")
    yield from _split(result)
    yield from derivation(result.derived)
    if result.derived:
        yield line("`apfsba task show` prints the task to edit, and `apfsba rebuild --task` takes it back.", "dim")
    if failures := result.labelled_failures:
        yield line(f"The manager does not imitate the {count(failures, 'dialogue')} labelled as failed.")
    yield line(f"Version 1 has {result.states:,} states and {result.edges:,} edges, and serves {result.policy}.")
    yield line("Next: `apfsba report` to judge it, and `apfsba chat` or `apfsba serve` to use it.", "dim")


def ingest(result: Ingested) -> View:
    where = f" as import {result.import_id}" if result.import_id else ""
    yield line(f"Queued {count(result.queued, 'dialogue')}{where}; {count(result.duplicates, 'duplicate')} left out.")
    if result.grown:
        yield line(f"Replaced {count(result.grown, 'stored dialogue')} with a longer form.")
    if result.conflicts:
        yield line(f"Left out {count(len(result.conflicts), 'conflicting dialogue')}.", "yellow")
    if result.restored:
        yield line(f"Restored the values of {count(result.restored, 'stored dialogue')}.")
    if result.labelled:
        yield line(f"Added the outcomes of {count(result.labelled, 'stored dialogue')}.")
    if result.gained_context:
        yield line(
            f"Added signals, allowed acts or probabilities to {count(result.gained_context, 'stored dialogue')}."
        )
    yield from _split(result)


def _split(result: Initialised | Ingested) -> View:
    if kept := result.kept_for_training:
        yield line(f"Training keeps {count(kept, 'more dialogue')}, or some user acts would have no example.")
    if unlearned := result.unlearned_acts:
        yield line(
            f"Training has no example of {count(unlearned, 'user act')}: so many occur only once that keeping them "
            "would leave little to hold out. If each is a request to learn, give the dialogues the role train.",
            "yellow",
        )


def learn(result: Learned) -> View:
    for session in result.sessions:
        yield line(session.summary)


def move(result: Moved) -> View:
    yield line(f"Version {result.active} is now active and head; version {result.previous} was active.")
    if result.pinned:
        yield line("It stays active until `apfsba promote N` or `apfsba hold --off`.")
    if result.set_aside:
        yield line(
            f"{count(result.set_aside, 'real dialogue')} set aside; `apfsba dialogues --requeue` queues them again."
        )
    yield from warnings(result.warnings)


def amend(result: Amended) -> View:
    if result.entry:
        yield from entry(result.entry)
        yield line("")
    yield line(f"Version {result.active} is now active. It is version {result.previous} under the amended task.")
    if result.head != result.active:
        yield line(f"Learning goes on from version {result.head}, which is amended likewise.")
    if result.stopped:
        yield line(f"The trial of version {result.stopped} has ended, since that version lacks the amendment.")
    yield from warnings(result.warnings)
    yield line("All that was learned is kept. The amended version is not measured yet.", "dim")
    if result.entry:
        yield line("Add the entry to your task file too, or get the whole task with `apfsba task show`.", "dim")
