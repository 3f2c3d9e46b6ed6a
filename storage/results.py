"""Stored evaluations. Two are comparable only if they share a task, a set of users and a seed."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from apfsba.figures import Failures, Figures, Result
from apfsba.records import as_dict
from apfsba.storage.schema import results


def store(connection: Connection, version: int, purpose: str, measured: Iterable[Result]) -> None:
    rows = [{"version": version, "purpose": purpose, **as_dict(result)} for result in measured]
    if rows:
        connection.execute(insert(results).prefix_with("OR IGNORE"), rows)


def of(connection: Connection, version: int, *purposes: str, policy: str | None = None) -> list[Result]:
    query = select(results).where(results.c.version == version, results.c.purpose.in_(purposes))
    if policy:
        query = query.where(results.c.policy == policy)
    return list(map(_result, connection.execute(query.order_by(results.c.id))))


def _result(row: Row[Any]) -> Result:
    figures = Figures(
        row.tc, tuple(row.tc_interval), row.adl, tuple(row.adl_interval), row.dialogues, Failures(**row.failures)
    )
    return Result(row.policy, row.users, row.user_set, row.calls, row.seed, figures, row.evidence)
