"""What a user does to a database between sessions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from apfsba.daemon import alerts, examining, pacing, trials
from apfsba.daemon.alerts import Alert
from apfsba.operations.rollout import OnTrial, on_trial
from apfsba.records import named
from apfsba.storage import census, dialogues, kept_tests, pointers, rows, sessions, values, versions
from apfsba.storage.database import Database
from apfsba.storage.sessions import Session


@dataclass(frozen=True)
class Moved:
    head: int
    active: int
    pinned: bool
    previous: int  # The version that was active.
    set_aside: int
    warnings: list[str]


@dataclass(frozen=True)
class DialogueListing:
    counts: dict[str, int]  # By state.
    imports: list[census.Import]
    state: str | None
    import_id: int | None = field(metadata=named("import"))
    dialogues: list[census.ListedDialogue]


@dataclass(frozen=True)
class Requeued:
    requeued: int


@dataclass(frozen=True)
class Status:
    running: bool  # Whether a daemon is.
    idle: bool
    head: int
    active: int
    pinned: bool
    manual: bool  # Whether only a person promotes.
    trial: OnTrial | None
    alerts: list[Alert]
    failed_tests: list[kept_tests.Failure]  # Of active, head and the version on trial.
    policy: str
    task: str
    waiting: int
    lacking_values: str  # Why some dialogues cannot be taken yet.
    sessions: list[Session]
    moves: list[pointers.Move]


def move(database: Database, name: int | str, *, rollback: bool, force: bool = False) -> Moved:
    """Move both pointers to a version, which ends any trial. After a rollback, active stays there until a promote.

    Kept tests stop neither a rollback, nor a promote that is forced or that serves nothing new.
    """
    with database.read() as connection:
        target = versions.get(connection, name)
        rows.require_sound(connection, target)
        examiner = examining.Examiner.of_version(database, target)
        is_tested = not (rollback or force or target.id == pointers.read(connection).active)
        if is_tested:
            examiner.failed(connection)
    with database.write() as connection:
        before = pointers.read(connection)
        number = versions.get(connection, target.id).id  # It may have been pruned.
        if is_tested:
            examining.require_passed(number, examiner.failed(connection))
        reason = "rollback" if rollback else "promote"
        trial = trials.stop(connection, f"by a {reason} of version {number}")
        tried = trial.version if trial else None
        dialogues.move_to(connection, number, reason, pinned=rollback, tried=tried)
        aside = 0 if number in (before.active, tried) else census.counts(connection)["set aside"]
    warnings = [] if is_tested else examining.noted(database, target)
    return Moved(
        head=number, active=number, pinned=rollback, previous=before.active, set_aside=aside, warnings=warnings
    )


def list_dialogues(database: Database, state: str | None, import_id: int | None, last: int) -> DialogueListing:
    """How many dialogues are in each state, the imports, and the latest dialogues of a state or an import."""
    with database.read() as connection:
        if import_id is not None:
            census.require_imports(connection, [import_id])
        return DialogueListing(
            counts=census.counts(connection, import_id),
            imports=census.list_imports(connection),
            state=state,
            import_id=import_id,
            dialogues=census.listing(connection, state, import_id, last),
        )


def requeue(database: Database, names: Sequence[str] = (), import_id: int | None = None) -> Requeued:
    """Queue set-aside dialogues again: all, or those with these ids, or those of one import."""
    with database.write() as connection:
        numbers = census.set_aside(connection, names, import_id)
        if numbers:
            dialogues.set_waiting(connection, numbers, True)
            pointers.change(connection, "requeue", stale=0)
    return Requeued(len(numbers))


def status(database: Database) -> Status:
    learning = database.is_locked("session")
    with database.read() as connection:
        at = pointers.read(connection)
        active = versions.get(connection, at.active)
        trial = on_trial(connection)
        return Status(
            running=database.is_locked("daemon"),
            idle=not pacing.has_work(connection),
            head=at.head,
            active=at.active,
            pinned=at.pinned,
            manual=at.manual,
            trial=trial,
            alerts=alerts.current(connection),
            failed_tests=kept_tests.failures(connection, at.active, at.head, trial.version if trial else at.head),
            policy=active.policy,
            task=versions.task_names(connection)[active.task],
            waiting=dialogues.count_waiting(connection),
            lacking_values=values.advice(values.awaited(connection)),
            sessions=sessions.latest(connection, 5, alive=learning or database.is_locked("session")),
            moves=pointers.log(connection, 6),
        )
