"""Listing and dropping kept tests."""

from collections.abc import Sequence
from dataclasses import dataclass

from apfsba.corpus.dialogue import Turns
from apfsba.daemon import trials
from apfsba.storage import kept_tests, pointers
from apfsba.storage.database import Database


@dataclass(frozen=True)
class KeptTest:
    test: int | None
    name: str
    turns: Turns


@dataclass(frozen=True)
class Dropped:
    dropped: list[int]


def listing(database: Database) -> list[KeptTest]:
    with database.read() as connection:
        return [KeptTest(case.number, case.name, case.dialogue.turns) for case in kept_tests.kept(connection)]


def drop(database: Database, numbers: Sequence[int]) -> Dropped:
    """A winner or an idle daemon that a test held back goes on."""
    with database.write() as connection:
        kept_tests.drop(connection, numbers)
        trials.review(connection)
        pointers.wake(connection)
    return Dropped(sorted(set(numbers)))
