"""Outcomes that arrive after their dialogues."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from apfsba.storage import pointers, trials
from apfsba.storage.dialogues import among
from apfsba.storage.schema import dialogues

_SET = "UPDATE dialogues SET success = ?, completed = ? WHERE name = ?"


def of(connection: Connection, names: list[str]) -> dict[str, bool | None]:
    """The labels of those of these dialogues that are stored."""
    query = select(dialogues.c.name, dialogues.c.success).where(among(dialogues.c.name, names))
    return dict(connection.execute(query).all())


def store(connection: Connection, labels: Mapping[str, bool]) -> None:
    """Label dialogues by id. Each keeps the label that it was logged with, so that it is still known in that form."""
    if labels:
        with trials.relabelling(connection, labels):
            connection.exec_driver_sql(_SET, [(success, success, name) for name, success in labels.items()])
        pointers.wake(connection)
