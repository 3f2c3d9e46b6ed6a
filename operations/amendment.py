"""Changing a task's fixed replies, guards, fallback or contract, while keeping all that was learned."""

from collections.abc import Callable
from dataclasses import dataclass

from apfsba.daemon import examining, trials
from apfsba.daemon.task_audit import missing_signals, newly_idle
from apfsba.storage import amending, dialogues, kept_tests, pointers, versions
from apfsba.storage.database import Database
from apfsba.storage.versions import Name
from apfsba.tasks.amendments import amended, dropped_replies, with_reply
from apfsba.tasks.task import Task


@dataclass(frozen=True)
class Amended:
    """It has the keys of `Rebuilt`, since `rebuild` gives either."""

    version: int
    previous: int  # The version that was active.
    active: int
    head: int
    policy: str
    pinned: bool
    states: int
    edges: int
    task: str
    entry: str | None = None  # The fixed reply that was added.
    stopped: int | None = None  # The version whose trial it ended.
    requeued: int = 0
    waiting: int = 0
    restored: int = 0
    without_values: int = 0
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class StoredTask:
    name: str
    task: str


def amend(database: Database, task: Task, *, force: bool = False) -> Amended | None:
    """None if the task changes more than can be amended, or nothing."""
    return _amend(database, lambda stored: amended(stored, task), force)


def add_reply(database: Database, entry: str, *, force: bool = False) -> Amended:
    result = _amend(database, lambda stored: with_reply(stored, entry), force, entry)
    assert result
    return result


def stored_task(database: Database, name: Name) -> StoredTask:
    with database.read() as connection:
        return StoredTask(*versions.task_source(connection, versions.get(connection, name).task))


def _amend(
    database: Database, change: Callable[[Task], Task | None], force: bool, entry: str | None = None
) -> Amended | None:
    """Active and head each get an amended copy, so callers meet nothing else that is new, and learning goes on."""
    with database.write() as connection:
        at = pointers.read(connection)
        parents = [versions.get(connection, number) for number in dict.fromkeys((at.active, at.head))]
        tasks = [task for one in parents if (task := change(versions.task(connection, one.task)))]
        if len(tasks) < len(parents):
            return None
        made = [amending.amend(connection, *pair) for pair in zip(parents, tasks, strict=True)]
        active, head = made[0], made[-1]
        warnings = missing_signals(connection, tasks[0])
        before = versions.task(connection, parents[0].task)
        warnings += dropped_replies(before, tasks[0])
        if entry is None:  # A fixed reply may well be for an act that the logs lack.
            warnings += newly_idle(connection, before, tasks[0])
        for parent, task, version in zip(parents, tasks, made, strict=True):
            failed = examining.Examiner.of_version(database, parent, task).failed(connection)
            if version is active and not force:
                examining.require_none_lost(connection, failed, examining.Examiner.of_version(database, parent))
            kept_tests.record(connection, version.id, failed)
            warnings += examining.warnings(version.id, failed)
        trial = trials.stop(connection, "the task was amended")
        pointers.change(connection, "the task was amended", active=active.id, head=head.id, stale=0)
        waiting = dialogues.count_waiting(connection)
    return Amended(
        version=active.id,
        previous=at.active,
        active=active.id,
        head=head.id,
        policy=active.policy,
        pinned=at.pinned,
        states=active.states,
        edges=active.edges,
        task=tasks[0].name,
        entry=entry,
        stopped=trial.version if trial else None,
        waiting=waiting,
        warnings=tuple(warnings),
    )
