"""Storing real dialogues, as symbols and once each."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import cycle
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert

from apfsba.automaton.alphabet import Alphabet
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.errors import excerpt
from apfsba.corpus.roles import assign_role
from apfsba.corpus.settings import Settings
from apfsba.corpus.task import Task, counted_turns
from apfsba.storage import names, pointers
from apfsba.storage.errors import ConflictError
from apfsba.storage.schema import imports

_AT_ONCE = 500
_INSERT = """INSERT INTO dialogues (name, digest, import_id, kept, role, group_digest, success, served_by, completed,
length, time, waiting, symbols) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?)"""


class Reduced(NamedTuple):
    """A dialogue without its text and values."""

    name: str
    digest: str
    role: str | None
    group: str | None
    success: bool | None
    served_by: int | None
    completed: bool | None
    length: int
    time: str | None
    symbols: tuple[int, ...]
    origin: str


class Receipt(NamedTuple):
    queued: int
    duplicates: int
    turns: int
    import_id: int | None


class Intake:
    """Dialogues on their way in. They are read and reduced first, so that the write lock is held only to store."""

    def __init__(self, task: Task, dialogues: Iterable[Dialogue]) -> None:
        self.task, self.alphabet = task, Alphabet(task.keep_values)
        self.reduced: dict[str, Reduced] = {}
        self._read, self._kept = 0, json.dumps(sorted(task.keep_values))
        for self._read, dialogue in enumerate(dialogues, 1):
            one = self._reduce(dialogue)
            first = self.reduced.setdefault(one.name, one)
            if first.digest != one.digest:
                raise _conflict(one, f"has the id of the one at {first.origin}, but other content")

    def _reduce(self, dialogue: Dialogue) -> Reduced:
        completed = dialogue.success
        if completed is None and dialogue.version:
            completed = self.task.passes(dialogue.turns)
        return Reduced(
            str(dialogue.id),
            dialogue.digest(),
            dialogue.role,
            dialogue.group and blake2b(dialogue.group.encode(), digest_size=12).hexdigest(),
            dialogue.success,
            dialogue.version,
            completed,
            counted_turns(dialogue.turns),
            dialogue.time,
            tuple(map(self.alphabet.add, cycle((SYSTEM, USER)), dialogue.turns)),
            dialogue.origin,
        )

    def store(self, connection: Connection, settings: Settings, source: str | None = None) -> Receipt:
        """Queue the new dialogues. With a `source` they form an import, which can be forgotten as a whole."""
        known = self._known(connection)
        new = [one for one in self.reduced.values() if one.name not in known]
        import_id = None
        if new:
            if source is not None:
                import_id = connection.scalar(insert(imports).values(source=source).returning(imports.c.id))
            roles = roles_of(new, settings, _group_roles(connection, new))
            rows = [
                (one.name, one.digest, import_id, self._kept, role, *one[3:9], text)
                for one, role, text in zip(new, roles, self._texts(connection, new), strict=True)
            ]
            connection.exec_driver_sql(_INSERT, rows)
            pointers.wake(connection)
        return Receipt(len(new), self._read - len(new), sum(one.length for one in new), import_id)

    def restore(self, connection: Connection) -> None:
        """Replace the symbols of the dialogues that are stored already, and store no others."""
        known = [self.reduced[name] for name in self._known(connection)]
        rows = [(self._kept, text, one.name) for one, text in zip(known, self._texts(connection, known), strict=True)]
        if rows:
            connection.exec_driver_sql("UPDATE dialogues SET kept = ?, symbols = ? WHERE name = ?", rows)

    def _known(self, connection: Connection) -> dict[str, str]:
        known = dict(_lookup(connection, "SELECT name, digest FROM dialogues WHERE name", list(self.reduced)))
        for name, digest in known.items():
            if self.reduced[name].digest != digest:
                raise _conflict(self.reduced[name], "has the id of a stored one, but other content")
        return known

    def _texts(self, connection: Connection, reduced: Iterable[Reduced]) -> Iterator[str]:
        """Each dialogue's symbols as they are stored."""
        number = list(map(str, names.store_symbols(connection, self.alphabet, range(len(self.alphabet))))).__getitem__
        return (f"[{','.join(map(number, one.symbols))}]" for one in reduced)


def _conflict(one: Reduced, cause: str) -> ConflictError:
    return ConflictError(f"{one.origin}{': ' if one.origin else ''}the dialogue {excerpt(one.name)} {cause}")


def _lookup(connection: Connection, query: str, keys: list[str]) -> Iterator[tuple[Any, Any]]:
    for start in range(0, len(keys), _AT_ONCE):
        some = tuple(keys[start : start + _AT_ONCE])
        yield from connection.exec_driver_sql(f"{query} IN ({','.join('?' * len(some))})", some).all()


def _group_roles(connection: Connection, new: list[Reduced]) -> dict[str | None, str]:
    groups = list({one.group for one in new if one.group})
    return dict(_lookup(connection, "SELECT DISTINCT group_digest, role FROM dialogues WHERE group_digest", groups))


def roles_of(new: Collection[Reduced], settings: Settings, settled: Mapping[str | None, str]) -> list[str]:
    """Each dialogue's role: its own, or its group's (perhaps `settled` earlier), or else one drawn by a hash."""
    of_group = dict(settled)
    for one in new:
        if one.role and one.group and (role := of_group.setdefault(one.group, one.role)) != one.role:
            raise _conflict(one, f"has the role {one.role}, but its group has {role}, and a group is never split")
    return [
        one.role or of_group.get(one.group) or assign_role(one.group or one.name, settings.split, settings.seed)
        for one in new
    ]
