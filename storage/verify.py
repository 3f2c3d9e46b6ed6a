"""Checking a whole database."""

from collections.abc import Callable, Iterator

from sqlalchemy import Connection, func, select

from apfsba.storage import contexts, dialogues, kept_tests, names, pointers, schema, trials
from apfsba.storage.version_checks import verdicts

# A read-only connection ignores CHECK constraints, even in `integrity_check`.
_ALTERED_STATES = f"SELECT count(*) FROM states WHERE NOT ({schema.PACKED_STATE})"
_UNREADABLE_DIALOGUES = """SELECT count(*) FROM dialogues WHERE CASE WHEN json_valid(symbols) THEN
json_array_length(symbols) = 0 OR EXISTS (
    SELECT * FROM json_each(dialogues.symbols) AS turn LEFT JOIN symbols AS known ON known.id = turn.value
    WHERE known.speaker IS NOT turn.key % 2
) ELSE 1 END"""


def faults(connection: Connection, advance: Callable[[int, int], None] = lambda *_: None) -> Iterator[str]:
    """Everything that is wrong. `advance` is told how many versions have been checked, and of how many."""
    damage = [text for text in connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars() if text != "ok"]
    yield from (f"SQLite finds the file damaged: {text}" for text in damage)
    if damage:
        return
    yield from _row_faults(connection)
    total = connection.scalar(select(func.count(schema.versions.c.id))) or 0
    for done, (number, is_sound) in enumerate(verdicts(connection), 1):
        if not is_sound:
            yield f"version {number} does not match its checksum"
        advance(done, total)


def _row_faults(connection: Connection) -> Iterator[str]:
    broken = connection.exec_driver_sql("SELECT DISTINCT `table`, parent FROM pragma_foreign_key_check").all()
    yield from (f"a row of {table} refers to a missing row of {parent}" for table, parent in broken)
    if altered := connection.exec_driver_sql(_ALTERED_STATES).scalar():
        yield f"states whose parts do not match their id: {altered:,}"
    if altered := names.count_altered(connection):
        yield f"symbols whose acts do not match their spelling: {altered:,}"
    if altered := connection.exec_driver_sql(_UNREADABLE_DIALOGUES).scalar():
        yield f"dialogues whose turns cannot be read: {altered:,}"
    if altered := contexts.count_unreadable(connection):
        yield f"dialogues whose signals, allowed acts and probabilities cannot be read: {altered:,}"
    yield from trials.faults(connection)
    yield from kept_tests.faults(connection)
    line = dialogues.takes_of(pointers.read(connection).head).subquery()
    if twice := connection.scalar(select(func.count(line.c.dialogue) - func.count(line.c.dialogue.distinct()))):
        yield f"dialogues that head counts more than once: {twice:,}"
