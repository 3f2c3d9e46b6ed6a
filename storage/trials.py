"""Trials, and the dialogues that count in them. At most one is open."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from apfsba.figures import KeyOutcomes, Outcomes, Stage
from apfsba.storage import pointers
from apfsba.storage.schema import assignments, now, trials

RUNNING, WON, PROMOTED, WITHDRAWN, STOPPED = "running", "won", "promoted", "withdrawn", "stopped"
_POSITIONS = 2**14  # So many callers share each that it names nobody.

_SUMS = "count(*), sum(success), sum(length), sum(length * length), sum(success * length)"
_LABELLED = "assignments JOIN dialogues ON id = dialogue WHERE success IS NOT NULL"
_STAGE = "trial, version, share, tried, position IS NOT NULL"
_TALLY = f"""INSERT INTO tallies SELECT {_STAGE}, :sign, :sign * success, :sign * length, :sign * length * length,
:sign * success * length FROM {_LABELLED} AND name = :name ON CONFLICT (trial, version, share, tried, with_key) DO
UPDATE SET {", ".join(f"{name} = {name} + excluded.{name}" for name in Outcomes._fields)}"""
_TALLIES = "SELECT * FROM tallies WHERE trial = :trial AND dialogues > 0"
_RECOUNT = f"SELECT {_STAGE}, {_SUMS} FROM {_LABELLED} AND trial = :trial GROUP BY {_STAGE}"
_BY_KEY = f"""SELECT *, count(*) FROM (
    SELECT tried, count(*) AS amount, sum(success) AS good FROM {_LABELLED} AND trial = ? AND (position IS NOT NULL) = ?
    GROUP BY tried, coalesce(position, -id)
) GROUP BY tried, amount, good"""
_UNLABELLED = """SELECT version, share, sum(tried), sum(NOT tried) FROM assignments JOIN dialogues ON id = dialogue
WHERE success IS NULL AND trial = ? AND (position IS NOT NULL) = ? GROUP BY version, share"""
_BEFORE = f"""SELECT {_SUMS} FROM (
    SELECT success, length FROM dialogues
    WHERE success IS NOT NULL AND policy IS NULL AND coalesce(served_by, :control) = :control
    ORDER BY id DESC LIMIT :latest
)"""
_ASSIGN = """INSERT INTO assignments (dialogue, trial, version, share, tried, position)
SELECT id, ?, ?, ?, ?, ? FROM dialogues WHERE name = ?"""
_KEYED = """SELECT count(*) FROM (
    SELECT 1 FROM dialogues WHERE keyed = 1 AND moment >= ? AND id > ? AND success IS NOT NULL LIMIT ?
)"""


@dataclass(frozen=True)
class Trial:
    """A row of `schema.trials`."""

    id: int
    created: str
    ended: str | None
    control: int
    version: int
    share: float
    grows: bool
    by_hand: bool
    turn_cost: float
    outcome: str
    last_dialogue: int | None

    def position(self, key: str) -> int:
        """Each trial orders the keys anew, so that the same callers are not always the first to be tried."""
        digest = blake2b(f"{self.id}:{key}".encode(), digest_size=8).digest()
        return int.from_bytes(digest) % _POSITIONS

    def tries(self, key: str) -> bool:
        """Whether a key is on the trial side. The share never shrinks, so one that is stays there."""
        return self.position(key) < self.share * _POSITIONS


class Assignment(NamedTuple):
    name: str  # The dialogue's id.
    tried: bool
    position: int | None


class _Tally(NamedTuple):
    version: int
    share: float
    tried: bool
    with_key: bool
    outcomes: Outcomes


def current(connection: Connection) -> Trial | None:
    return next((one for one in latest(connection, 1) if one.ended is None), None)


def latest(connection: Connection, count: int) -> list[Trial]:
    """Newest first."""
    return [Trial(*row) for row in connection.execute(select(trials).order_by(trials.c.id.desc()).limit(count))]


def last_of(connection: Connection, version: int) -> Trial | None:
    """The latest trial that ended with this version on it."""
    ended = select(trials).where(trials.c.version == version, trials.c.ended.is_not(None))
    row = connection.execute(ended.order_by(trials.c.id.desc()).limit(1)).first()
    return Trial(*row) if row else None


def add(connection: Connection, reason: str, **columns: object) -> None:
    connection.execute(insert(trials).values(outcome=RUNNING, **columns))
    (trial,) = latest(connection, 1)
    pointers.record(connection, "trial", None, trial.version, reason)


def change(connection: Connection, trial: Trial, reason: str, **columns: object) -> None:
    connection.execute(update(trials).where(trials.c.id == trial.id).values(**columns))
    (changed,) = latest(connection, 1)
    pointers.record(connection, "trial", trial.version, changed.version, reason)


def end(connection: Connection, trial: Trial, outcome: str, reason: str) -> None:
    last = connection.exec_driver_sql("SELECT max(id) FROM dialogues").scalar()
    change(connection, trial, f"{outcome}: {reason}", outcome=outcome, ended=now(), last_dialogue=last)
    keyed = assignments.c.trial == trial.id, assignments.c.position.is_not(None)
    connection.execute(update(assignments).where(*keyed).values(position=0))


def assign(connection: Connection, trial: Trial, assigned: Sequence[Assignment]) -> None:
    """Count newly stored dialogues."""
    if rows := [(trial.id, trial.version, trial.share, one.tried, one.position, one.name) for one in assigned]:
        connection.exec_driver_sql(_ASSIGN, rows)
        _tally(connection, (one.name for one in assigned), 1)


@contextmanager
def relabelling(connection: Connection, names: Collection[str]) -> Iterator[None]:
    """Keep the tallies right while these dialogues' labels change."""
    _tally(connection, names, -1)
    yield
    _tally(connection, names, 1)


