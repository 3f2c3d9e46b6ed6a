"""A version's model, saved and loaded."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from hashlib import blake2b
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert, select, update

from apfsba.automaton.arrays import Ints
from apfsba.automaton.calls import Calls
from apfsba.automaton.model import Model
from apfsba.automaton.space import Space
from apfsba.corpus.settings import Settings
from apfsba.storage import counts, dialogues, names, schema, versions
from apfsba.storage.database import Database
from apfsba.storage.dialogues import Stored
from apfsba.storage.errors import StorageError
from apfsba.storage.versions import Version

FITTED_CALLS = 5_000
"""Whatever is fitted to whole calls, and not counted, sees the latest so many."""


def _hash(value: object) -> str:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).hexdigest()


def _checksum(connection: Connection, rows: Ints, task: int, settings: Settings, policy: str, fitted: object) -> str:
    source = connection.scalar(select(schema.tasks.c.source).where(schema.tasks.c.id == task))
    return _hash([counts.digest(connection, rows), source, asdict(settings), policy, fitted])


def save(
    connection: Connection, model: Model, policy: str, parent: Version | None, kind: str, **columns: Any
) -> Version:
    """Store a new version. One of the kind "session" continues its parent's line, and any other begins a line."""
    rows, task = counts.encode(connection, model.manager, model.user), versions.store_task(connection, model.space.task)
    line = parent if kind == "session" else None
    stored, backlog = counts.changes(rows, counts.read(connection, line.id), line.backlog) if line else (rows, 0)
    fit = select(schema.fits.c.id).where(schema.fits.c.digest == _hash(model.fitted))
    if connection.scalar(fit) is None:
        connection.execute(insert(schema.fits).values(digest=_hash(model.fitted), content=model.fitted))
    states, edges = model.manager.size()
    added = insert(schema.versions).values(
        parent=parent and parent.id,
        root=line.root if line else 0,
        kind=kind,
        task=task,
        settings=asdict(model.settings),
        policy=policy,
        fit=fit.scalar_subquery(),
        backlog=backlog,
        checksum=_checksum(connection, rows, task, model.settings, policy, model.fitted),
        states=states,
        edges=edges,
        **columns,
    )
    number = connection.execute(added.returning(schema.versions.c.id)).scalar_one()
    if not line:
        connection.execute(update(schema.versions).where(schema.versions.c.id == number).values(root=number))
    counts.write(connection, number, stored)
    return versions.get(connection, number)


def checked(connection: Connection, version: Version) -> tuple[Ints, dict[str, Any]]:
    """A version's rows of counts and its fitted values, provided that they are what was stored."""
    rows = counts.read(connection, version.id)
    fitted: Any = connection.scalar(select(schema.fits.c.content).where(schema.fits.c.id == version.fit))
    if _checksum(connection, rows, version.task, version.settings, version.policy, fitted) != version.checksum:
        raise StorageError(f"version {version.id} does not match its checksum; roll back, or restore a backup")
    return rows, fitted


def load(database: Database, connection: Connection, version: Version, space: Space | None = None) -> Model:
    """A version's model. Versions of one task that are to be compared share a `space`."""
    space = space or Space(versions.task(connection, version.task))
    rows, fitted = checked(connection, version)
    manager, user = counts.decode(connection, rows, space)

    @cache
    def behind_manager() -> Calls:
        with database.read() as later:
            return calls(later, space, [one for one in dialogues.taken(later, version.id, FITTED_CALLS) if one.merged])

    return Model(version.settings, manager, user, behind_manager, fitted)


def open_version(database: Database, name: int | str | None = None) -> tuple[Version, Model]:
    """The version with this number or tag, by default the active one, and its model."""
    with database.read() as connection:
        version = versions.get(connection, name)
        return version, load(database, connection, version)


def calls(connection: Connection, space: Space, stored: Sequence[Stored]) -> Calls:
    """Stored dialogues as paths through a space."""
    symbol = np.array(names.read_symbols(connection, space.alphabet))
    texts = [one.symbols[1:-1] for one in stored]
    lengths = np.array([text.count(",") + 1 for text in texts], np.int64)
    return Calls.walk(space, symbol[np.fromstring(",".join(texts), np.int64, sep=",")], lengths)
