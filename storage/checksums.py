"""The hashes that show whether a version is still what was stored. They are of the values as SQLite holds them."""

import sys
from array import array
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.storage.schema import STORED_SYMBOL_BITS

_SYMBOL_MASK = (1 << STORED_SYMBOL_BITS) - 1
ROW_COLUMNS = "id, root, kind, created, task, settings, policy, fit, checksum, states, edges, simulated, making, users"


def of(*values: object) -> str:
    return _hash(ascii(values))


def _hash(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def of_row(connection: Connection, version: int) -> str:
    """Of a version's own row, apart from the parent and the backlog, which pruning changes."""
    return of(*connection.exec_driver_sql(f"SELECT {ROW_COLUMNS} FROM versions WHERE id = ?", (version,)).one())


class Used(NamedTuple):
    """The stored numbers that some rows of counts refer to."""

    symbols: set[int]
    attributes: set[int]

    @staticmethod
    def by(rows: bytes) -> "Used":
        values = array("q", rows)
        states = set(values[1::5])
        symbols = set(values[2::5])
        for shift in (1, STORED_SYMBOL_BITS + 1):
            symbols |= {(state >> shift) & _SYMBOL_MASK for state in states}
        return Used(symbols, {state >> (2 * STORED_SYMBOL_BITS + 1) for state in states})

    def names(self, connection: Connection) -> str:
        """The acts and attribute names that they stand for."""
        acts = _rows(connection, "speaker, acts, spelling FROM symbols", self.symbols)
        return f"{acts}, {_rows(connection, 'names FROM attributes', self.attributes)}"


def of_counts(connection: Connection, task: int, fit: int, rows: bytes) -> str:
    """Of rows of counts, the names in them, the task and what was fitted.

    `rows` are in key order, each five native 64-bit integers: model, state, symbol, real and simulated.
    """
    return of_parts(rows, Used.by(rows).names(connection), task_and_fit(connection, task, fit))


def task_and_fit(connection: Connection, task: int, fit: int) -> str:
    return f"{_rows(connection, 'source FROM tasks', [task])}, {_rows(connection, 'content FROM fits', [fit])}"


def of_parts(rows: bytes, names: str, texts: str) -> str:
    """As `of_counts`, given `Used.names` and `task_and_fit`, which many versions share."""
    values = array("q", rows)
    if sys.byteorder == "big":
        values.byteswap()
    return _hash(f"({blake2b(values).hexdigest()!a}, {names}, {texts})")


def _rows(connection: Connection, columns: str, numbers: Iterable[int]) -> str:
    query = f"SELECT id, {columns} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return ascii(connection.exec_driver_sql(query, (str(list(numbers)),)).cursor.fetchall())
