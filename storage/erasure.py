"""Finding and deleting the real dialogues that are to be forgotten."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, exists, select

from apfsba.corpus.roles import HELD_OUT
from apfsba.storage.census import require_imports
from apfsba.storage.dialogues import among, numbers_of
from apfsba.storage.schema import assignments, contexts, dialogues, imports, takes, versions


def find(connection: Connection, names: Sequence[str], import_ids: Sequence[int]) -> list[int]:
    """The stored numbers of the dialogues with these ids, and of those in these imports."""
    require_imports(connection, import_ids)
    chosen = select(dialogues.c.id).where(among(dialogues.c.import_id, import_ids))
    return sorted({*numbers_of(connection, names), *connection.scalars(chosen)})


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
    connection.execute(delete(imports).where(~exists().where(dialogues.c.import_id == imports.c.id)))