def _tally(connection: Connection, names: Iterable[str], sign: int) -> None:
    connection.exec_driver_sql(_TALLY, [{"name": name, "sign": sign} for name in names])


def _counted(connection: Connection, trial: Trial) -> list[_Tally]:
    """Posts that left out their key cannot be told from unkeyed conversations, so they are never mixed with the rest.

    The kind that counts is the commoner one on the trial side.
    """
    rows = connection.exec_driver_sql(_TALLIES, {"trial": trial.id})
    found = [_Tally(version, share, tried, key, Outcomes(*sums)) for _, version, share, tried, key, *sums in rows]
    lead = sum(one.outcomes.dialogues * (1 if one.with_key else -1) for one in found if one.tried)
    with_key = lead > 0 if lead else any(one.with_key for one in found)
    return [one for one in found if one.with_key == with_key]


def stages(connection: Connection, trial: Trial) -> list[Stage]:
    """The labelled dialogues of both sides, for each version and share that the trial has had, oldest first."""
    sides: dict[tuple[int, float], list[Outcomes]] = {}
    for one in sorted(_counted(connection, trial)):
        sides.setdefault((one.version, one.share), [Outcomes(), Outcomes()])[not one.tried] = one.outcomes
    return [Stage(*key, *pair) for key, pair in sides.items()]


def unlabelled(connection: Connection, trial: Trial) -> list[Stage]:
    """How many dialogues of each side would count if they had a label."""
    rows = connection.exec_driver_sql(_UNLABELLED, (trial.id, counts_keys(connection, trial)))
    return [Stage(version, share, Outcomes(tried), Outcomes(control)) for version, share, tried, control in rows]


def counts_keys(connection: Connection, trial: Trial) -> bool:
    """Whether the dialogues that count are those that came with their keys."""
    return any(one.with_key for one in _counted(connection, trial))


def by_key(connection: Connection, trial: Trial) -> list[KeyOutcomes]:
    with_key = counts_keys(connection, trial)
    return [KeyOutcomes(*row) for row in connection.exec_driver_sql(_BY_KEY, (trial.id, with_key))]


def faults(connection: Connection) -> Iterator[str]:
    opened = [Trial(*row) for row in connection.execute(select(trials).where(trials.c.ended.is_(None)))]
    if len(opened) > 1:
        yield f"trials that are open at once: {len(opened):,}"
    active = pointers.read(connection).active
    for trial in opened:
        if trial.control != active:
            yield f"version {trial.version} is on trial against version {trial.control}, which is not active"
        kept, recounted = (set(connection.exec_driver_sql(one, {"trial": trial.id})) for one in (_TALLIES, _RECOUNT))
        if kept != recounted:
            yield f"the sums of version {trial.version}'s trial do not match its dialogues"


def record_of_control(connection: Connection, trial: Trial, count: int) -> Outcomes:
    """The latest labelled dialogues that the control version or the old bot held."""
    sums = connection.exec_driver_sql(_BEFORE, {"control": trial.control, "latest": count}).one()
    return Outcomes(*(amount or 0 for amount in sums))


def has_keyed_outcomes(connection: Connection, least: int, since: float = 0, after: int = 0) -> bool:
    """Whether so many keyed dialogues have a label, of those since a moment and after a stored number."""
    return bool(connection.exec_driver_sql(_KEYED, (since, after, least)).scalar() == least)
