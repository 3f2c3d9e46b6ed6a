"""A version's model, saved and loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import Connection

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Floats, Ints
from apfsba.automaton.dialogues import Contexts, Dialogues, no_contexts
from apfsba.automaton.model import Model
from apfsba.automaton.outcomes import Labelled
from apfsba.automaton.space import Space
from apfsba.corpus.context import recall, slots_given
from apfsba.corpus.dialogue import USER
from apfsba.corpus.roles import FEED_MANAGER
from apfsba.storage import checksums, contexts, counts, dialogues, names, versions
from apfsba.storage.database import Database
from apfsba.storage.dialogues import Stored
from apfsba.storage.errors import damaged, damaged_version
from apfsba.storage.fits import read_fit, store_fit
from apfsba.storage.provenance import Provenance, Tally
from apfsba.storage.versions import Name, Version

FITTED_DIALOGUES = 5_000
"""Whatever is fitted to whole dialogues, and not counted, sees the latest so many that its model has."""


def save(
    connection: Connection,
    model: Model,
    policy: str,
    parent: Version | None,
    kind: str,
    *,
    simulated: int,
    provenance: Provenance,
    users: dict[str, Tally],
) -> Version:
    """Store a new version. One of the kind "session" continues its parent's line, and any other begins a line."""
    rows = counts.encode(connection, model.manager, model.user, model.failed)
    task = versions.store_task(connection, model.space.task)
    line = versions.get(connection, parent.id) if parent and kind == "session" else None
    stored, backlog = counts.changes(rows, counts.read(connection, line.id), line.backlog) if line else (rows, 0)
    fit = store_fit(connection, model.fitted)
    states, edges = model.manager.size()
    version = versions.add(
        connection,
        line.root if line else None,
        parent=parent and parent.id,
        kind=kind,
        task=task,
        settings=asdict(model.settings),
        policy=policy,
        fit=fit,
        backlog=backlog,
        checksum=checksums.of_counts(connection, task, fit, rows.tobytes()),
        states=states,
        edges=edges,
        simulated=simulated,
        provenance=provenance,
        users=users,
    )
    counts.write(connection, version.id, stored)
    return version


def checked(connection: Connection, version: Version) -> tuple[Ints, dict[str, Any]]:
    """A version's rows of counts and its fitted values, provided that they are what was stored."""
    try:
        rows = counts.read(connection, version.id)
    except (ValueError, TypeError, OverflowError):
        raise damaged_version(version.id) from None
    if checksums.of_counts(connection, version.task, version.fit, rows.tobytes()) != version.checksum:
        raise damaged_version(version.id)
    return rows, read_fit(connection, version.fit)


def load(database: Database, connection: Connection, version: Version, space: Space | None = None) -> Model:
    """A version's model. Versions of one task that are to be compared share a `space`."""
    space = space or Space(versions.task(connection, version.task))
    rows, fitted = checked(connection, version)
    manager, user, failed = counts.decode(connection, rows, space)

    @cache
    def behind_manager() -> Dialogues:
        with database.read() as later:
            taken = dialogues.taken(later, version.id, FITTED_DIALOGUES)
            merged = [one for one in taken if is_example(one, version.settings.paper)]
            return encode(later, space, merged[-FITTED_DIALOGUES:])

    @cache
    def labelled() -> Labelled:
        with database.read() as later:
            taken = dialogues.taken(later, version.id, FITTED_DIALOGUES)
            known = [one for one in taken if one.success is not None and one.role in FEED_MANAGER]
            return Labelled.of(encode(later, space, known), [one.success for one in known])

    return Model(version.settings, manager, user, failed, behind_manager, fitted, labelled)


def is_example(one: Stored, paper: bool) -> bool:
    """Whether a taken dialogue shows what to say. A label that came after the gate's verdict overrides it."""
    return one.merged if paper or one.success is None else one.success and one.role in FEED_MANAGER


def open_version(database: Database, name: Name = None) -> tuple[Version, Model]:
    """The version with this number or tag, by default the active one, and its model."""
    with database.read() as connection:
        version = versions.get(connection, name)
        return version, load(database, connection, version)


def encode(connection: Connection, space: Space, stored: Sequence[Stored], *, with_contexts: bool = True) -> Dialogues:
    """Stored dialogues as paths through a space. Contexts are slow to read, so they can be left out."""
    texts = [one.symbols[1:-1] for one in stored]
    lengths = np.array([text.count(",") + 1 for text in texts], np.int64)
    try:
        said = names.read_symbols(connection, space.alphabet, np.fromstring(",".join(texts), np.int64, sep=","))
    except (ValueError, IndexError):
        raise damaged("a stored dialogue") from None
    if len(said) != lengths.sum() or (said <= END).any():
        raise damaged("a stored dialogue")
    needed = with_contexts or space.task.signal_tests
    packed = contexts.read(connection, [one.id for one in stored]) if needed else {}
    found = _contexts(space, said, lengths, [packed.get(one.id) for one in stored]) if packed else None
    return replace(Dialogues.walk(space, said, lengths), contexts=found, moments=_moments(stored))


def _moments(stored: Sequence[Stored]) -> Floats:
    """(dialogue,) Imports and posts of the same second are set a microsecond apart, so that speed changes no result."""
    columns = [(one.moment, one.id, one.import_id or -one.id) for one in stored]
    seconds, numbers, arrivals = np.array(columns, np.int64).reshape(-1, 3).T
    order = np.lexsort((numbers, seconds))
    earlier = np.diff(arrivals[order], prepend=0).astype(np.bool_).cumsum()
    moments = seconds.astype(np.float64)
    moments[order] += 1e-6 * (earlier - earlier[seconds[order].searchsorted(seconds[order])])
    return moments


def _contexts(space: Space, said: Ints, lengths: Ints, packed: list[bytes | None]) -> Contexts:
    """(step,) What the manager would have been told at each of the system's steps.

    The user's turns in `said` gain the markers of the task's tests that their signals meet.
    """
    alphabet = space.alphabet
    found = no_contexts(len(said) + len(lengths))
    symbols = said.tolist()
    slots = {symbol: slots_given(alphabet.acts(symbol)) for symbol in set(symbols)}
    for number, (content, end, length) in enumerate(
        zip(packed, lengths.cumsum().tolist(), lengths.tolist(), strict=True)
    ):
        if content is None:
            continue
        first = end - length  # In `said`. Among the steps, each earlier dialogue also has its ending.
        found[first + number], *later = contexts.unpack(content, length)
        memory: Mapping[str, float] = {}
        for heard, given in zip(range(first + 1, end, 2), later, strict=True):
            memory, found[heard + number + 1] = recall(memory, given, slots[symbols[heard]])
            if markers := space.task.markers(found[heard + number + 1].signals):
                said[heard] = alphabet.add(USER, alphabet.spellings[symbols[heard]] + markers)
    return found
