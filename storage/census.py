"""Where each real dialogue stands, which follows from head's ancestry, and the imports that brought them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Boolean, ColumnElement, Connection, Subquery, case, func, select

from apfsba.corpus.roles import HELD_OUT
from apfsba.errors import InputError, excerpt
from apfsba.records import named
from apfsba.storage import pointers, versions
from apfsba.storage.dialogues import among, numbers_of, takes_of
from apfsba.storage.schema import dialogues, imports, takes

STATES = ("waiting", "merged", "failed the gate", "held out", "set aside")


@dataclass(frozen=True)
class ListedDialogue:
    id: str
    state: str  # One of `STATES`.
    role: str
    turns: int
    import_id: int | None = field(metadata=named("import"))
    success: bool | None
    version: int | None  # The one that served it.
    time: str | None  # In ISO 8601, or as release 0.1.0 was given it.


@dataclass(frozen=True)
class Import:
    id: int = field(metadata=named("import"))
    created: str
    source: str
    dialogues: int


def _with_state(connection: Connection, import_id: int | None) -> Subquery:
    line = takes_of(pointers.read(connection).head).with_only_columns(takes.c.dialogue)
    kept_out: ColumnElement[bool] = dialogues.c.id.in_(line.where(~takes.c.merged))
    if not versions.get(connection, "head").settings.paper:  # A label that came later overrides the gate.
        kept_out = func.coalesce(~dialogues.c.success, kept_out, type_=Boolean)
    state = case(
        (dialogues.c.waiting, "waiting"),
        (dialogues.c.id.not_in(line), "set aside"),
        (dialogues.c.role.in_(HELD_OUT), "held out"),
        ((dialogues.c.role != "user") & kept_out, "failed the gate"),
        else_="merged",
    )
    query = select(dialogues, state.label("state"))
    return (query if import_id is None else query.where(dialogues.c.import_id == import_id)).subquery()


def counts(connection: Connection, import_id: int | None = None) -> dict[str, int]:
    state = _with_state(connection, import_id).c.state
    found = connection.execute(select(state, func.count()).group_by(state))
    return dict.fromkeys(STATES, 0) | dict(found.all())


def listing(connection: Connection, state: str | None, import_id: int | None, last: int) -> list[ListedDialogue]:
    """The latest dialogues, oldest first."""
    one = _with_state(connection, import_id).c
    columns = one.name, one.state, one.role, one.length, one.import_id, one.success, one.served_by, one.time
    query = select(*columns).order_by(one.id.desc()).limit(last)
    rows = connection.execute(query.where(one.state == state) if state else query).all()
    return [ListedDialogue(*row) for row in reversed(rows)]


def set_aside(connection: Connection, names: Sequence[str] = (), import_id: int | None = None) -> list[int]:
    """The stored numbers of set-aside dialogues: all, or one import's. Any that are named must be among them."""
    require_imports(connection, [] if import_id is None else [import_id])
    one = _with_state(connection, import_id).c
    if not names:
        return list(connection.scalars(select(one.id).where(one.state == "set aside")))
    named = among(one.id, numbers_of(connection, names))
    if other := connection.execute(select(one.name, one.state).where(named, one.state != "set aside")).first():
        raise InputError(f"the dialogue {excerpt(other.name)} is not set aside: its state is {other.state!r}")
    return list(connection.scalars(select(one.id).where(named)))


def list_imports(connection: Connection) -> list[Import]:
    size = select(func.count()).where(dialogues.c.import_id == imports.c.id).scalar_subquery()
    query = select(imports.c.id, imports.c.created, imports.c.source, size)
    return [Import(*row) for row in connection.execute(query.order_by(imports.c.id))]


def require_imports(connection: Connection, numbers: Sequence[int]) -> None:
    if unknown := set(numbers) - set(connection.scalars(select(imports.c.id))):
        raise InputError(f"there is no import {min(unknown)}; `apfsba dialogues` lists them")
