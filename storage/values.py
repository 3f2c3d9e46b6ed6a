"""Values that a changed task keeps and the stored dialogues lack, restored from their source files."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from apfsba.corpus.acts import split_act
from apfsba.storage.schema import dialogues, imports, symbols


class Lacking(NamedTuple):
    name: str
    source: str | None  # Of its import.
    kept: frozenset[str]
    slots: frozenset[str]  # Those that it mentions, and whose values were dropped.


def lacking(connection: Connection, wanted: Iterable[str]) -> list[Lacking]:
    """The stored dialogues that may have had values for these slots."""
    wanted = frozenset(wanted)
    listed = connection.execute(select(symbols.c.id, symbols.c.acts)).all() if wanted else []
    slots = {number: wanted & {split_act(act).slot for act in acts or ()} for number, acts in listed}
    if not any(slots.values()):
        return []
    found = []
    query = select(dialogues.c.name, imports.c.source, dialogues.c.kept, dialogues.c.symbols).outerjoin(imports)
    for name, source, kept, turns in connection.execute(query.order_by(dialogues.c.id)):
        if dropped := frozenset().union(*(slots.get(turn, ()) for turn in set(turns))).difference(kept):
            found.append(Lacking(name, source, frozenset(kept), dropped))
    return found
