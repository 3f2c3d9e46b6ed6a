"""Finding and deleting the real dialogues that are to be forgotten."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select

from apfsba.corpus.roles import HELD_OUT
from apfsba.storage import sightings
from apfsba.storage.census import require_imports
from apfsba.storage.dialogues import among, numbers_of
from apfsba.storage.schema import assignments, contexts, dialogues, imports, symbols, takes, versions
from apfsba.tasks.task import Patterns


class Selection(NamedTuple):
    """The dialogues with these ids, and those that meet all of the other criteria that are given.

    A time or an act alone selects only posted dialogues, so that a slip cannot erase the logs.
    """

    names: Sequence[str] = ()
    imports: Sequence[int] = ()
    groups: Sequence[str] = ()
    acts: Patterns | None = None
    since: float | None = None
    until: float | None = None


def find(connection: Connection, selection: Selection, group_digests: Sequence[str]) -> list[int]:
    """The stored numbers of the selected dialogues."""
    names, import_ids, groups, acts, since, until = selection
    require_imports(connection, import_ids)
    criteria = [among(dialogues.c.import_id, import_ids)] if import_ids else []
    if groups:
        criteria.append(among(dialogues.c.group_digest, group_digests))
    narrowing = [_saying(connection, acts)] if acts else []
    if since is not None:
        narrowing.append(dialogues.c.moment >= since)
    if until is not None:
        narrowing.append(dialogues.c.moment < until)
    if narrowing:
        criteria = [*(criteria or [dialogues.c.import_id.is_(None)]), *narrowing]
    chosen = connection.scalars(select(dialogues.c.id).where(*criteria)).all() if criteria else []
    return sorted({*numbers_of(connection, names), *chosen})


def _saying(connection: Connection, patterns: Patterns) -> ColumnElement[bool]:
    stored = connection.execute(select(symbols.c.id, symbols.c.acts).where(symbols.c.acts.is_not(None)))
    numbers = [number for number, acts in stored if acts and patterns.match(tuple(acts))]
    turn = func.json_each(dialogues.c.symbols).table_valued("value")
    return exists().select_from(turn).where(among(turn.c.value, numbers))


def holders(connection: Connection, numbers: Sequence[int]) -> list[int]:
    """The versions whose line counted any of these dialogues."""
    training = select(dialogues.c.id).where(among(dialogues.c.id, numbers), dialogues.c.role.not_in(HELD_OUT))
    found = set(connection.scalars(select(takes.c.version).where(takes.c.dialogue.in_(training)).distinct()))
    for number, parent, root in connection.execute(
        select(versions.c.id, versions.c.parent, versions.c.root).order_by("id")
    ):
        if parent in found and number != root:
            found.add(number)
    return sorted(found)


def erase(connection: Connection, numbers: Sequence[int]) -> None:
    """Delete dialogues, and the imports that this empties."""
    connection.execute(delete(takes).where(among(takes.c.dialogue, numbers)))
    connection.execute(delete(contexts).where(among(contexts.c.dialogue, numbers)))
    connection.execute(delete(assignments).where(among(assignments.c.dialogue, numbers)))
    connection.execute(delete(dialogues).where(among(dialogues.c.id, numbers)))
    sightings.clear(connection)
    connection.execute(delete(imports).where(~exists().where(dialogues.c.import_id == imports.c.id)))
