"""Kept tests, and the versions that are known to fail them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from apfsba.corpus.dialogue import from_record
from apfsba.corpus.expectations import Case
from apfsba.errors import InputError, excerpt
from apfsba.storage.errors import StorageError
from apfsba.storage.schema import test_failures, tests


@dataclass(frozen=True)
class Failure:
    version: int
    test: int
    name: str


def add(connection: Connection, case: Case) -> int:
    """The test's number, which is new only if its turns are."""
    row = {"content": json.dumps(case.dialogue.to_record(), sort_keys=True), "first": case.first}
    known = connection.scalar(select(tests.c.id).filter_by(**row))
    added = insert(tests).values(name=case.name, **row).returning(tests.c.id)
    return int(known or connection.execute(added).scalar_one())


def kept(connection: Connection) -> list[Case]:
    return [_case(*row) for row in _rows(connection)]


def faults(connection: Connection) -> Iterator[str]:
    for row in _rows(connection):
        try:
            _case(*row)
        except StorageError as error:
            yield str(error)


def _rows(connection: Connection) -> Sequence[tuple[int, str, str, int]]:
    query = select(tests.c.id, tests.c.name, tests.c.content, tests.c.first).order_by(tests.c.id)
    return connection.execute(query).cursor.fetchall()


def _case(number: int, name: str, content: str, first: int) -> Case:
    try:
        return Case(name, from_record(json.loads(content)), first, number)
    except (ValueError, TypeError, InputError):
        raise StorageError(f"kept test {number} cannot be read; drop it with `apfsba tests --drop {number}`") from None


def drop(connection: Connection, numbers: Sequence[int]) -> None:
    for number in dict.fromkeys(numbers):
        if not connection.execute(delete(tests).where(tests.c.id == number)).rowcount:
            raise InputError(f"there is no kept test {number}; `apfsba tests` lists them")


def record(connection: Connection, version: int, failed: Iterable[Case]) -> None:
    if rows := [{"version": version, "test": case.number} for case in failed]:
        connection.execute(insert(test_failures).prefix_with("OR IGNORE"), rows)


def failures(connection: Connection, *versions: int) -> list[Failure]:
    query = select(test_failures.c.version, tests.c.id, tests.c.name).join_from(test_failures, tests)
    query = query.where(test_failures.c.version.in_(versions)).order_by(test_failures.c.version, tests.c.id)
    return [Failure(*row) for row in connection.execute(query)]


def in_words(failed: Sequence[Case] | Sequence[Failure]) -> str:
    """The first few by number and name."""
    named = [f"{one.number if isinstance(one, Case) else one.test} ({excerpt(one.name, 80)})" for one in failed[:3]]
    more = f" and {len(failed) - len(named):,} more" * (len(failed) > len(named))
    return f"kept test{'s' * (len(failed) > 1)} {', '.join(named)}{more}"
