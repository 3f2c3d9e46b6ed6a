"""Edge counts as rows. A version stores the rows that changed, and now and then all of them."""

from itertools import chain

import numpy as np
from sqlalchemy import Connection

from apfsba.automaton.arrays import Flags, Ints, distinct
from apfsba.automaton.counts import Automaton
from apfsba.automaton.space import Parts, Space
from apfsba.storage import names
from apfsba.storage.rows import replay
from apfsba.storage.schema import STORED_SYMBOL_BITS

MODEL, STATE, SYMBOL, COUNTS = range(4)
"""The columns of the (row, 5) arrays here, which are sorted as the table's key is. Counts are real, then simulated."""

_ROWS_AT_ONCE = 50_000
_VERSION_COST = 20  # Replaying a version costs about as much as this many rows.


def _unpack(states: Ints) -> Parts:
    return Parts.of(states, STORED_SYMBOL_BITS)


def _sorted(rows: Ints) -> Ints:
    """In key order. Of rows with one key, the last stays."""
    rows = rows[np.lexsort((rows[:, SYMBOL], rows[:, STATE], rows[:, MODEL]))]
    last = np.ones(len(rows), np.bool_)
    last[:-1] = (rows[1:, :COUNTS] != rows[:-1, :COUNTS]).any(axis=1)
    return rows[last]


def read(connection: Connection, version: int) -> Ints:
    return _sorted(np.fromiter(chain.from_iterable(replay(connection, version)), np.int64).reshape(-1, 5))


def backlog_after(backlog: int, changed: int, rows: int) -> int:
    """A version's backlog, given its parent's, or 0 if it should be stored whole.

    Once the changes to replay outweigh a whole copy, a whole copy is stored. So any version loads in at most twice
    the time of a copy, and the copies never take more space than the changes that led to them.
    """
    backlog += changed + _VERSION_COST
    return backlog if backlog <= rows else 0


def changes(rows: Ints, before: Ints, backlog: int) -> tuple[Ints, int]:
    """What to store for a version, given its parent's rows and backlog, and its own backlog."""
    both = np.concatenate([before, rows])
    order = np.lexsort((both[:, SYMBOL], both[:, STATE], both[:, MODEL]))
    changed: Flags = order >= len(before)
    changed[1:] &= (both[order[1:]] != both[order[:-1]]).any(axis=1)
    backlog = backlog_after(backlog, int(changed.sum()), len(rows))
    return both[order[changed]] if backlog else rows, backlog


def write(connection: Connection, version: int, rows: Ints) -> None:
    states = distinct(rows[:, STATE])
    _insert(
        connection, "INSERT OR IGNORE INTO states VALUES (?, ?, ?, ?, ?)", np.column_stack([states, *_unpack(states)])
    )
    _insert(connection, f"INSERT INTO counts VALUES ({version:d}, ?, ?, ?, ?, ?)", rows)


def _insert(connection: Connection, statement: str, rows: Ints) -> None:
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        connection.exec_driver_sql(statement, list(zip(*rows[start : start + _ROWS_AT_ONCE].T.tolist(), strict=True)))


def encode(connection: Connection, *automata: Automaton) -> Ints:
    """The rows of the manager, the user model and the failures. Symbols and attribute sets that are new are stored."""
    space, edges = automata[0].space, [automaton.edges() for automaton in automata]
    sources, said = space.ends(np.concatenate(edges))
    parts = space.parts(sources)
    used, sets = distinct(np.concatenate([said, parts.system, parts.user])), distinct(parts.attributes)
    symbol, attribute = np.zeros(len(space.alphabet), np.int64), np.zeros(len(space.attribute_sets), np.int64)
    symbol[used] = names.store_symbols(connection, space.alphabet, used.tolist())
    attribute[sets] = names.store_attributes(connection, [space.task.names(space.attribute_sets[i]) for i in sets])
    states = Parts(parts.turn, symbol[parts.system], symbol[parts.user], attribute[parts.attributes]).key(
        STORED_SYMBOL_BITS
    )
    totals = [np.column_stack([one.real[at], one.simulated[at]]) for one, at in zip(automata, edges, strict=True)]
    models = np.arange(len(edges)).repeat(list(map(len, edges)))
    return _sorted(np.column_stack([models, states, symbol[said], np.concatenate(totals)]))


def decode(connection: Connection, rows: Ints, space: Space) -> list[Automaton]:
    """The manager, the user model, and the manager's choices in simulated dialogues that failed."""
    stored, listed = _unpack(rows[:, STATE]), names.read_attributes(connection)
    numbers = np.stack([stored.system, stored.user, rows[:, SYMBOL]])
    system, user, said = names.read_symbols(connection, space.alphabet, numbers.ravel()).reshape(3, -1)
    sets, places = np.unique(stored.attributes, return_inverse=True)
    attribute = np.array([space.attribute_set(space.task.mask(listed[number])) for number in sets.tolist()])
    states = space.states.add(Parts(stored.turn, system, user, attribute[places]).key())
    edges = space.edge(states, said)
    totals = np.zeros((3, 2, len(space.edges)), np.int64)
    totals[rows[:, MODEL], :, edges] = rows[:, COUNTS:]
    return [Automaton(space, *pair) for pair in totals]
