"""Versions made afresh from the real dialogues: without some of them, or under another task.

Simulated counts descend from the dialogues and the task that were, so none are carried over.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.automaton.model import Model
from apfsba.automaton.space import Space
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.expectations import Case
from apfsba.corpus.identity import may_be_renamed
from apfsba.corpus.meanings import UNLISTED
from apfsba.corpus.roles import unfed
from apfsba.daemon import examining, trials
from apfsba.daemon.candidate import store
from apfsba.daemon.measuring import measure
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.rule_findings import rule_warnings
from apfsba.daemon.session import require_unchanged, sole_learner
from apfsba.daemon.taking import take
from apfsba.daemon.task_audit import missing_signals
from apfsba.errors import InputError
from apfsba.operations.derivation import derive_from_stored
from apfsba.progress import Progress, silent
from apfsba.records import FLAT
from apfsba.storage import dialogues, erasure, groups, kept_tests, pointers, pruning, values, versions
from apfsba.storage.database import Database
from apfsba.storage.erasure import Selection
from apfsba.storage.intake import Intake
from apfsba.storage.pointers import Pointers
from apfsba.tasks.amendments import dropped_replies
from apfsba.tasks.file import idle_patterns, idle_tests
from apfsba.tasks.task import Patterns, Task

Change = Callable[[Connection], object]
_DEFAULTS = SessionOptions()
_SOURCES_NAMED = 5


@dataclass(frozen=True)
class Remade:
    version: int
    previous: int  # The version that was active.
    active: int
    policy: str
    pinned: bool
    states: int
    edges: int
    requeued: int
    waiting: int
    warnings: list[str]


@dataclass(frozen=True)
class Selected:
    selected: int


@dataclass(frozen=True)
class Forgotten:
    made: Remade = field(metadata=FLAT)
    forgotten: int
    still_counted_by: list[int]
    compacted: bool


@dataclass(frozen=True)
class Rebuilt:
    made: Remade = field(metadata=FLAT)
    task: str
    restored: int
    without_values: int
    derived: str | None  # The success rule, if it was derived from the labels.


class _Plan(NamedTuple):
    kind: str
    at: Pointers
    activates: bool
    task: Task | None  # By default, that of `source`.
    change: Change | None
    is_tested: bool = False  # Whether a kept test may stop it.

    @property
    def source(self) -> int:
        """The version whose dialogues are used. Nothing judges the new one, so it serves none that were not served."""
        return self.at.active if self.activates else self.at.head


def _find(database: Database, selection: Selection, warn: Callable[[str], None]) -> list[int]:
    if all(part is None or part == () for part in selection):
        raise InputError("name the dialogues to forget by id, or by --import, --group, --act, --since or --until")
    found = [groups.digest(database, group) for group in selection.groups]
    if found and found[0].unreachable:
        warn(f"{found[0].unreachable:,} dialogues cannot be found by group without the secret file that they came with")
    digests = [one.digest for one in found if one.digest]
    with database.read() as connection:
        numbers = erasure.find(connection, selection, digests)
        if selection.acts:
            unlisted = erasure.find(connection, selection._replace(acts=Patterns((UNLISTED,))), digests)
            if others := len(set(unlisted).difference(numbers)):
                warn(f"--act {UNLISTED} selects {others:,} more, whose new acts were stored without their names")
    return numbers


def selected(database: Database, selection: Selection, warn: Callable[[str], None]) -> Selected:
    return Selected(len(_find(database, selection, warn)))


def forget(
    database: Database,
    selection: Selection,
    options: SessionOptions = _DEFAULTS,
    progress: Progress = silent,
    warn: Callable[[str], None] = lambda _: None,
) -> Forgotten:
    """Erase the selected dialogues, and make a version without them.

    It replaces a held version only if that one counted them.
    """
    with sole_learner(database, progress):
        numbers = _find(database, selection, warn)
        if not numbers:
            raise InputError("no dialogue matches, so nothing changed; an act or a time selects only posted ones")
        with database.read() as connection:
            at = pointers.read(connection)
            holders = erasure.holders(connection, numbers)
        plan = _Plan("forget", at, not at.pinned or at.active in holders, None, lambda to: erasure.erase(to, numbers))
        made, *_ = _remake(database, plan, options, progress)
        progress("clearing the file", 0, 0)
        return Forgotten(made, len(numbers), holders, database.compact())


def rebuild(
    database: Database,
    task: Task,
    sources: Iterable[Dialogue] = (),
    options: SessionOptions = _DEFAULTS,
    *,
    allow_missing: bool = False,
    force: bool = False,
    warn: Callable[[str], None] = lambda _: None,
    progress: Progress = silent,
) -> Rebuilt:
    """Make a version under another task, active unless another is held. `sources` supply values that it needs."""
    with sole_learner(database, progress):
        with database.read() as connection:
            at = pointers.read(connection)
            plan = _Plan("rebuild", at, not at.pinned, task, None, is_tested=not force)
            earlier = versions.task(connection, versions.get(connection, plan.source).task)
            lacking = {one.name: one for one in values.lacking(connection, task.keep_values)}
            counted = set(connection.scalars(dialogues.takes_of(plan.source)))
            paper = versions.get(connection, plan.source).settings.paper
        wanted = (one for one in sources if one.id in lacking or (lacking and may_be_renamed(str(one.id))))
        intake = Intake(values.with_stored_values(task, lacking.values()), wanted)
        with database.read() as connection:
            supplied = intake.restorable(connection, lacking)
        missing = [one for name, one in lacking.items() if one.id in counted and name not in supplied]
        if missing and not allow_missing:
            raise InputError(_ask_for(missing))
        plan = plan._replace(change=(lambda to: intake.restore(to, supplied, paper)) if supplied else None)
        made, completed, idle = _remake(database, plan, options, progress)
    with database.read() as connection:
        warnings = missing_signals(connection, task) + dropped_replies(earlier, completed)
    for warning in idle + warnings:
        warn(warning)
    derived = completed.success_in_words() if task.is_outline else None
    return Rebuilt(made, task.name, len(supplied), len(missing), derived)


def _ask_for(missing: list[values.Lacking]) -> str:
    slots = ", ".join(sorted({slot for one in missing for slot in one.slots}))
    sources = Counter(one.source or "the server or the API" for one in missing)
    listed = [f"{amount:,} from {source}" for source, amount in sources.most_common(_SOURCES_NAMED)]
    more = ["and more: `apfsba dialogues` lists the imports"] * (len(sources) > _SOURCES_NAMED)
    opening = f"the task keeps the values of {slots}, which were not stored for these dialogues:"
    advice = "Add their source files to the command, or use --allow-missing to count them without values."
    return "\n  ".join([opening, *listed, *more]) + "\n" + advice


def _remake(
    database: Database, plan: _Plan, options: SessionOptions, progress: Progress
) -> tuple[Remade, Task, list[str]]:
    """Build and measure a version as a change to the dialogues would leave them. Then store both at once.

    With it come its whole task, and warnings about the parts of that which no dialogue meets.
    """
    at, change = plan.at, plan.change
    progress("reading", 0, 0)
    with database.dry_run() if change else database.read() as connection:
        source = versions.get(connection, plan.source)
        task = plan.task or versions.task(connection, source.task)
        if change:
            change(connection)
        stored = dialogues.taken(connection, source.id)
        if unfed(one.role for one in stored):
            raise InputError("no training dialogues would be left, so nothing was changed; start again with init")
        if task.is_outline:
            task = derive_from_stored(connection, task, stored)
        candidate = take(connection, Model.empty(source.settings, Space(task)), stored, None)
    if not any(one.merged for one in candidate.taken):
        raise InputError("none of the remaining dialogues passes the gate to the manager, so nothing was changed")
    if plan.task and not candidate.rule.passed:
        raise InputError("no stored dialogue passes this task, so nothing was changed; `apfsba task check` shows why")
    held = source.policy if at.pinned and plan.activates and not options.policies else None
    measurement = measure(candidate, options.policies or source.policies, options.evaluation, progress, serve=held)
    alphabet = candidate.model.space.alphabet
    idle = idle_patterns(task, alphabet.spoken(SYSTEM), alphabet.spoken(USER)) + idle_tests(task, alphabet.spoken(USER))
    examiner = examining.Examiner.of_model(source, candidate.model, measurement.policy)
    before = examining.Examiner.of_version(database, source)

    def failed_tests(connection: Connection) -> list[Case]:
        failed = examiner.failed(connection) if plan.is_tested else []
        examining.require_none_lost(connection, failed, before)
        return failed

    with database.read() as connection:
        failed_tests(connection)
    progress("storing", 0, 0)
    with database.write(foreign_keys=False) as connection:
        require_unchanged(connection, at)
        failed = failed_tests(connection)
        trials.stop(connection, f"by a {plan.kind}")
        if change:
            change(connection)
        version = store(connection, candidate, measurement, source, plan.kind)
        kept_tests.record(connection, version.id, failed)
        unserved = dialogues.beyond(connection, at.head, source.id)
        dialogues.set_waiting(connection, unserved, True)
        moved = {"head": version.id} | ({"active": version.id} if plan.activates else {})
        pointers.change(connection, plan.kind, **moved, stale=0, losses=0)
        if change:
            pruning.sweep(connection)
        waiting = dialogues.count_waiting(connection)
    untested = [] if plan.is_tested else examining.noted(database, version)
    made = Remade(
        version=version.id,
        previous=at.active,
        active=version.id if plan.activates else at.active,
        policy=version.policy,
        pinned=at.pinned,
        states=version.states,
        edges=version.edges,
        requeued=len(unserved),
        waiting=waiting,
        warnings=rule_warnings(candidate.rule) + examining.warnings(version.id, failed) + untested,
    )
    return made, task, idle
