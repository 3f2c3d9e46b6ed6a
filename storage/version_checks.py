"""Checking every version against its checksums. Each is built on its parent, so the cost follows what changed."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from apfsba.automaton.arrays import Ints
from apfsba.storage import checksums, counts, versions
from apfsba.storage.checksums import Used
from apfsba.storage.counts import COUNTS
from apfsba.storage.errors import StorageError

_VERSIONS = f"""SELECT id, parent, backlog, task, fit, checksum, seal, {checksums.ROW_COLUMNS}
FROM versions ORDER BY id"""
_OWN_ROWS = "SELECT model, state, symbol, real, simulated FROM counts WHERE version = ? ORDER BY model, state, symbol"
_KEPT_PARENTS = 4


class _Counts(NamedTuple):
    rows: Ints  # As `counts.read` gives them.
    keys: np.ndarray[tuple[int], np.dtype[np.bytes_]]  # (row,) They sort as the rows do.
    used: Used
    names: str


def verdicts(connection: Connection) -> Iterator[tuple[int, bool]]:
    """Each version's number, and whether it is sound."""
    built: LRUCache[int, _Counts] = LRUCache(_KEPT_PARENTS)
    sound_tasks = set()
    texts = lru_cache(1)(partial(checksums.task_and_fit, connection))
    for number, parent, backlog, task, fit, checksum, seal, *row in connection.exec_driver_sql(_VERSIONS):
        try:
            if task not in sound_tasks:
                versions.task_source(connection, task)
                sound_tasks.add(task)
            own = built[number] = _build(connection, number, built.get(parent) if backlog > 0 else None)
        except (StorageError, ValueError, TypeError, OverflowError):
            yield number, False
            continue
        found = checksums.of_parts(own.rows.tobytes(), own.names, texts(task, fit))
        yield number, (found, checksums.of(*row)) == (checksum, seal)


def _build(connection: Connection, version: int, parent: _Counts | None) -> _Counts:
    if parent is None:
        rows = counts.read(connection, version)
        used = Used.by(rows.tobytes())
        return _Counts(rows, _keys(rows), used, used.names(connection))
    changed = connection.exec_driver_sql(_OWN_ROWS, (version,)).cursor.fetchall()
    changes = np.fromiter(chain.from_iterable(changed), np.int64).reshape(-1, 5)
    keys = _keys(changes)
    places = parent.keys.searchsorted(keys)
    new = parent.keys.take(places, mode="clip") != keys
    rows = parent.rows.copy()
    rows[places[~new]] = changes[~new]
    if not new.any():
        return parent._replace(rows=rows)
    added = Used.by(changes[new].tobytes())
    used = Used(parent.used.symbols | added.symbols, parent.used.attributes | added.attributes)
    return _Counts(
        np.insert(rows, places[new], changes[new], axis=0),
        np.insert(parent.keys, places[new], keys[new]),
        used,
        parent.names if used == parent.used else used.names(connection),
    )


def _keys(rows: Ints) -> np.ndarray[tuple[int], np.dtype[np.bytes_]]:
    return rows[:, :COUNTS].astype(">i8").view(f"S{8 * COUNTS}").ravel()
