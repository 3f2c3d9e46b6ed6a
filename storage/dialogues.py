"""The stored real dialogues: which wait, which a version took, and which are held out."""

import json
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Integer, Select, Text, false, func, select, type_coerce, update

from apfsba.corpus.identity import looks_hashed
from apfsba.corpus.roles import FEED_USER, HELD_OUT
from apfsba.storage import pointers
from apfsba.storage.errors import UnknownDialogueError
from apfsba.storage.schema import dialogues, imports, takes
from apfsba.storage.secret import Secret
from apfsba.storage.versions import ancestry

FIRST_IMPORT = 1
_WORD = 2**32
_SCATTER = 2_654_435_761  # A word over the golden ratio, whose multiples spread most evenly.


class Stored(NamedTuple):
    id: int
    digest: str
    role: str
    group: str  # The id of its group's first dialogue, or its own. Those that share it stay together in any split.
    success: bool | None
    from_init: bool  # Whether `init` read it, which spares it the task's rule.
    symbols: str  # A JSON list of stored symbol numbers.
    moment: int
    import_id: int | None
    growth: int  # How often a longer form has replaced it.
    merged: bool  # Whether the manager has it. Only `taken` knows.


def oldest_first(stored: Iterable[Stored]) -> list[Stored]:
    return sorted(stored, key=attrgetter("moment", "id"))


def latest_sample(stored: Iterable[Stored], most: int | None) -> list[Stored]:
    """The latest so many, oldest first. Those of one age are sampled evenly, since a log may be sorted by topic."""
    ranked = sorted(stored, key=lambda one: (-one.moment, -(one.import_id or 0), one.id * _SCATTER % _WORD))
    return oldest_first(ranked[:most])


_FELLOW = dialogues.alias()
_FIRST_OF_GROUP = (
    select(_FELLOW.c.name).where(_FELLOW.c.group_digest == dialogues.c.group_digest).order_by(_FELLOW.c.id)
)
_STORED = select(
    dialogues.c.id,
    dialogues.c.digest,
    dialogues.c.role,
    func.coalesce(_FIRST_OF_GROUP.limit(1).correlate(dialogues).scalar_subquery(), dialogues.c.name),
    dialogues.c.success,
    dialogues.c.import_id.is_(FIRST_IMPORT),
    type_coerce(dialogues.c.symbols, Text),
    dialogues.c.moment,
    dialogues.c.import_id,
    dialogues.c.growth,
)
_WAITING = dialogues.c.waiting == 1


def among(column: ColumnElement[Any], values: Iterable[object]) -> ColumnElement[bool]:
    """`IN` for a list of any length: SQLite limits the number of bound variables."""
    return column.in_(select(func.json_each(json.dumps(list(values))).table_valued("value")))


def numbers_of(connection: Connection, names: Sequence[str]) -> list[int]:
    """The stored numbers of the dialogues with these ids, all of which must exist."""
    names = current_ids(connection, names)
    query = select(dialogues.c.name, dialogues.c.id).where(among(dialogues.c.name, names))
    found: dict[str, int] = dict(connection.execute(query).all())
    for name in names:
        if name not in found:
            raise UnknownDialogueError(name)
    return list(found.values())


def current_ids(connection: Connection, names: Sequence[str]) -> list[str]:
    """The same ids, but for those that release 0.1.0 stored and the upgrade replaced."""
    hashed = list(filter(looks_hashed, names))
    renamed = select(dialogues.c.former, dialogues.c.name).where(dialogues.c.former.is_not(None))
    if not hashed or not connection.execute(renamed.limit(1)).first():
        return list(names)
    secret = Secret.of(connection)
    formers = {secret.hash(name): name for name in hashed} if secret.fingerprint else {}
    found = {
        formers[former]: name for former, name in connection.execute(renamed.where(among(dialogues.c.former, formers)))
    }
    return [found.get(name, name) for name in names]


def _fetch(connection: Connection, query: Select[Any]) -> list[Stored]:
    return list(map(Stored._make, connection.execute(query)))


def waiting(connection: Connection) -> list[Stored]:
    return _fetch(connection, _STORED.add_columns(false()).where(_WAITING).order_by(dialogues.c.id))


def count_waiting(connection: Connection, held_out: bool = False) -> int:
    """All, or only those that are to be held out."""
    query = select(func.count()).where(_WAITING)
    return connection.scalar(query.where((dialogues.c.role + "").in_(HELD_OUT)) if held_out else query) or 0


def held_out(connection: Connection, role: str, version: int, most: int | None) -> list[Stored]:
    """The `latest_sample` of the dialogues of this role that a version's line took."""
    line = takes_of(version).with_only_columns(takes.c.dialogue)
    query = _STORED.add_columns(false()).where(dialogues.c.role == role, dialogues.c.id.in_(line))
    ranks = dialogues.c.moment.desc(), dialogues.c.import_id.desc(), dialogues.c.id * _SCATTER % _WORD
    return oldest_first(_fetch(connection, query.order_by(*ranks).limit(most)))


