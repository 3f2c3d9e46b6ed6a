"""Names for versions. A tagged version is never pruned."""

import re

from sqlalchemy import Connection, delete, insert, select

from apfsba.errors import InputError, excerpt
from apfsba.storage import pointers
from apfsba.storage.schema import tags

_NAME = re.compile(r"[^\W\d_][\w.-]{0,63}")


def find(connection: Connection, name: str) -> int | None:
    return connection.scalar(select(tags.c.version).where(tags.c.name == name)) if _NAME.fullmatch(name) else None


def by_version(connection: Connection) -> dict[int, list[str]]:
    named: dict[int, list[str]] = {}
    for name, version in connection.execute(select(tags).order_by(tags.c.name)):
        named.setdefault(version, []).append(name)
    return named


def put(connection: Connection, name: str, version: int) -> None:
    if not _NAME.fullmatch(name) or name in pointers.NAMES:
        raise InputError(
            f"{excerpt(name)} cannot be a tag: use up to 64 letters, digits, dots, dashes and underscores, "
            "beginning with a letter, and neither head nor active"
        )
    connection.execute(insert(tags).prefix_with("OR REPLACE").values(name=name, version=version))


def remove(connection: Connection, name: str) -> None:
    if find(connection, name) is None:
        raise InputError(f"there is no tag {excerpt(name)}; `apfsba versions` shows them all")
    connection.execute(delete(tags).where(tags.c.name == name))
