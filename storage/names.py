"""The stored numbers of symbols and attribute sets. Rows are only ever added."""

import json
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from apfsba.automaton.alphabet import END, Alphabet
from apfsba.corpus import limits
from apfsba.storage.schema import attributes, symbols

_FIND_SYMBOL = "SELECT id FROM symbols WHERE speaker = ? AND acts = ?"
_ADD_SYMBOL = "INSERT INTO symbols (speaker, acts, spelling) VALUES (?, ?, ?)"


def read_symbols(connection: Connection, alphabet: Alphabet) -> list[int]:
    """Add the stored symbols to an alphabet, and give its id for each stored number."""
    rows = connection.execute(select(symbols.c.speaker, symbols.c.spelling).where(symbols.c.id != END).order_by("id"))
    return [END, *(alphabet.add(speaker, tuple(spelling)) for speaker, spelling in rows)]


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
    return dict(connection.execute(select(attributes)).tuples().all())


def store_attributes(connection: Connection, sets: Sequence[list[str]]) -> list[int]:
    """The stored number of each set of attribute names."""
    rows = [(json.dumps(names),) for names in sets]
    connection.exec_driver_sql("INSERT OR IGNORE INTO attributes (names) VALUES (?)", rows)
    numbers: dict[str, int] = dict(connection.exec_driver_sql("SELECT names, id FROM attributes").tuples().all())
    return [numbers[text] for (text,) in rows]
