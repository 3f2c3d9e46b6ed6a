"""The stored numbers of symbols and attribute sets. A row never changes, and goes only when nothing refers to it."""

import json
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from sqlalchemy import Connection, select

from apfsba import limits
from apfsba.automaton.alphabet import END, Alphabet
from apfsba.automaton.arrays import Ints
from apfsba.corpus.acts import Symbol, split_act, symbol
from apfsba.errors import InputError
from apfsba.storage.dialogues import among
from apfsba.storage.errors import damaged
from apfsba.storage.schema import attributes, symbols

_SPELLED = select(symbols.c.id, symbols.c.speaker, symbols.c.spelling).where(symbols.c.id != END).order_by("id")
_FIND_SYMBOL = "SELECT id FROM symbols WHERE speaker = ? AND acts = ?"
_ADD_SYMBOL = "INSERT INTO symbols (id, speaker, acts, spelling) VALUES (?, ?, ?, ?)"
_SPOKEN = "SELECT DISTINCT act.value FROM symbols, json_each(symbols.acts) AS act WHERE speaker = ?"
_KNOWN_ACTS = """SELECT DISTINCT act.value FROM symbols, json_each(symbols.acts) AS act
WHERE act.value IN (SELECT value FROM json_each(?))"""


def read_symbols(connection: Connection, alphabet: Alphabet, numbers: Ints) -> Ints:
    """Add the stored symbols with these numbers to an alphabet, and give its id for each, or -1 for one not in use."""
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < limits.SYMBOLS:
        raise damaged("a stored symbol")
    ids = np.full(numbers.max(initial=END) + 1, -1)
    rows = list(connection.execute(_SPELLED.where(among(symbols.c.id, np.flatnonzero(np.bincount(numbers)).tolist()))))
    try:
        # A version's own symbols settle their spelling. Those that lose values under its task may be deleted later.
        rows.sort(key=lambda row: any(_loses_value(act, alphabet.keep_values) for act in row[2]))
        ids[[END, *(row.id for row in rows)]] = [END, *(alphabet.add(who, tuple(acts)) for _, who, acts in rows)]
    except (InputError, TypeError, AttributeError, IndexError):
        raise damaged("a stored symbol") from None
    return ids.take(numbers)


def _loses_value(act: str, kept: frozenset[str]) -> bool:
    return "=" in act and (parts := split_act(act)).value is not None and parts.slot.casefold() not in kept


def spoken(connection: Connection, speaker: int) -> set[str]:
    """Every stored act of one speaker."""
    return set(connection.exec_driver_sql(_SPOKEN, (speaker,)).scalars())


def count_altered(connection: Connection) -> int:
    """How many symbols have acts that do not follow from their spelling."""
    altered = 0
    for acts, spelling in connection.exec_driver_sql("SELECT acts, spelling FROM symbols WHERE id != ?", (END,)):
        try:
            altered += tuple(json.loads(acts)) != symbol(json.loads(spelling))
        except (ValueError, TypeError, AttributeError):
            altered += 1
    return altered


def store_symbols(connection: Connection, alphabet: Alphabet, ids: Iterable[int]) -> list[int]:
    """The stored number of each of these symbols of an alphabet."""
    numbers = []
    free = _free_numbers(connection)
    for i in ids:
        key = alphabet.symbols[i][0], json.dumps(alphabet.acts(i))
        number = END if i == END else connection.exec_driver_sql(_FIND_SYMBOL, key).scalar()
        if number is None:
            number = next(free)
            connection.exec_driver_sql(_ADD_SYMBOL, (number, *key, json.dumps(alphabet.spellings[i])))
        numbers.append(number)
    return numbers


def _free_numbers(connection: Connection) -> Iterator[int]:
    """Those after the highest in use, and then those that deleted symbols have left."""
    yield from range(connection.exec_driver_sql("SELECT max(id) FROM symbols").scalar_one() + 1, limits.SYMBOLS)
    yield from sorted(set(range(limits.SYMBOLS)).difference(connection.scalars(select(symbols.c.id))))
    raise InputError(
        f"too many different symbols: the limit is {limits.SYMBOLS:,}; "
        "`apfsba forget --act` and then `apfsba prune` free those of faulty dialogues"
    )


def count_symbols(connection: Connection) -> int:
    return int(connection.exec_driver_sql("SELECT count(*) FROM symbols").scalar_one())


def unstored(connection: Connection, spoken: Iterable[tuple[int, Symbol]]) -> set[tuple[int, Symbol]]:
    """Those of these speakers' symbols that are not stored."""
    find = connection.exec_driver_sql
    return {(who, acts) for who, acts in set(spoken) if not find(_FIND_SYMBOL, (who, json.dumps(acts))).first()}


def known_acts(connection: Connection, acts: Iterable[str]) -> set[str]:
    """Those of these acts that some stored symbol has."""
    return set(connection.exec_driver_sql(_KNOWN_ACTS, (json.dumps(list(acts)),)).scalars())


def read_attributes(connection: Connection) -> dict[int, list[str]]:
    return dict(connection.execute(select(attributes)).all())


def store_attributes(connection: Connection, sets: Sequence[list[str]]) -> list[int]:
    """The stored number of each set of attribute names."""
    rows = [(json.dumps(names),) for names in sets]
    connection.exec_driver_sql("INSERT OR IGNORE INTO attributes (names) VALUES (?)", rows)
    numbers: dict[str, int] = dict(connection.exec_driver_sql("SELECT names, id FROM attributes").all())
    return [numbers[text] for (text,) in rows]
