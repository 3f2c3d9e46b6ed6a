"""The hashes that show whether a version is still what was stored. They are of the values as SQLite holds them."""

import sys
from array import array
from hashlib import blake2b

from sqlalchemy import Connection

from apfsba.storage.schema import STORED_SYMBOL_BITS

_SYMBOL_MASK = (1 << STORED_SYMBOL_BITS) - 1
_ROW_COLUMNS = "id, root, kind, created, task, settings, policy, fit, checksum, states, edges, simulated, making, users"


def of(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=16).hexdigest()


def of_row(connection: Connection, version: int) -> str:
    """Of a version's own row, apart from the parent and the backlog, which pruning changes."""
    return of(*connection.exec_driver_sql(f"SELECT {_ROW_COLUMNS} FROM versions WHERE id = ?", (version,)).one())


def of_counts(connection: Connection, task: int, fit: int, rows: bytes) -> str:
    """Of rows of counts, the acts and attribute names that their numbers stand for, the task and what was fitted.

    `rows` are in key order, each five native 64-bit integers: model, state, symbol, real and simulated.
    """
    values = array("q", rows)
    states = set(values[1::5])
    symbols = set(values[2::5])
    for shift in (1, STORED_SYMBOL_BITS + 1):
        symbols |= {(state >> shift) & _SYMBOL_MASK for state in states}
    attributes = {state >> (2 * STORED_SYMBOL_BITS + 1) for state in states}
    if sys.byteorder == "big":
        values.byteswap()
    parts: list[object] = [blake2b(values).hexdigest()]
    for columns, numbers in (
        ("speaker, acts, spelling FROM symbols", symbols),
        ("names FROM attributes", attributes),
        ("source FROM tasks", [task]),
        ("content FROM fits", [fit]),
    ):
        query = f"SELECT id, {columns} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        parts.append(connection.exec_driver_sql(query, (str(list(numbers)),)).cursor.fetchall())
    return of(*parts)
