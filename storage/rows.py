"""A version's rows of counts in plain Python, so that `rollback` can check a version without importing NumPy."""

import struct
from collections.abc import Iterator
from itertools import chain

from sqlalchemy import Connection, select

from apfsba.storage import checksums
from apfsba.storage.errors import damaged_version
from apfsba.storage.schema import STORED_SYMBOL_BITS, counts, versions
from apfsba.storage.versions import Version, ancestry

_SYMBOL_MASK = (1 << STORED_SYMBOL_BITS) - 1


def replay(connection: Connection, version: int) -> Iterator[tuple[int, ...]]:
    """Its latest whole copy of the counts, and then the changes since. Of rows with one key, the last holds."""
    line = select(ancestry(version, versions.c.backlog > 0).c.id)
    found = connection.execute(select(*list(counts.c)[1:]).where(counts.c.version.in_(line)).order_by(counts.c.version))
    yield from iter(found.cursor.fetchone, None)


def require_sound(connection: Connection, version: Version) -> None:
    """The check that `models.checked` makes with arrays."""
    try:
        rows = sorted({row[:3]: row for row in replay(connection, version.id)}.values())
        packed = struct.pack(f"<{5 * len(rows)}q", *chain.from_iterable(rows))
    except (TypeError, struct.error):
        raise damaged_version(version.id) from None
    states = {row[1] for row in rows}
    symbols = {row[2] for row in rows} | {
        state >> at & _SYMBOL_MASK for state in states for at in (1, STORED_SYMBOL_BITS + 1)
    }
    attributes = {state >> 2 * STORED_SYMBOL_BITS + 1 for state in states}
    if checksums.content(connection, version.task, version.fit, packed, symbols, attributes) != version.checksum:
        raise damaged_version(version.id)
