"""Head, which the learner continues from, and active, which answers users. Every move is logged."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from apfsba.storage.errors import StorageError
from apfsba.storage.schema import moves, pointers

NAMES = ("head", "active")
"""Each stands for its version wherever one is named."""


class Pointers(NamedTuple):
    """The row of `schema.pointers`."""

    head: int
    active: int
    pinned: bool
    generation: int
    stale: int
    losses: int
    manual: bool
    explore: float
    changes: int


@dataclass(frozen=True)
class Move:
    """A row of `schema.moves`."""

    id: int
    created: str
    pointer: str
    source: int | None
    target: int
    reason: str


_READ = select(*(pointers.c[name] for name in Pointers._fields))


def read(connection: Connection) -> Pointers:
    row = connection.execute(_READ).first()
    if row is None:
        raise StorageError("the database has no versions yet; fill it with `apfsba init`")
    return Pointers(*row)


def begin(connection: Connection, version: int) -> None:
    connection.execute(insert(pointers).values(head=version, active=version))
    connection.execute(insert(moves), [{"pointer": name, "target": version, "reason": "init"} for name in NAMES])


def change(connection: Connection, reason: str, **values: float) -> None:
    """Set some of `Pointers`. A session that began before this stores nothing."""
    adjust(connection, reason, generation=read(connection).generation + 1, **values)


def adjust(connection: Connection, reason: str, **values: float) -> None:
    """As `change`, for what leaves head's line as it is. A running session goes on."""
    before = read(connection)._asdict()
    connection.execute(update(pointers).values(**values))
    for name in NAMES:
        if name in values:
            record(connection, name, before[name], int(values[name]), reason)


def record(connection: Connection, pointer: str, source: int | None, target: int, reason: str) -> None:
    connection.execute(insert(moves).values(pointer=pointer, source=source, target=target, reason=reason))


def wake(connection: Connection) -> None:
    """Give an idle daemon a reason for one session."""
    connection.execute(update(pointers).values(changes=pointers.c.changes + 1))


def log(connection: Connection, last: int) -> list[Move]:
    """The latest moves, oldest first."""
    rows = connection.execute(select(moves).order_by(moves.c.id.desc()).limit(last)).all()
    return [Move(*row) for row in reversed(rows)]
