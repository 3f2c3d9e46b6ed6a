"""The stored numbers of symbols and attribute sets. A row never changes, and goes only when nothing refers to it."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
from sqlalchemy import Connection, select

from apfsba import limits
from apfsba.automaton.alphabet import END, Alphabet
from apfsba.automaton.arrays import Ints
from apfsba.corpus.acts import split_act, symbol
from apfsba.errors import InputError
from apfsba.storage.errors import damaged
from apfsba.storage.schema import attributes, symbols

_SPELLED = select(symbols.c.id, symbols.c.speaker, symbols.c.spelling).where(symbols.c.id != END).order_by("id")
_FIND_SYMBOL = "SELECT id FROM symbols WHERE speaker = ? AND acts = ?"
_ADD_SYMBOL = "INSERT INTO symbols (speaker, acts, spelling) VALUES (?, ?, ?)"


def read_symbols(connection: Connection, alphabet: Alphabet) -> Ints:
    """Add the stored symbols to an alphabet, and give its id for each stored number, or -1 for one not in use."""
    rows = list(connection.execute(_SPELLED))
    try:
        ids = np.full(min(rows[-1].id + 1 if rows else 1, limits.SYMBOLS), -1)
        # A version's own symbols settle their spelling. Those that lose values under its task may be deleted later.
        rows.sort(key=lambda row: any(_loses_value(act, alphabet.keep_values) for act in row[2]))
        ids[[END, *(row.id for row in rows)]] = [END, *(alphabet.add(who, tuple(acts)) for _, who, acts in rows)]
    except (InputError, TypeError, AttributeError, IndexError):
        raise damaged("a stored symbol") from None
    return ids


def _loses_value(act: str, kept: frozenset[str]) -> bool:
    return "=" in act and (parts := split_act(act)).value is not None and parts.slot.casefold() not in kept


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
    for i in ids:
        key = alphabet.symbols[i][0], json.dumps(alphabet.acts(i))
        number = END if i == END else connection.exec_driver_sql(_FIND_SYMBOL, key).scalar()
        if number is None:
            number = connection.exec_driver_sql(_ADD_SYMBOL, (*key, json.dumps(alphabet.spellings[i]))).lastrowid
            limits.within(number + 1, limits.SYMBOLS, "different symbols")
        numbers.append(number)
    return numbers


def read_attributes(connection: Connection) -> dict[int, list[str]]:
    return dict(connection.execute(select(attributes)).all())


def store_attributes(connection: Connection, sets: Sequence[list[str]]) -> list[int]:
    """The stored number of each set of attribute names."""
    rows = [(json.dumps(names),) for names in sets]
    connection.exec_driver_sql("INSERT OR IGNORE INTO attributes (names) VALUES (?)", rows)
    numbers: dict[str, int] = dict(connection.exec_driver_sql("SELECT names, id FROM attributes").all())
    return [numbers[text] for (text,) in rows]
