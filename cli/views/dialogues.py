"""The stored real dialogues, and the versions that are made afresh from them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from apfsba.cli.views.parts import NONE, View, add_row, count, derivation, heading, line, moment, table, warnings
from apfsba.cli.views.upkeep import not_compacted, numbers

if TYPE_CHECKING:  # These bring NumPy, which the quick commands start without.
    from apfsba.daemon.ingestion import Labelled
    from apfsba.operations.control import DialogueListing, Requeued
    from apfsba.operations.rebuild import Forgotten, Rebuilt, Remade, Selected

_IMPORTS_SHOWN = 10
_MEANINGS = {
    "waiting": "the next session takes them",
    "merged": "head has learned from them",
    "failed the gate": "kept from the manager",
    "held out": "for validation and tests",
    "set aside": "outside head's line; --requeue queues them again",
}


def listing(result: DialogueListing) -> View:
    states = table("state", "dialogues", "", left=(0, 2))
    for state, amount in result.counts.items():
        add_row(states, state, f"{amount:,}", line(_MEANINGS[state], "dim"))
    yield states
    if imports := [one for one in result.imports if result.import_id in (None, one.id)]:
        cut = f": the latest {_IMPORTS_SHOWN} of {len(imports):,}" if len(imports) > _IMPORTS_SHOWN else ""
        yield heading(f"Imports{cut}")
        shown = table("import", "when (UTC)", "dialogues", "source", left=(1, 3))
        for one in imports[-_IMPORTS_SHOWN:]:
            add_row(shown, one.id, moment(one.created), f"{one.dialogues:,}", one.source)
        shown.columns[1].no_wrap = True
        yield shown
    if listed := result.dialogues:
        total = result.counts[result.state] if result.state else sum(result.counts.values())
        yield heading(f"Dialogues: the latest {len(listed):,} of {total:,}" if len(listed) < total else "Dialogues")
        shown = table("id", "state", "role", "turns", "import", left=3)
        for row in listed:
            add_row(shown, row.id, row.state, row.role, row.turns, row.import_id or NONE)
        yield shown


def requeue(result: Requeued) -> View:
    amount = result.requeued
    yield line(f"Queued {count(amount, 'dialogue')} again." if amount else "No dialogue is set aside.")


def outcome(result: Labelled) -> View:
    yield line(
        f"Added {count(result.added, 'outcome')} and corrected {result.corrected:,}; {result.unchanged:,} unchanged."
    )


def _made(result: Remade) -> View:
    if result.active == result.version:
        yield line(f"Version {result.version} is now active and head; version {result.previous} was active.")
    else:
        yield line(f"Version {result.version} is now head, and is not served.")
    yield line(f"It has {result.states:,} states and {result.edges:,} edges, and serves {result.policy}.")
    yield line("It has only real counts, so learning starts again from it.")
    if result.pinned:
        yield line(f"After the earlier rollback, version {result.active} stays active until `apfsba promote N`.")
    if result.requeued:
        yield line(f"Queued {count(result.requeued, 'dialogue')} again, which no active version had taken.")
    if result.waiting:
        yield line(f"Left {count(result.waiting, 'dialogue')} waiting for the next session.")
    yield from warnings(result.warnings)


def selected(result: Selected) -> View:
    yield line(f"This would erase {count(result.selected, 'dialogue')}. Nothing was changed.")


def forget(result: Forgotten) -> View:
    yield line(f"Erased {count(result.forgotten, 'dialogue')}. Source files and backups are not touched.")
    yield from _made(result.made)
    if holders := result.still_counted_by:
        yield line(f"Older versions keep what they counted until `apfsba prune` removes them: {numbers(holders)}.")
    else:
        yield line("No older version had counted what was erased.")
    if not result.compacted:
        yield from not_compacted()


def rebuild(result: Rebuilt) -> View:
    yield from derivation(result.derived)
    yield line(f"Rebuilt under the task {result.task}.")
    if result.restored:
        yield line(f"Restored the values of {count(result.restored, 'dialogue')}.")
    if result.without_values:
        yield line(f"Counted {count(result.without_values, 'dialogue')} without values.", "yellow")
    yield from _made(result.made)
    yield line("Older versions stay, but figures under another task are not comparable.", "dim")
