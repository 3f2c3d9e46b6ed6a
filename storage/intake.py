"""Storing real dialogues, as symbols and once each."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, insert

from apfsba.automaton.alphabet import END, SILENCE, Alphabet
from apfsba.automaton.settings import Settings
from apfsba.corpus.dialogue import Dialogue
from apfsba.storage import contexts, growth, names, outcomes, paths, pointers, splitting
from apfsba.storage.errors import ConflictError
from apfsba.storage.known import Holdings, Known, mark_of
from apfsba.storage.recognition import Recognition
from apfsba.storage.reduction import Reduced, reduce
from apfsba.storage.schema import imports
from apfsba.storage.secret import Secret
from apfsba.tasks.task import Task

_INSERT = """INSERT INTO dialogues (name, digest, import_id, kept, role, group_digest, mark, fingerprint, run, place,
logged, success, served_by, completed, length, time, moment, policy, keyed, waiting, symbols)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?)"""
_NAMED = 20


class Receipt(NamedTuple):
    queued: int
    duplicates: int
    turns: int
    import_id: int | None
    kept_for_training: int  # Dialogues that the split would have held out.
    unlearned_acts: int  # User acts that only held-out dialogues have.
    labelled: int  # Stored dialogues that gained a label.
    gained_context: int  # Stored dialogues that gained signals, allowed acts or probabilities.
    grown: int  # Stored dialogues that gave way to a longer form.
    conflicts: list[str]  # Why each of the dialogues that contradict another was left out.


class Intake:
    """Dialogues on their way in. They are read and reduced first, so that the write lock is held only to store."""

    def __init__(self, task: Task, dialogues: Iterable[Dialogue]) -> None:
        self.task = task
        self.alphabet = Alphabet(task.keep_values)
        self._kept = json.dumps(sorted(task.keep_values))
        now = int(time.time())
        self._read = [reduce(dialogue, task, self.alphabet, now) for dialogue in dialogues]
        self.added: list[str] = []  # The ids under which `store` put new dialogues.

    @property
    def stories(self) -> int:
        return len({(one.name, one.whole and one.whole.turns) for one in self._read if one.handwritten})

    def distinct(self) -> list[Reduced]:
        """What a new database would store. A conflict is refused."""
        found = self._recognise(None)
        _refuse(found.conflicts)
        return _arrived(found.new)

    def _recognise(self, connection: Connection | None, from_files: bool = True) -> Recognition:
        return Recognition(Holdings(connection, self.alphabet), self._read, from_files)

    def store(
        self, connection: Connection, settings: Settings, source: str | None, head: int | None, split_given: bool
    ) -> Receipt:
        """Queue the new dialogues, and bring the stored ones up to date. `head` is None in a new database.

        With a `source` they form an import, which can be forgotten as a whole, and conflicts are left out. Without one
        a conflict is refused.
        """
        found = self._recognise(connection, from_files=source is not None)
        secret = Secret.of(connection)
        settled = splitting.stored_roles(connection, secret, _arrived(found.new))
        splitting_groups = splitting.splitting_groups(_arrived(found.new), settled)
        conflicts = [*found.conflicts, *splitting_groups.values()]
        if source is None:
            _refuse(conflicts)
        stored = found.stored
        grown = [known for known in stored if known.arrived]
        self._grow(connection, grown, settings.paper)
        labelled, gained = _complete(connection, [known for known in stored if not known.arrived])

        entries = [known for known in found.new if known.name not in splitting_groups]
        new = _arrived(entries)
        self.added = [one.name for one in new]
        split = splitting.Split([], 0, 0)
        import_id = None
        if new:
            split = splitting.split(connection, self.alphabet, new, settled, settings, head, split_given)
            import_id = None if source is None else _add_import(connection, source)
            self._insert(connection, secret, entries, split.roles, import_id)
        return Receipt(
            queued=len(new),
            duplicates=len(self._read) - len(new) - len(grown) - len(conflicts),
            turns=sum(one.length for one in new),
            import_id=import_id,
            kept_for_training=split.kept_for_training,
            unlearned_acts=split.unlearned_acts,
            labelled=labelled,
            gained_context=gained,
            grown=len(grown),
            conflicts=conflicts,
        )

    def _insert(
        self, connection: Connection, secret: Secret, entries: list[Known], roles: list[str], import_id: int | None
    ) -> None:
        new = _arrived(entries)
        groups = {group: secret.hash(group) for group in {one.group for one in new} if group}
        marks = [mark_of(one, secret) for one in new]
        fingerprint = secret.fingerprint if groups or any(marks) else None
        rows = [
            (
                *(one.name, one.digest, import_id, self._kept, role),
                *(one.group and groups[one.group], mark, fingerprint if one.group or mark else None),
                *(known.run, known.place, one.success, *one[4:12], text),
            )
            for known, one, role, mark, text in zip(
                entries, new, roles, marks, self._texts(connection, new), strict=True
            )
        ]
        connection.exec_driver_sql(_INSERT, rows)
        contexts.add(connection, ((one.contexts, one.name) for one in new if one.contexts))

    def _grow(self, connection: Connection, grown: list[Known], paper: bool) -> None:
        texts = self._texts(connection, _arrived(grown))
        growth.grow(connection, self.task, self.alphabet, list(zip(grown, texts, strict=True)), paper)

    def restorable(self, connection: Connection, wanted: Collection[str]) -> set[str]:
        """Which of these stored dialogues `restore` has the turns of. One that contradicts its source is refused."""
        found = self._recognise(connection)
        supplied = {known.name for known in found.stored if known.name in wanted}
        if len(supplied) < len(wanted):
            _refuse(found.conflicts)
        return supplied

    def restore(self, connection: Connection, wanted: Collection[str], paper: bool) -> int:
        """Replace the symbols of these stored dialogues, store no others, and say how many there were."""
        known = [one for one in self._recognise(connection).stored if one.name in wanted]
        for one in known:
            if one.again and one.again.digest != one.digest:  # It is now read differently, so counts must follow.
                one.arrived = one.arrived or one.again
        self._grow(connection, [one for one in known if one.arrived], paper)
        same = [one.again for one in known if one.again and not one.arrived]
        rows = [(self._kept, text, one.name) for one, text in zip(same, self._texts(connection, same), strict=True)]
        if rows:
            connection.exec_driver_sql("UPDATE dialogues SET kept = ?, symbols = ? WHERE name = ?", rows)
        return len(known)

    def _texts(self, connection: Connection, reduced: Sequence[Reduced]) -> list[str]:
        """Each dialogue's symbols as they are stored. Nothing of a dialogue that was left out is stored."""
        if not reduced:
            return []
        used = sorted({END, *SILENCE}.union(*(one.symbols for one in reduced)))
        numbers = dict(zip(used, map(str, names.store_symbols(connection, self.alphabet, used)), strict=True))
        return [f"[{','.join(map(numbers.__getitem__, one.symbols))}]" for one in reduced]


