"""The part of migration 0002 that removes what schema 0001 kept, or let anyone guess, about callers."""

import json
import re
from collections import Counter
from hashlib import blake2b
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row

from apfsba.corpus import identity
from apfsba.corpus.dialogue import former_id
from apfsba.storage import checksums, paths
from apfsba.storage.secret import Secret

_DIALOGUES = "SELECT id, name, digest, import_id, role, group_digest, time, symbols FROM dialogues ORDER BY id"
_CLEAN = """UPDATE dialogues SET name = ?, digest = ?, group_digest = ?, mark = ?, former = ?, fingerprint = ?,
run = ?, place = ?, logged = success, legacy = 1 WHERE id = ?"""
_HASH = re.compile("[0-9a-f]{32}")
_RANDOM_UUID = re.compile("[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}")
_NO_PATHS = ("the demo's synthetic calls", "-", "")


def clean(connection: Connection) -> None:
    """Call this while times are still as they were written, since ids were made from them."""
    rows = list(connection.exec_driver_sql(_DIALOGUES))
    digests = _bare_digests(connection, rows)
    _clean_dialogues(connection, rows, digests)
    _clean_sets(connection, rows, digests)
    for number, source in connection.exec_driver_sql("SELECT id, source FROM imports").all():
        if source not in _NO_PATHS:
            connection.exec_driver_sql("UPDATE imports SET source = ? WHERE id = ?", (paths.file_names(source), number))
    for number, text in connection.exec_driver_sql("SELECT id, message FROM sessions WHERE outcome = 'failed'").all():
        cleaned = paths.without_folders(text)
        connection.exec_driver_sql("UPDATE sessions SET message = ? WHERE id = ?", (cleaned, number))


def _bare_digests(connection: Connection, rows: list[Row[Any]]) -> list[str]:
    """A damaged row does not stop the upgrade, and `verify` still finds it."""
    acts = {number: _listed(text) for number, text in connection.exec_driver_sql("SELECT id, acts FROM symbols")}
    return [identity.bare_digest(acts.get(number, ()) for number in _listed(row.symbols)) for row in rows]


def _listed(text: str) -> tuple[Any, ...]:
    try:
        return tuple(json.loads(text))
    except (ValueError, TypeError):
        return ()


def _made_ids(rows: list[Row[Any]]) -> dict[int, str | None]:
    """The rows whose ids were made for them, each with the id before it in its file, if that can be told.

    An id can be checked against its row unless a group went into it. Then any id of the right form counts as made,
    unless all such ids of its import are random UUIDs.
    """
    made: dict[int, str | None] = {}
    names = [""]
    ends: list[str] = []
    for import_id, of_import in groupby(rows, lambda row: row.import_id):
        imported = list(of_import)
        hashed = [row for row in imported if _HASH.fullmatch(row.name)]
        are_random = all(_RANDOM_UUID.fullmatch(row.name) for row in hashed)
        searches = 10  # For a file that began like an earlier one. Ids that are the log's own would never be found.
        for row in imported:
            if import_id is not None and _HASH.fullmatch(row.name):
                if not row.group_digest:
                    tried = [names[-1], "", *ends[-100:], *(names if searches > 0 and not are_random else ())]
                    fits = (one for one in tried if former_id(one, row.digest, None, row.time) == row.name)
                    if (previous := next(fits, None)) is not None:
                        made[row.id] = previous
                    else:
                        searches -= 1
                elif not are_random:
                    made[row.id] = None if row is imported[0] else names[-1]
            names.append(row.name)
        if import_id is not None:
            ends.append(names[-1])
    return made


def _clean_dialogues(connection: Connection, rows: list[Row[Any]], digests: list[str]) -> None:
    secret = Secret.of(connection)
    made = _made_ids(rows)
    taken = {row.name for row in rows}
    ends: dict[str | None, tuple[int, int, str]] = {}  # By the old id of a run's last row: its run, place and new id.
    repeats = Counter[str]()
    changes = []
    last = ""
    for row, digest in zip(rows, digests, strict=True):
        name, run, place = row.name, None, None
        stem = identity.stem_of(row.name, row.digest)
        if row.id in made:
            run, place, previous = ends.pop(made[row.id], (row.id, -1, ""))
            place += 1
            name = identity.numbered_id(previous, digest, place + 1)
            ends[last := row.name] = run, place, name
        elif stem:
            name = identity.content_id(stem, digest)
        elif last in ends:  # A dialogue with an id of its own does not end the run around it.
            ends[row.name] = ends.pop(last)
            last = row.name
        mark = former = None
        if row.id in made or stem:
            base = name
            while name in taken:
                repeats[base] += 1
                name = f"{base}.{repeats[base] + 1}"
            taken.add(name)
            mark, former = secret.hash(row.digest), secret.hash(row.name)
        group = row.group_digest and secret.hash(row.group_digest)
        fingerprint = secret.fingerprint if group or mark else None
        changes.append((name, digest, group, mark, former, fingerprint, run, place, row.id))
    if changes:
        connection.exec_driver_sql(_CLEAN, changes)


def _clean_sets(connection: Connection, rows: list[Row[Any]], digests: list[str]) -> None:
    """A set of users was named by a hash of its digests. Sets that had one name still have one."""
    renamed: dict[str, str] = {}
    for role in ("validation", "test"):
        old, new = blake2b(digest_size=8), blake2b(digest_size=8)
        for row, digest in zip(rows, digests, strict=True):
            if row.role == role:
                old.update(row.digest.encode())
                new.update(digest.encode())
                renamed[old.hexdigest()] = new.hexdigest()

    def rename(name: str) -> str:
        return renamed.setdefault(name, f"{len(renamed):016x}")

    for number, users, seal in connection.exec_driver_sql("SELECT id, users, seal FROM versions ORDER BY id").all():
        was_sound = seal == checksums.of_row(connection, number)
        cleaned = re.sub(r'(?<="set": ")[0-9a-f]+', lambda found: rename(found[0]), users)
        connection.exec_driver_sql("UPDATE versions SET users = ? WHERE id = ?", (cleaned, number))
        seal = checksums.of_row(connection, number) if was_sound else ""
        connection.exec_driver_sql("UPDATE versions SET seal = ? WHERE id = ?", (seal, number))
    for number, name in connection.exec_driver_sql("SELECT id, user_set FROM results ORDER BY id").all():
        # Two sets that differed only in values are now one, and one result of theirs is enough.
        connection.exec_driver_sql("UPDATE OR REPLACE results SET user_set = ? WHERE id = ?", (rename(name), number))
