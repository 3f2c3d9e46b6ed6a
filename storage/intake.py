"""Storing real dialogues, as symbols and once each."""

import json
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import cycle
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert

from apfsba.automaton.alphabet import Alphabet
from apfsba.automaton.settings import Settings
from apfsba.corpus import times
from apfsba.corpus.coverage import Coverage, cover
from apfsba.corpus.dialogue import SYSTEM, USER, Dialogue
from apfsba.corpus.roles import DEFAULT_SPLIT, HELD_OUT, assign_role
from apfsba.errors import excerpt
from apfsba.storage import contexts, examples, names, outcomes, pointers
from apfsba.storage.errors import ConflictError
from apfsba.storage.schema import imports
from apfsba.tasks.task import Task, counted_turns

_AT_ONCE = 500
_INSERT = """INSERT INTO dialogues (name, digest, import_id, kept, role, group_digest, success, served_by, completed,
length, time, moment, policy, keyed, waiting, symbols) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?)"""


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
    moment: int
    policy: str | None
    keyed: bool
    symbols: tuple[int, ...]
    origin: str
    handwritten: bool
    contexts: bytes | None
    relabelled: tuple[str, ...]  # If it is labelled, its digests with no label and with the opposite one.


class Receipt(NamedTuple):
    queued: int
    duplicates: int
    turns: int
    import_id: int | None
    kept_for_training: int = 0  # Dialogues that the split would have held out.
    unlearned_acts: int = 0  # User acts that only held-out dialogues have.
    labelled: int = 0  # Stored dialogues that gained a label.
    gained_context: int = 0  # Stored dialogues that gained signals, allowed acts or probabilities.


class Intake:
    """Dialogues on their way in. They are read and reduced first, so that the write lock is held only to store."""

    def __init__(self, task: Task, dialogues: Iterable[Dialogue]) -> None:
        self.task, self.alphabet = task, Alphabet(task.keep_values)
        self.reduced: dict[str, Reduced] = {}
        self._read, self._kept = 0, json.dumps(sorted(task.keep_values))
        self._now = int(time.time())
        self.added: list[str] = []  # The ids that `store` found to be new.
        for self._read, dialogue in enumerate(dialogues, 1):
            one = self._reduce(dialogue)
            first = self.reduced.setdefault(one.name, one)
            if first.success is None and first.digest in one.relabelled:
                self.reduced[one.name] = one._replace(contexts=first.contexts or one.contexts)
            elif first.digest != one.digest and not (one.success is None and one.digest in first.relabelled):
                raise _conflict(one, f"has the id of the one at {first.origin}, but other content")

    def _reduce(self, dialogue: Dialogue) -> Reduced:
        completed = dialogue.success
        if completed is None and dialogue.version:
            completed = self.task.passes(self.task.marked(dialogue))
        labels = (None,) if dialogue.success is None else (dialogue.success, None, not dialogue.success)
        digest, *relabelled = dialogue.digests(*labels)
        when = times.parse(dialogue.time, dialogue.day_first)
        return Reduced(
            str(dialogue.id),
            digest,
            dialogue.role,
            dialogue.group and blake2b(dialogue.group.encode(), digest_size=12).hexdigest(),
            dialogue.success,
            dialogue.version,
            completed,
            counted_turns(dialogue.turns),
            when.isoformat() if when else None,
            times.moment(when, self._now),
            dialogue.policy,
            dialogue.key is not None,
            tuple(map(self.alphabet.add, cycle((SYSTEM, USER)), dialogue.turns)),
            dialogue.origin,
            dialogue.handwritten,
            contexts.pack(dialogue.contexts),
            tuple(relabelled),
        )

    def store(
        self, connection: Connection, settings: Settings, source: str | None, head: int | None, split_given: bool
    ) -> Receipt:
        """Queue the new dialogues. With a `source` they form an import, which can be forgotten as a whole.

        Hand-written ones, and keyed outcomes, which have judged a version already, are split only if the user chose
        the split. `head` is None in a new database.
        """
        known = self._known(connection)
        new = [one for one in self.reduced.values() if one.name not in known]
        self.added = [one.name for one in new]
        labelled = self._label(connection, known)
        if gained := _add_contexts(connection, map(self.reduced.__getitem__, known)):
            pointers.wake(connection)
        if not new:
            return Receipt(0, self._read, 0, None, labelled=labelled, gained_context=gained)
        import_id = None
        if source is not None:
            import_id = connection.scalar(insert(imports).values(source=source).returning(imports.c.id))
        settled = _group_roles(connection, new)
        if not (split_given or settings.paper or settings.split != DEFAULT_SPLIT):
            fixed = _fixed_groups(new, settled)
            unsplit = (one for one in new if one.handwritten or (one.keyed and one.success is not None))
            settled |= {_group(one): "train" for one in unsplit if _group(one) not in fixed}
        roles = roles_of(new, settings, settled)
        coverage = Coverage(frozenset(), 0)
        if not settings.paper:
            coverage = self._coverage(connection, head, new, roles, _fixed_groups(new, settled))
        kept = [_group(one) in coverage.kept for one in new]
        rows = [
            (one.name, one.digest, import_id, self._kept, "train" if keep else role, *one[3:12], text)
            for one, role, keep, text in zip(new, roles, kept, self._texts(connection, new), strict=True)
        ]
        connection.exec_driver_sql(_INSERT, rows)
        _add_contexts(connection, new)
        pointers.wake(connection)
        turns = sum(one.length for one in new)
        duplicates = self._read - len(new)
        return Receipt(len(new), duplicates, turns, import_id, sum(kept), coverage.unlearned, labelled, gained)

    def _label(self, connection: Connection, known: Mapping[str, str]) -> int:
        """Add the labels that stored dialogues have gained. One that comes as it first did undoes no correction."""
        changed = [name for name, digest in known.items() if self.reduced[name].digest != digest]
        gained = {}
        for name, stored in (outcomes.of(connection, changed) if changed else {}).items():
            one = self.reduced[name]
            if stored is None:
                gained[name] = bool(one.success)
            elif stored != one.success:
                raise _conflict(one, "is stored with the opposite outcome; `apfsba outcome` corrects one")
        outcomes.store(connection, gained)
        return len(gained)

    def _coverage(
        self, connection: Connection, head: int | None, new: list[Reduced], roles: list[str], fixed: set[str]
    ) -> Coverage:
        """The groups to keep for training. A dialogue that is labelled a failure is no example of what to answer."""
        trained: set[int] = set()
        drawn: dict[str, set[int]] = {}
        sizes = Counter[str]()
        for one, role in zip(new, roles, strict=True):
            examples_in = () if one.success is False else one.symbols[USER::2]
            if role not in HELD_OUT:
                trained.update(examples_in)
            elif (group := _group(one)) not in fixed:
                drawn.setdefault(group, set()).update(examples_in)
                sizes[group] += 1
        wanted = self._acts(set().union(*drawn.values())) - self._acts(trained)
        if head is not None:
            wanted = examples.without_example(connection, head, wanted)
        untrained = {group: self._acts(said - trained) & wanted for group, said in drawn.items() if said - trained}
        return cover(untrained, sizes)

    def _acts(self, symbols: Iterable[int]) -> set[str]:
        return {act for symbol in symbols for act in self.alphabet.acts(symbol)}

    def restore(self, connection: Connection) -> None:
        """Replace the symbols of the dialogues that are stored already, and store no others."""
        known = [self.reduced[name] for name in self._known(connection)]
        rows = [(self._kept, text, one.name) for one, text in zip(known, self._texts(connection, known), strict=True)]
        if rows:
            connection.exec_driver_sql("UPDATE dialogues SET kept = ?, symbols = ? WHERE name = ?", rows)

    def _known(self, connection: Connection) -> dict[str, str]:
        known = dict(_lookup(connection, "SELECT name, digest FROM dialogues WHERE name", list(self.reduced)))
        for name, digest in known.items():
            if self.reduced[name].digest != digest and digest not in self.reduced[name].relabelled:
                raise _conflict(self.reduced[name], "has the id of a stored one, but other content")
        return known

    def _texts(self, connection: Connection, reduced: Iterable[Reduced]) -> Iterator[str]:
        """Each dialogue's symbols as they are stored."""
        number = list(map(str, names.store_symbols(connection, self.alphabet, range(len(self.alphabet))))).__getitem__
        return (f"[{','.join(map(number, one.symbols))}]" for one in reduced)


