"""Versions made afresh from the real dialogues: without some of them, or under another task.

Simulated counts descend from the dialogues and the task that were, so none are carried over.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from apfsba.automaton.model import Model
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.errors import InputError
from apfsba.corpus.roles import unfed
from apfsba.corpus.task import Task
from apfsba.corpus.task_file import idle_patterns
from apfsba.daemon.candidate import Candidate
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.progress import Progress, silent
from apfsba.daemon.session import require_unchanged, sole_learner
from apfsba.storage import dialogues, erasure, pointers, pruning, values, versions
from apfsba.storage.database import Database
from apfsba.storage.intake import Intake

Change = Callable[[Connection], None]
_DEFAULTS = SessionOptions()
_SOURCES_NAMED = 5


def forget(
    database: Database,
    names: Sequence[str] = (),
    imports: Sequence[int] = (),
    options: SessionOptions = _DEFAULTS,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Erase the dialogues with these ids and those of these imports, and activate a version without them."""
    if not names and not imports:
        raise InputError("name the dialogues to forget by their ids, or an import with --import")
    with sole_learner(database, progress):
        with database.read() as connection:
            numbers = erasure.find(connection, names, imports)
            task = versions.task(connection, versions.get(connection, pointers.read(connection).head).task)
            holders = erasure.holders(connection, numbers)
        made, _ = _remake(database, "forget", task, lambda to: erasure.erase(to, numbers), options, progress)
        progress("clearing the file", 0, 0)
        return made | {"forgotten": len(numbers), "still_counted_by": holders, "compacted": database.compact()}


def rebuild(
    database: Database,
    task: Task,
    sources: Iterable[Dialogue] = (),
    options: SessionOptions = _DEFAULTS,
    *,
    allow_missing: bool = False,
    warn: Callable[[str], None] = lambda _: None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Activate a version under another task. `sources` supply values that it keeps and the database lacks."""
    with sole_learner(database, progress):
        with database.read() as connection:
            lacking = {one.name: one for one in values.lacking(connection, task.keep_values)}
        # Values that were stored stay, since older versions' tasks need them.
        kept = task.keep_values.union(*(one.kept for one in lacking.values()))
        intake = Intake(replace(task, keep_values=kept), (one for one in sources if one.id in lacking))
        missing = [one for name, one in lacking.items() if name not in intake.reduced]
        if missing and not allow_missing:
            raise InputError(_ask_for(missing))
        made, space = _remake(database, "rebuild", task, intake.restore if intake.reduced else None, options, progress)
    for warning in idle_patterns(task, space.alphabet.spoken(SYSTEM), space.alphabet.spoken(USER)):
        warn(warning)
    return made | {"task": task.name, "restored": len(intake.reduced), "without_values": len(missing)}


def _ask_for(missing: list[values.Lacking]) -> str:
    slots = ", ".join(sorted({slot for one in missing for slot in one.slots}))
    sources = Counter(one.source or "the server or the API" for one in missing)
    listed = [f"{amount:,} from {source}" for source, amount in sources.most_common(_SOURCES_NAMED)]
    more = ["and more: `apfsba dialogues` lists the imports"] * (len(sources) > _SOURCES_NAMED)
    opening = f"the task keeps the values of {slots}, which were not stored for these dialogues:"
    advice = "Add their source files to the command, or use --allow-missing to count them without values."
    return "\n  ".join([opening, *listed, *more]) + "\n" + advice


def _remake(
    database: Database, kind: str, task: Task, change: Change | None, options: SessionOptions, progress: Progress
) -> tuple[dict[str, Any], Space]:
    """Build and measure a version as a change to the dialogues would leave them. Then store both at once."""
    progress("reading", 0, 0)
    with database.rehearse() if change else database.read() as connection:
        at = pointers.read(connection)
        head = versions.get(connection, at.head)
        if change:
            change(connection)
        stored = dialogues.current(connection, at.head)
        if unfed(one.role for one in stored):
            raise InputError("no training dialogues would be left, so nothing was changed; start again with init")
        candidate = Candidate(connection, Model.empty(head.settings, Space(task)), stored, None)
    if not any(one.merged for one in candidate.taken):
        raise InputError("none of the remaining dialogues passes the gate to the manager, so nothing was changed")
    if kind == "rebuild" and not any(group.tally["completed"] for group in candidate.groups.values()):
        raise InputError("no stored dialogue passes this task, so nothing was changed; `apfsba task check` shows why")
    candidate.measure(options.policies or head.making["policies"], options.evaluation, progress)
    progress("storing", 0, 0)
    with database.write(foreign_keys=False) as connection:
        require_unchanged(connection, at)
        if change:
            change(connection)
        version = candidate.store(connection, head, kind)
        pointers.change(connection, kind, head=version.id, active=version.id, stale=0, losses=0)
        if change:
            pruning.sweep(connection)
    made = {"version": version.id, "previous": at.active, "policy": version.policy, "pinned": at.pinned}
    return made | {"states": version.states, "edges": version.edges}, candidate.model.space
