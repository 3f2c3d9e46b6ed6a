"""Replacing a stored dialogue with its longer form. The next session on any line that took it counts again."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection

from apfsba.automaton.alphabet import Alphabet
from apfsba.corpus.context import NO_CONTEXT, Given
from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.roles import FEED_MANAGER
from apfsba.storage import contexts, pointers, trials
from apfsba.storage.dialogues import FIRST_IMPORT
from apfsba.storage.known import Known, mark_of
from apfsba.storage.reduction import Reduced
from apfsba.storage.secret import Secret
from apfsba.tasks.task import Task

_GROW = """UPDATE dialogues SET digest = :digest, kept = :kept, symbols = :symbols, length = :length, logged = :logged,
success = :success, completed = iif(served_by IS NULL, :success, :completed), mark = :mark, legacy = 0,
growth = growth + 1 WHERE id = :id"""


def grow(
    connection: Connection, task: Task, alphabet: Alphabet, grown: Sequence[tuple[Known, str]], paper: bool
) -> None:
    """Each comes with its new symbols as they are stored."""
    if not grown:
        return
    secret = Secret.of(connection)
    with trials.relabelling(connection, [known.name for known, _ in grown]):
        for known, symbols in grown:
            assert known.arrived
            one = known.arrived
            given = _replace_contexts(connection, known, one)
            success = known.success if one.success in (None, known.logged) else one.success
            passes = task.passes(task.marked(Dialogue(tuple(map(alphabet.acts, one.symbols)), contexts=given)))
            row = {
                "id": known.id,
                "digest": one.digest,
                "kept": json.dumps(sorted(task.keep_values)),
                "symbols": symbols,
                "length": one.length,
                "logged": known.logged if one.success is None else one.success,
                "success": success,
                "completed": passes if success is None else success,
                "mark": mark_of(one, secret) if known.mark and known.fingerprint == secret.fingerprint else None,
            }
            connection.exec_driver_sql(_GROW, row)
            _gate_again(connection, known, success, passes, paper)
    pointers.wake(connection)


def _replace_contexts(connection: Connection, known: Known, one: Reduced) -> Given:
    """The longer form's own, or else those that were stored, with none for the turns that are new."""
    assert known.id is not None
    given = []
    if one.contexts:
        given = contexts.unpack(one.contexts, len(one.symbols))
    elif stored := contexts.read(connection, [known.id]).get(known.id):
        given = contexts.unpack(stored, len(json.loads(known.symbols)))
        wanted = len(one.symbols) // 2 + 1
        given = (given + [NO_CONTEXT] * wanted)[:wanted]
    if packed := contexts.pack(tuple(given)):
        connection.exec_driver_sql("INSERT OR REPLACE INTO contexts VALUES (?, ?)", (known.id, packed))
    return tuple(given)


def _gate_again(connection: Connection, known: Known, success: bool | None, passes: bool, paper: bool) -> None:
    """A conversation that was cut off failed the gate, and the whole of it may pass."""
    query = "SELECT role, import_id IS ? FROM dialogues WHERE id = ?"
    role, from_init = connection.exec_driver_sql(query, (FIRST_IMPORT, known.id)).one()
    verdict = (from_init or passes) if success is None else success
    merged = role in FEED_MANAGER and bool(verdict or (from_init and paper))
    connection.exec_driver_sql("UPDATE takes SET merged = ? WHERE dialogue = ?", (merged, known.id))
