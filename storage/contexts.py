"""The stored signals, allowed acts and probabilities.

A dialogue that has any has one row of compressed JSON, with `[signals, allowed, probability]` for each of the system's
turns. Rows share no names, so nothing of a dialogue outlives its row.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import Connection, select

from apfsba.corpus.context import Context, Given
from apfsba.corpus.context_fields import checked_allowed
from apfsba.errors import InputError
from apfsba.storage.dialogues import among
from apfsba.storage.errors import StorageError, damaged
from apfsba.storage.schema import contexts

_ADD = "INSERT OR IGNORE INTO contexts (dialogue, content) SELECT id, ? FROM dialogues WHERE name = ?"
_WITH_TURNS = """SELECT content, json_array_length(symbols) FROM contexts JOIN dialogues ON id = dialogue
WHERE json_valid(symbols)"""
_ENCODER = json.JSONEncoder(separators=(",", ":"), default=sorted)


def pack(given: Given) -> bytes | None:
    if not given:
        return None
    rows = [(dict(signals), allowed, probability) for signals, allowed, probability in given]
    return zlib.compress(_ENCODER.encode(rows).encode())


def unpack(content: bytes, turns: int) -> list[Context]:
    """The contexts of a dialogue of so many turns. Compression has a checksum, so they are as they were stored."""
    try:
        rows = json.loads(zlib.decompress(content))
        given = [Context(signals, checked_allowed(allowed), probability) for signals, allowed, probability in rows]
    except (zlib.error, ValueError, TypeError, InputError):
        given = []
    if len(given) != turns // 2 + 1:
        raise damaged("a stored dialogue")
    return given


def add(connection: Connection, packed: Iterable[tuple[bytes, str]]) -> int:
    """Store contexts under the ids of stored dialogues, and say how many had none. The others keep theirs."""
    rows = list(packed)
    return connection.exec_driver_sql(_ADD, rows).rowcount if rows else 0


def read(connection: Connection, numbers: Sequence[int]) -> dict[int, bytes]:
    """The packed contexts of those of these dialogues that have some."""
    if connection.scalar(select(contexts.c.dialogue).limit(1)) is None:
        return {}
    return dict(connection.execute(select(contexts).where(among(contexts.c.dialogue, numbers))).all())


def signal_names(connection: Connection, latest: int) -> Iterator[set[str]]:
    """Of each of the latest dialogues that have contexts."""
    for content, turns in connection.exec_driver_sql(f"{_WITH_TURNS} ORDER BY dialogue DESC LIMIT ?", (latest,)).all():
        yield {name for context in unpack(content, turns) for name in context.signals}


def count_unreadable(connection: Connection) -> int:
    unreadable = 0
    for content, turns in connection.exec_driver_sql(_WITH_TURNS):
        try:
            unpack(content, turns)
        except StorageError:
            unreadable += 1
    return unreadable
