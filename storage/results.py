"""Stored evaluations. Two are comparable only if they share a task, a set of users and a seed."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, insert, select

from apfsba.storage.schema import results

Result = dict[str, Any]
"""A row of `schema.results` without its id, version and purpose, and with `SIMULATED`."""

SIMULATED = {"evidence": "simulated"}

_COLUMNS = list(results.c)[3:]


def store(connection: Connection, version: int, purpose: str, figures: Iterable[Result]) -> None:
    columns = ({key: value for key, value in result.items() if key not in SIMULATED} for result in figures)
    if rows := [{"version": version, "purpose": purpose, **result} for result in columns]:
        connection.execute(insert(results).prefix_with("OR IGNORE"), rows)


def of(connection: Connection, version: int, *purposes: str, policy: str | None = None) -> list[Result]:
    query = select(*_COLUMNS).where(results.c.version == version, results.c.purpose.in_(purposes))
    if policy:
        query = query.where(results.c.policy == policy)
    return [row._asdict() | SIMULATED for row in connection.execute(query.order_by(results.c.id))]
