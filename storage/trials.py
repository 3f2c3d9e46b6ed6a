"""Trials, and the dialogues that count in them. At most one is open."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from apfsba.figures import Outcomes, Stage
from apfsba.storage import pointers
from apfsba.storage.schema import assignments, now, trials

RUNNING, WON, PROMOTED, WITHDRAWN, STOPPED = "running", "won", "promoted", "withdrawn", "stopped"
_POSITIONS = 2**14  # So many callers share each that it names nobody.

_SUMS = "count(*), sum(success), sum(length), sum(length * length), sum(success * length)"
# A dialogue that was posted without its key counts only in a trial where all were.
_COUNTED = """assignments JOIN dialogues ON id = dialogue WHERE trial = :trial AND success IS NOT NULL
AND (position IS NULL) = NOT EXISTS (SELECT * FROM assignments WHERE trial = :trial AND position IS NOT NULL)"""
_STAGES = f"SELECT version, share, tried, {_SUMS} FROM {_COUNTED} GROUP BY version, share, tried"
_BY_KEY = f"SELECT count(*), sum(success) FROM {_COUNTED} GROUP BY coalesce(position, -id)"
_BEFORE = f"""SELECT {_SUMS} FROM (
    SELECT success, length FROM dialogues WHERE success IS NOT NULL AND coalesce(served_by, :control) = :control
    ORDER BY id DESC LIMIT :latest
)"""
_ASSIGN = """INSERT OR IGNORE INTO assignments (dialogue, trial, version, share, tried, position)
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


def assign(connection: Connection, trial: Trial, assigned: Iterable[Assignment]) -> None:
    if rows := [(trial.id, trial.version, trial.share, one.tried, one.position, one.name) for one in assigned]:
        connection.exec_driver_sql(_ASSIGN, rows)


def stages(connection: Connection, trial: Trial) -> list[Stage]:
    """The labelled dialogues of both sides, for each version and share that the trial has had."""
    sides: dict[tuple[int, float], list[Outcomes]] = {}
    for version, share, tried, *sums in connection.exec_driver_sql(_STAGES, {"trial": trial.id}):
        sides.setdefault((version, share), [Outcomes(), Outcomes()])[not tried] = Outcomes(*sums)
    return [Stage(*key, *pair) for key, pair in sides.items()]


def by_key(connection: Connection, trial: Trial) -> list[tuple[int, int]]:
    """Each key's labelled dialogues and successes."""
    return [(amount, good) for amount, good in connection.exec_driver_sql(_BY_KEY, {"trial": trial.id})]


def record_of_control(connection: Connection, trial: Trial, count: int) -> Outcomes:
    """The latest labelled dialogues that the control version or the old bot held."""
    sums = connection.exec_driver_sql(_BEFORE, {"control": trial.control, "latest": count}).one()
    return Outcomes(*(amount or 0 for amount in sums))


def has_keyed_outcomes(connection: Connection, least: int, since: float = 0, after: int = 0) -> bool:
    """Whether so many keyed dialogues have a label, of those since a moment and after a stored number."""
    return bool(connection.exec_driver_sql(_KEYED, (since, after, least)).scalar() == least)
