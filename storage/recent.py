"""What was said in a few stored dialogues, and what a version has heard, in plain Python and without its model.

A dialogue that cannot be read is left out. `apfsba verify` reports it.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from sqlalchemy import Connection, select

from apfsba.corpus.acts import Symbol, split_act
from apfsba.corpus.dialogue import USER, Turns
from apfsba.corpus.roles import HELD_OUT
from apfsba.storage.schema import STORED_SYMBOL_BITS, counts, versions
from apfsba.storage.versions import ancestry
from apfsba.tasks.signal_tests import is_marker

_AMONG = "IN (SELECT value FROM json_each(?))"
# The plus signs keep SQLite to the index on `takes.dialogue`, which it can stop reading early.
_ARRIVED = f"""SELECT id FROM (SELECT id FROM dialogues ORDER BY id DESC LIMIT ?) AS latest
WHERE NOT EXISTS (SELECT * FROM takes WHERE dialogue = latest.id AND +version {_AMONG}) ORDER BY id"""
_TRAINED = f"""SELECT dialogue FROM takes CROSS JOIN dialogues ON id = dialogue
WHERE +version {_AMONG} AND role NOT {_AMONG} ORDER BY dialogue DESC LIMIT ?"""

Exchange = tuple[Symbol, Symbol]
"""A system turn, and the user's answer to it."""


def line_of(connection: Connection, version: int) -> list[int]:
    return [number for (number,) in connection.execute(select(ancestry(version).c.id)).cursor.fetchall()]


def arrived(connection: Connection, line: Sequence[int], count: int) -> list[int]:
    """Those of the latest dialogues that this line of versions has not taken, oldest first."""
    return list(connection.exec_driver_sql(_ARRIVED, (count, json.dumps(line))).scalars())


def trained(connection: Connection, line: Sequence[int], count: int) -> list[int]:
    """The latest dialogues that this line of versions counted."""
    return list(connection.exec_driver_sql(_TRAINED, (json.dumps(line), json.dumps(list(HELD_OUT)), count)).scalars())


def turns(connection: Connection, numbers: Sequence[int], kept: frozenset[str]) -> dict[int, Turns]:
    """Each dialogue's symbols, with the values of the `kept` slots alone, in order of arrival."""
    query = f"SELECT id, symbols FROM dialogues WHERE id {_AMONG} ORDER BY id"
    rows = connection.exec_driver_sql(query, (json.dumps(numbers),)).all()
    stored = {number: str(text)[1:-1].split(",") for number, text in rows}  # Several times quicker than as JSON.
    used = (int(digits) for digits in set().union(*stored.values()) if digits.isdecimal())
    symbols = {str(number): acts for number, acts in _symbols(connection, used, kept).items()}
    readable = set(symbols).issuperset
    return {number: tuple(map(symbols.__getitem__, said)) for number, said in stored.items() if readable(said)}


def exchanges(connection: Connection, version: int, kept: frozenset[str]) -> set[Exchange]:
    """Those that a version has counted in real dialogues."""
    replayed = select(ancestry(version, versions.c.backlog > 0).c.id)
    system = counts.c.state.bitwise_rshift(STORED_SYMBOL_BITS + 1).bitwise_and(2**STORED_SYMBOL_BITS - 1)
    real_answers = counts.c.version.in_(replayed), counts.c.real > 0, counts.c.state.bitwise_and(1) == USER
    pairs = connection.execute(select(system, counts.c.symbol).where(*real_answers).distinct()).all()
    symbols = _symbols(connection, chain.from_iterable(pairs), kept)
    return {(symbols[said], symbols[answer]) for said, answer in pairs if said in symbols and answer in symbols}


def _symbols(connection: Connection, numbers: Iterable[int], kept: frozenset[str]) -> dict[int, Symbol]:
    """Without markers. The ending has no acts, and is left out."""
    query = f"SELECT id, acts FROM symbols WHERE id {_AMONG}"
    found = {}
    for number, text in connection.exec_driver_sql(query, (json.dumps(list(set(numbers))),)).all():
        with suppress(ValueError, TypeError, AttributeError):
            acts = (split_act(act) for act in json.loads(text) if not is_marker(act))
            found[number] = tuple(sorted({str(act) if act.slot in kept else act.bare for act in acts}))
    return found
