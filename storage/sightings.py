"""How many posts of the past month brought each act that the alphabet lacked. Only a short hash of the act is kept."""

import time
from collections.abc import Iterable
from zlib import crc32

from sqlalchemy import Connection

_MONTH = 30 * 86_400
_KEPT = 10_000
_BITS = 22  # Enough to tell so many apart, and too few to give away an id in an act's name.

_ADD = """INSERT INTO sightings (digest, posts, moment, admitted) VALUES (?, 1, ?, 0)
ON CONFLICT (digest) DO UPDATE SET posts = posts + 1 RETURNING posts"""
_EXPIRE = """DELETE FROM sightings WHERE moment < ?
OR (NOT admitted AND id <= (SELECT max(id) FROM sightings) - ?)"""


def _digest(act: str) -> int:
    return crc32(act.encode()) % (1 << _BITS)


def add(connection: Connection, acts: Iterable[str]) -> dict[str, int]:
    """Count one more post for each act, and give its total."""
    now = int(time.time())
    connection.exec_driver_sql(_EXPIRE, (now - _MONTH, _KEPT))
    return {act: connection.exec_driver_sql(_ADD, (_digest(act), now)).scalar_one() for act in sorted(acts)}


def admit(connection: Connection, acts: Iterable[str]) -> None:
    for act in acts:
        connection.exec_driver_sql("UPDATE sightings SET admitted = 1 WHERE digest = ?", (_digest(act),))


def admitted(connection: Connection) -> int:
    """The acts that were let in at first sight."""
    return int(connection.exec_driver_sql("SELECT count(*) FROM sightings WHERE admitted").scalar_one())


def clear(connection: Connection) -> None:
    connection.exec_driver_sql("DELETE FROM sightings")
