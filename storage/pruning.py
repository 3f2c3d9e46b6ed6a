"""Removing versions. What a kept version inherits from removed ancestors becomes its own."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from apfsba.storage import pointers, rows, tags, trials, versions
from apfsba.storage.schema import versions as table

_FOLD_COUNTS = (
    "INSERT OR IGNORE INTO counts SELECT ?, model, state, symbol, real, simulated FROM counts WHERE version = ?"
)
_FOLD_TAKES = "INSERT INTO takes SELECT ?, dialogue, merged FROM takes WHERE version = ?"
_OWNED = ("counts", "takes", "results", "test_failures")
_SWEEP = (
    "fits WHERE id NOT IN (SELECT fit FROM versions)",
    "tasks WHERE id NOT IN (SELECT task FROM versions)",
    "states WHERE id NOT IN (SELECT state FROM counts)",
    "attributes WHERE id NOT IN (SELECT attributes FROM states)",
    """symbols WHERE id NOT IN (
        SELECT 0 UNION SELECT symbol FROM counts UNION SELECT system FROM states UNION SELECT user FROM states
        UNION SELECT value FROM dialogues, json_each(dialogues.symbols)
    )""",
)


class Plan(NamedTuple):
    kept: dict[int, list[str]]  # With the reasons why.
    removed: list[int]


def plan(connection: Connection, latest: int = 0) -> Plan:
    """Head, active, the one on trial, the tagged and the `latest` versions stay, with the roots of their lines."""
    at, roots = pointers.read(connection), dict(connection.execute(select(table.c.id, table.c.root)).all())
    numbers = sorted(roots)
    reasons = [(at.active, "active"), (at.head, "head")]
    if measured := versions.get(connection, at.active).provenance.amends:
        reasons.append((measured, "amended"))  # Its figures stand for the active one's.
    if trial := trials.current(connection):
        reasons.append((trial.version, "on trial"))
    reasons += [(number, f"tag {name}") for number, names in tags.by_version(connection).items() for name in names]
    reasons += [(number, "recent") for number in numbers[max(0, len(numbers) - latest) :]]
    reasons += [(root, "root") for root in {roots.get(number, 0) for number, _ in reasons}]
    kept: dict[int, list[str]] = {}
    for number, reason in reasons:
        if number in roots:
            kept.setdefault(number, []).append(reason)
    return Plan(dict(sorted(kept.items())), [number for number in numbers if number not in kept])


def carry_out(connection: Connection, plan: Plan) -> None:
    """Call this with foreign keys off. It fails if head, active or a version that it changed is not sound."""
    connection.exec_driver_sql("PRAGMA secure_delete=FAST")  # Zeroing would need as much space as it frees.
    parents = dict(connection.execute(select(table.c.id, table.c.parent)).all())
    whole = set(connection.scalars(select(table.c.id).where(table.c.backlog == 0)))
    at = pointers.read(connection)
    to_check = {at.head, at.active}
    for number in plan.kept:
        if gone := list(_removed_ancestors(number, parents, plan)):
            _fold(connection, versions.get(connection, number), gone, whole)
            connection.exec_driver_sql("UPDATE versions SET parent = ? WHERE id = ?", (parents[gone[-1]], number))
            to_check.add(number)
    for where in (*(f"{name} WHERE version" for name in _OWNED), "versions WHERE id"):
        connection.exec_driver_sql(
            f"DELETE FROM {where} IN (SELECT value FROM json_each(?))", (json.dumps(plan.removed),)
        )
    sweep(connection)
    for number in sorted(to_check):
        rows.require_sound(connection, versions.get(connection, number))


def sweep(connection: Connection) -> None:
    """Delete what no version and no dialogue refers to. Call this with foreign keys off."""
    for unused in _SWEEP:
        connection.exec_driver_sql(f"DELETE FROM {unused}")


def _removed_ancestors(number: int, parents: dict[int, int | None], plan: Plan) -> Iterator[int]:
    """Back to the nearest one that stays, newest first."""
    while (parent := parents[number]) in parents and parent and parent < number and parent not in plan.kept:
        yield (number := parent)


def _fold(connection: Connection, version: versions.Version, gone: list[int], whole: set[int]) -> None:
    if version.root == version.id:
        return
    connection.exec_driver_sql(_FOLD_TAKES, [(version.id, number) for number in gone])
    if version.id in whole:
        return
    for number in gone:  # Counts are totals, so the newest row of each edge is the one to keep.
        connection.exec_driver_sql(_FOLD_COUNTS, (version.id, number))
        if number in whole:
            connection.exec_driver_sql("UPDATE versions SET backlog = 0 WHERE id = ?", (version.id,))
            return
