"""Versions as plain values, their ancestry, and their tasks."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import CTE, ColumnElement, Connection, Row, func, insert, select

from apfsba.corpus.errors import excerpt
from apfsba.corpus.settings import Settings
from apfsba.corpus.task import Task
from apfsba.corpus.task_file import parse_task
from apfsba.storage import pointers
from apfsba.storage.errors import UnknownVersionError
from apfsba.storage.schema import tags, tasks, versions


@dataclass(frozen=True)
class Version:
    """A row of `schema.versions`."""

    id: int
    parent: int | None
    root: int
    kind: str
    created: str
    task: int
    settings: Settings
    policy: str
    fit: int
    backlog: int
    checksum: str
    states: int
    edges: int
    simulated: int
    making: dict[str, Any]
    users: dict[str, dict[str, Any]]


def _version(row: Row[Any]) -> Version:
    values: dict[str, Any] = {**row._asdict(), "settings": Settings(**row.settings)}
    return Version(**values)


def get(connection: Connection, name: int | str | None = None) -> Version:
    """The version with this number or tag; by default the active one."""
    name = pointers.read(connection).active if name is None else name
    number: object = select(tags.c.version).where(tags.c.name == str(name)).scalar_subquery()
    if str(name).isdecimal() and len(str(name)) < 19:
        number = int(name)
    row = connection.execute(select(versions).where(versions.c.id == number)).first()
    if row is None:
        newest = connection.scalar(select(func.max(versions.c.id)))
        shown = name if isinstance(number, int) else excerpt(name)
        raise UnknownVersionError(
            f"there is no version {shown}; the newest is {newest}, and `apfsba versions` lists all"
        )
    return _version(row)


def chosen(connection: Connection, numbers: list[int]) -> list[Version]:
    """A few versions, oldest first. Numbers that name none are passed over."""
    return list(map(_version, connection.execute(select(versions).where(versions.c.id.in_(numbers)).order_by("id"))))


def listing(connection: Connection, last: int | None = None) -> list[dict[str, Any]]:
    """A short record of every version, or of the last few, oldest first."""
    at, named = pointers.read(connection), tag_names(connection)
    keys = ("parent", "kind", "created", "policy", "states", "edges", "simulated")
    query = select(versions.c.id, *(versions.c[key] for key in keys)).order_by(versions.c.id.desc()).limit(last)
    return [
        {"version": number, "active": number == at.active, "head": number == at.head, "tags": named.get(number, [])}
        | dict(zip(keys, rest, strict=True))
        for number, *rest in reversed(connection.execute(query).all())
    ]


def tag_names(connection: Connection) -> dict[int, list[str]]:
    named: dict[int, list[str]] = {}
    for name, version in connection.execute(select(tags).order_by(tags.c.name)):
        named.setdefault(version, []).append(name)
    return named


def ancestry(version: int, goes_on: ColumnElement[bool] = versions.c.id != versions.c.root) -> CTE:
    """The ids of a version and its ancestors: by default its line, back to the root."""
    step = select(versions.c.id, versions.c.parent, goes_on.label("goes_on"))
    line = step.where(versions.c.id == version).cte(recursive=True)
    return line.union_all(step.where(versions.c.id == line.c.parent, line.c.goes_on))


def task(connection: Connection, number: int) -> Task:
    name, source = connection.execute(select(tasks.c.name, tasks.c.source).where(tasks.c.id == number)).one()
    return parse_task(source, f"{name}.toml")


def task_names(connection: Connection) -> dict[int, str]:
    return dict(connection.execute(select(tasks.c.id, tasks.c.name)).tuples().all())


def store_task(connection: Connection, task: Task) -> int:
    """The task's number, which is new only if its text is."""
    known = connection.scalar(select(tasks.c.id).where(tasks.c.source == task.source))
    added = insert(tasks).values(name=task.name, source=task.source).returning(tasks.c.id)
    return int(known or connection.execute(added).scalar_one())
