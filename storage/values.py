"""Values that a changed task keeps and the stored dialogues lack, restored from their source files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from apfsba.corpus.acts import split_act
from apfsba.storage import pointers, versions
from apfsba.storage.dialogues import takes_of
from apfsba.storage.schema import dialogues, imports, symbols, takes
from apfsba.tasks.task import Task


class Lacking(NamedTuple):
    id: int
    name: str
    source: str | None  # Of its import.
    kept: frozenset[str]
    slots: frozenset[str]  # Those that it mentions, and whose values were dropped.


def lacking(connection: Connection, wanted: Iterable[str], *where: ColumnElement[bool]) -> list[Lacking]:
    """The stored dialogues that may have had values for these slots."""
    wanted = frozenset(wanted)
    if not wanted:
        return []
    columns = dialogues.c.id, dialogues.c.name, imports.c.source, dialogues.c.kept, dialogues.c.symbols
    query = select(*columns).outerjoin(imports).where(dialogues.c.kept != sorted(wanted), *where)
    rows = connection.execute(query.order_by(dialogues.c.id)).all()
    listed = connection.execute(select(symbols.c.id, symbols.c.acts)).all() if rows else []
    slots = {number: wanted & {split_act(act).slot for act in acts or ()} for number, acts in listed}
    found = []
    for number, name, source, kept, turns in rows:
        if dropped := frozenset().union(*(slots.get(turn, ()) for turn in set(turns))).difference(kept):
            found.append(Lacking(number, name, source, frozenset(kept), dropped))
    return found


def awaited(connection: Connection) -> list[Lacking]:
    """The waiting dialogues that lack values which head's task keeps. They wait until the values are supplied."""
    return _lacking_for_head(connection, dialogues.c.waiting == 1)


def restorable(connection: Connection) -> list[Lacking]:
    """`awaited`, and the set-aside dialogues that would join them if they were queued again."""
    line = takes_of(pointers.read(connection).head).with_only_columns(takes.c.dialogue)
    return _lacking_for_head(connection, dialogues.c.id.not_in(line))


def _lacking_for_head(connection: Connection, where: ColumnElement[bool]) -> list[Lacking]:
    head = versions.get(connection, pointers.read(connection).head)
    return lacking(connection, versions.task(connection, head.task).keep_values, where)


def with_stored_values(task: Task, found: Iterable[Lacking]) -> Task:
    """The task under which to read their sources. Values that were stored stay, since other versions need them."""
    return replace(task, keep_values=task.keep_values.union(*(one.kept for one in found)))


def advice(found: Sequence[Lacking]) -> str:
    """Why these dialogues go on waiting, and what to do about it. It is empty if there are none."""
    if not found:
        return ""
    slots = ", ".join(sorted({slot for one in found for slot in one.slots}))
    return (
        f"{len(found):,} left waiting, stored without the values of {slots} that the task keeps: "
        "`apfsba ingest` their files again, or take them as they are with `apfsba learn --allow-missing`"
    )