def _add_contexts(connection: Connection, reduced: Iterable[Reduced]) -> int:
    return contexts.add(connection, ((one.contexts, one.name) for one in reduced if one.contexts))


def _conflict(one: Reduced, cause: str) -> ConflictError:
    return ConflictError(f"{one.origin}{': ' if one.origin else ''}the dialogue {excerpt(one.name)} {cause}")


def _lookup(connection: Connection, query: str, keys: list[str]) -> Iterator[tuple[Any, Any]]:
    for start in range(0, len(keys), _AT_ONCE):
        some = tuple(keys[start : start + _AT_ONCE])
        yield from connection.exec_driver_sql(f"{query} IN ({','.join('?' * len(some))})", some).all()


def _group(one: Reduced) -> str:
    """What a split keeps whole: the dialogue's group, or else the dialogue."""
    return one.group or one.name


def _group_roles(connection: Connection, new: list[Reduced]) -> dict[str, str]:
    groups = list({one.group for one in new if one.group})
    return dict(_lookup(connection, "SELECT DISTINCT group_digest, role FROM dialogues WHERE group_digest", groups))


def _fixed_groups(new: list[Reduced], settled: Mapping[str, str]) -> set[str]:
    """The groups whose role is not the split's to draw."""
    return {*settled, *(_group(one) for one in new if one.role)}


def roles_of(new: Collection[Reduced], settings: Settings, settled: Mapping[str, str]) -> list[str]:
    """Each dialogue's role: its own, or its group's (perhaps `settled` earlier), or else one drawn by a hash."""
    of_group = dict(settled)
    for one in new:
        if one.role and one.group and (role := of_group.setdefault(one.group, one.role)) != one.role:
            raise _conflict(one, f"has the role {one.role}, but its group has {role}, and a group is never split")
    return [
        one.role or of_group.get(_group(one)) or assign_role(_group(one), settings.split, settings.seed) for one in new
    ]
