"""The hashes that show whether a version is still what was stored. They are of the values as SQLite holds them."""

from collections.abc import Iterable
from hashlib import blake2b

from sqlalchemy import Connection

_SEALED = "id, root, kind, created, task, settings, policy, fit, checksum, states, edges, simulated, making, users"


def of(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=16).hexdigest()


def of_row(connection: Connection, version: int) -> str:
    """Of a version's own row, apart from the parent and the backlog, which pruning changes."""
    return of(*connection.exec_driver_sql(f"SELECT {_SEALED} FROM versions WHERE id = ?", (version,)).one())


def content(
    connection: Connection, task: int, fit: int, rows: bytes, symbols: Iterable[int], attributes: Iterable[int]
) -> str:
    """Of rows of counts, the acts and attribute names that their numbers stand for, the task and what was fitted."""
    parts: list[object] = [blake2b(rows).hexdigest()]
    for columns, numbers in (
        ("speaker, acts, spelling FROM symbols", symbols),
        ("names FROM attributes", attributes),
        ("source FROM tasks", [task]),
        ("content FROM fits", [fit]),
    ):
        query = f"SELECT id, {columns} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        parts.append(connection.exec_driver_sql(query, (str(list(numbers)),)).cursor.fetchall())
    return of(*parts)