def takes_of(version: int) -> Select[Any]:
    """The dialogues that a version's line took, and whether each reached the manager."""
    return select(takes.c.dialogue, takes.c.merged).where(takes.c.version.in_(select(ancestry(version).c.id)))


def taken(connection: Connection, version: int, latest: int | None = None) -> list[Stored]:
    """The dialogues behind a version: all, held-out ones too, or the `latest` that each model has, oldest first."""
    line = takes_of(version).subquery()
    query = _STORED.add_columns(line.c.merged).join_from(line, dialogues, dialogues.c.id == line.c.dialogue)
    if latest is None:
        return _fetch(connection, query.order_by(dialogues.c.id))
    newest = query.with_only_columns(dialogues.c.id).order_by(dialogues.c.moment.desc(), dialogues.c.id.desc())
    feeds = line.c.merged, dialogues.c.role.in_(FEED_USER)
    numbers = {number for model in feeds for number in connection.scalars(newest.where(model).limit(latest))}
    return oldest_first(_fetch(connection, query.where(among(dialogues.c.id, numbers))))


def beyond(connection: Connection, version: int, other: int) -> list[int]:
    """The stored numbers of the dialogues that a version's line took and the other's did not."""
    own, others = (set(connection.scalars(takes_of(number))) for number in (version, other))
    return sorted(own - others)


def count_taken(connection: Connection, version: int, names: Iterable[str]) -> int:
    """How many of the dialogues with these ids a version was trained on."""
    line = takes_of(version).with_only_columns(takes.c.dialogue)
    names = current_ids(connection, list(names))
    trained = dialogues.c.id.in_(line), dialogues.c.role.not_in(HELD_OUT)
    return connection.scalar(select(func.count()).where(among(dialogues.c.name, names), *trained)) or 0


def take(connection: Connection, version: int, stored: Sequence[Stored]) -> None:
    """Record that a version took these dialogues, which then wait no longer."""
    if rows := [(version, one.id, one.merged) for one in stored]:
        connection.exec_driver_sql("INSERT INTO takes VALUES (?, ?, ?)", rows)
    set_waiting(connection, (one.id for one in stored), False)


def set_waiting(connection: Connection, numbers: Iterable[int], value: bool) -> None:
    if rows := [(value, number, value) for number in numbers]:
        connection.exec_driver_sql("UPDATE dialogues SET waiting = ? WHERE id = ? AND waiting != ?", rows)


def move_to(connection: Connection, version: int, reason: str, pinned: bool, tried: int | None = None) -> None:
    """Move both pointers. A queued dialogue that the new head already holds must not be counted again.

    A move to the active or the `tried` version undoes nothing that was served, so what only head had taken is queued
    again.
    """
    at = pointers.read(connection)
    if version in (at.active, tried) and version != at.head:
        set_waiting(connection, beyond(connection, at.head, version), True)
    pointers.change(connection, reason, head=version, active=version, pinned=pinned, stale=0, losses=0)
    if connection.scalar(select(takes.c.dialogue).where(takes.c.dialogue.in_(select(dialogues.c.id).where(_WAITING)))):
        held = takes_of(version).with_only_columns(takes.c.dialogue)
        connection.execute(update(dialogues).where(_WAITING, dialogues.c.id.in_(held)).values(waiting=False))


def first_source(connection: Connection) -> str:
    """What `init` read."""
    return connection.scalar(select(imports.c.source).where(imports.c.id == FIRST_IMPORT)) or ""


def labels_of(connection: Connection, version: int) -> int:
    """A number that changes when a label is added or corrected in a version's line."""
    line = takes_of(version).with_only_columns(takes.c.dialogue)
    labelled = dialogues.c.id.in_(line), dialogues.c.success.is_not(None)
    return (
        connection.scalar(
            select(func.sum(dialogues.c.id * (type_coerce(dialogues.c.success, Integer) + 1))).where(*labelled)
        )
        or 0
    )


def growth_of(connection: Connection, version: int) -> int:
    """A number that rises when a dialogue in a version's line gives way to a longer form."""
    line = takes_of(version).with_only_columns(takes.c.dialogue)
    grown = dialogues.c.growth > 0, dialogues.c.id.in_(line)
    return connection.scalar(select(func.sum(dialogues.c.growth)).where(*grown)) or 0


def labels_in(stored: Iterable[Stored]) -> int:
    """What these dialogues add to `labels_of`."""
    return sum(one.id * (one.success + 1) for one in stored if one.success is not None)
