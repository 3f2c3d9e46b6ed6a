"""A version's rows of counts in plain Python, so that `rollback` can check a version without importing NumPy."""

from array import array
from collections.abc import Iterator
from itertools import chain

from sqlalchemy import Connection, select

from apfsba.storage import checksums
from apfsba.storage.errors import damaged_version
from apfsba.storage.schema import counts, versions
from apfsba.storage.versions import Version, ancestry


def replay(connection: Connection, version: int) -> Iterator[tuple[int, ...]]:
    """Its latest whole copy of the counts, and then the changes since. Of rows with one key, the last holds."""
    line = select(ancestry(version, versions.c.backlog > 0).c.id)
    found = connection.execute(select(*list(counts.c)[1:]).where(counts.c.version.in_(line)).order_by(counts.c.version))
    yield from iter(found.cursor.fetchone, None)


def require_sound(connection: Connection, version: Version) -> bytes:
    """A version's counts as its checksum takes them. One whose counts are not what was stored is refused."""
    try:
        rows = sorted({row[:3]: row for row in replay(connection, version.id)}.values())
        packed = array("q", chain.from_iterable(rows)).tobytes()
    except TypeError:
        raise damaged_version(version.id) from None
    if checksums.of_counts(connection, version.task, version.fit, packed) != version.checksum:
        raise damaged_version(version.id)
    return packed
