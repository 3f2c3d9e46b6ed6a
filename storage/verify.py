"""Checking a whole database."""

from collections.abc import Callable, Iterator

from sqlalchemy import Connection, func, select

from apfsba.storage import dialogues, models, pointers, schema, versions
from apfsba.storage.errors import StorageError


def faults(connection: Connection, advance: Callable[[int, int], None] = lambda *_: None) -> Iterator[str]:
    """Everything that is wrong. `advance` is told how many versions have been checked, and of how many."""
    damage = [text for text in connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars() if text != "ok"]
    yield from (f"SQLite finds the file damaged: {text}" for text in damage)
    if damage:
        return
    broken = connection.exec_driver_sql("SELECT DISTINCT `table`, parent FROM pragma_foreign_key_check")
    yield from (f"a row of {table} refers to a missing row of {parent}" for table, parent in broken)
    line = dialogues.takes_of(pointers.read(connection).head).subquery()
    if twice := connection.scalar(select(func.count(line.c.dialogue) - func.count(line.c.dialogue.distinct()))):
        yield f"head counts {twice} dialogues more than once"
    numbers = connection.scalars(select(schema.versions.c.id).order_by("id")).all()
    for done, number in enumerate(numbers, 1):
        try:
            models.checked(connection, versions.get(connection, number))
        except (StorageError, ValueError, TypeError):
            yield f"version {number} does not match its checksum"
        advance(done, len(numbers))
