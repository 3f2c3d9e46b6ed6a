"""A dialogue's group, such as its caller, which is stored only as a keyed hash."""

from hashlib import blake2b
from typing import NamedTuple

from apfsba.storage.database import Database
from apfsba.storage.secret import Secret

_KEYED_BY_ANOTHER = "SELECT count(*) FROM dialogues WHERE group_digest IS NOT NULL AND fingerprint IS NOT ?"


class GroupDigest(NamedTuple):
    digest: str | None  # As in `dialogues.group_digest`. None if the database has no secret.
    unreachable: int  # Dialogues whose group was keyed with a secret that is missing, so that no digest finds them.


def plain_hash(group: str) -> str:
    """What the split draws a role from, alike in every database. It can be guessed, so it is never stored."""
    return blake2b(group.encode(), digest_size=12).hexdigest()


def digest(database: Database, group: str) -> GroupDigest:
    secret = Secret(database.path)
    with database.read() as connection:
        unreachable = connection.exec_driver_sql(_KEYED_BY_ANOTHER, (secret.fingerprint,)).scalar_one()
    return GroupDigest(secret.fingerprint and secret.hash(plain_hash(group.strip())), unreachable)