def left_out(conflicts: Sequence[str]) -> list[str]:
    """Warnings that name the first conflicts and count the rest."""
    more = [f"left out {len(conflicts) - _NAMED:,} more that conflict"] if len(conflicts) > _NAMED else []
    return [f"left out {conflict}" for conflict in conflicts[:_NAMED]] + more


def _arrived(entries: Iterable[Known]) -> list[Reduced]:
    return [known.arrived for known in entries if known.arrived]


def _refuse(conflicts: list[str]) -> None:
    if conflicts:
        raise ConflictError(conflicts[0])


def _add_import(connection: Connection, source: str) -> int:
    name = paths.file_names(source) if "/" in source else source
    return int(connection.execute(insert(imports).values(source=name).returning(imports.c.id)).scalar_one())


def _complete(connection: Connection, stored: list[Known]) -> tuple[int, int]:
    """Add the labels and the contexts that stored dialogues have gained, and say how many of each."""
    again = [(known, known.again) for known in stored if known.again]
    labels = {one.name: one.success for known, one in again if known.success is None and one.success is not None}
    outcomes.store(connection, labels)
    packed = ((one.contexts, one.name) for known, one in again if one.contexts and one.digest == known.digest)
    if gained := contexts.add(connection, packed):
        pointers.wake(connection)
    return len(labels), gained
