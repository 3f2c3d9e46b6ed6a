"""Versions as plain values, their ancestry, and their tasks."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import CTE, ColumnElement, Connection, cast, func, insert, select, update

from apfsba.automaton.settings import PAPER_POLICIES, Settings
from apfsba.errors import excerpt
from apfsba.records import as_dict
from apfsba.storage import checksums, pointers, tags
from apfsba.storage.errors import UnknownVersionError, damaged, damaged_version
from apfsba.storage.provenance import Provenance, Tally
from apfsba.storage.schema import tasks, versions
from apfsba.tasks.file import parse_task
from apfsba.tasks.task import Task

_LAST_NUMBER = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'versions'"

Name = int | str | None
"""A version's number or tag, `active` or `head`, or None for the active one."""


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
    provenance: Provenance
    users: dict[str, Tally]  # By the name of each group of users.

    @property
    def judged_by(self) -> str:
        """The group of users that decides on promotion."""
        return "validation" if "validation" in self.users else "train"

    @property
    def policies(self) -> tuple[str, ...]:
        """The configurations for the versions that follow. The default set of release 0.1.0 gives way to today's."""
        listed = tuple(self.provenance.policies)
        was_default = self.settings.settled is None and listed == (*PAPER_POLICIES, "plan")
        return self.settings.policies if was_default and not self.settings.paper else listed


@dataclass(frozen=True)
class Listed:
    """A version in short."""

    version: int
    active: bool
    head: bool
    tags: list[str]
    parent: int | None
    kind: str
    created: str
    policy: str
    states: int
    edges: int
    simulated: int


def _read(connection: Connection, number: int) -> Version | None:
    stored = connection.scalar(select(versions.c.seal).where(versions.c.id == number))
    if stored is None:
        return None
    if stored != checksums.of_row(connection, number):
        raise damaged_version(number)
    row = connection.execute(select(versions).where(versions.c.id == number)).one()
    # Release 0.1.0 had no `settled`, and its versions keep their answers.
    values: dict[str, Any] = {**row._asdict(), "settings": Settings(**{"settled": None} | row.settings)}
    values["provenance"] = Provenance.from_stored(values.pop("making"))
    values["users"] = {group: Tally.from_stored(tally) for group, tally in row.users.items()}
    del values["seal"]
    return Version(**values)


def add(
    connection: Connection, root: int | None, kind: str, provenance: Provenance, users: dict[str, Tally], **columns: Any
) -> Version:
    """Store a version's row. With no `root` it begins a line."""
    tallies = {group: as_dict(tally) for group, tally in users.items()}
    added = insert(versions).values(
        root=0, seal="", kind=kind, making=provenance.to_stored(kind), users=tallies, **columns
    )
    number = connection.execute(added.returning(versions.c.id)).scalar_one()
    change = update(versions).where(versions.c.id == number)
    connection.execute(change.values(root=root or number))
    connection.execute(change.values(seal=checksums.of_row(connection, number)))
    return get(connection, number)


def get(connection: Connection, name: Name = None) -> Version:
    """The version with this name; by default the active one."""
    text = "active" if name is None else str(name)
    if text in pointers.NAMES:
        text = str(getattr(pointers.read(connection), text))
    is_number = text.isdecimal() and len(text) < 19
    number = int(text) if is_number else tags.find(connection, text)
    if number and (found := _read(connection, number)):
        return found
    pointers.read(connection)  # It explains a database with no versions at all.
    newest = connection.scalar(select(func.max(versions.c.id)))
    raise UnknownVersionError(
        f"there is no version {text if is_number else excerpt(text)}; "
        f"the newest is {newest}, and `apfsba versions` lists all"
    )


def served_policy(connection: Connection, number: int) -> str | None:
    """A version's own policy, or None if it was pruned. A number that no version ever had is refused."""
    policy: str | None = connection.scalar(select(versions.c.policy).where(versions.c.id == number))
    if policy is None and number > connection.exec_driver_sql(_LAST_NUMBER).scalar_one():
        get(connection, number)
    return policy


def chosen(connection: Connection, numbers: list[int]) -> list[Version]:
    """A few versions, oldest first. Numbers that name none are passed over."""
    return [found for number in sorted(set(numbers)) if (found := _read(connection, number))]


def listing(connection: Connection, last: int | None = None) -> list[Listed]:
    """A short record of every version, or of the last few, oldest first."""
    at = pointers.read(connection)
    tagged = tags.by_version(connection)
    keys = ("parent", "kind", "created", "policy", "states", "edges", "simulated")
    # Damaged versions are listed too, since the list is where a user finds one to roll back to.
    columns = (cast(versions.c[key], versions.c[key].type) for key in keys)
    query = select(versions.c.id, *columns).order_by(versions.c.id.desc()).limit(last)
    return [
        Listed(number, number == at.active, number == at.head, tagged.get(number, []), *rest)
        for number, *rest in reversed(connection.execute(query).cursor.fetchall())
    ]


def times_made(connection: Connection, count: int) -> list[str]:
    """Of the latest versions, newest first."""
    return list(connection.scalars(select(versions.c.created).order_by(versions.c.id.desc()).limit(count)))


def ancestry(version: int, goes_on: ColumnElement[bool] = versions.c.id != versions.c.root) -> CTE:
    """The ids of a version and its ancestors: by default its line, back to the root."""
    step = select(versions.c.id, versions.c.parent, goes_on.label("goes_on"))
    line = step.where(versions.c.id == version).cte(recursive=True)
    return line.union_all(step.where(versions.c.id == line.c.parent, versions.c.id < line.c.id, line.c.goes_on))


def task_source(connection: Connection, number: int) -> tuple[str, str]:
    """A task's name and text, provided that they are what was stored."""
    row = connection.execute(select(tasks).where(tasks.c.id == number)).first()
    if row is None or row.digest != checksums.of(row.name, row.source):
        raise damaged("the stored task")
    return row.name, row.source


def task(connection: Connection, number: int) -> Task:
    return _parsed(*task_source(connection, number))


@lru_cache(4)
def _parsed(name: str, source: str) -> Task:
    return parse_task(source, f"{name}.toml")


def task_names(connection: Connection) -> dict[int, str]:
    if connection.execute(select(versions.c.id).where(versions.c.task.not_in(select(tasks.c.id)))).first():
        raise damaged("the stored task")
    return dict(connection.execute(select(tasks.c.id, tasks.c.name)).all())


def store_task(connection: Connection, task: Task) -> int:
    """The task's number, which is new only if its name or text is."""
    row = {"name": task.name, "source": task.source, "digest": checksums.of(task.name, task.source)}
    known = connection.scalar(select(tasks.c.id).filter_by(**row))
    return int(known or connection.execute(insert(tasks).values(row).returning(tasks.c.id)).scalar_one())
