"""The outcomes of real dialogues, by who served them. The index `ix_dialogues_policy` covers all but trials."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.figures import Outcomes
from apfsba.storage import trials

_SUMS = """count(*), total(completed), sum(length), sum(length * length), total(completed * length),
count(success), total(success), total(length) FILTER (WHERE success NOT NULL),
total(length * length) FILTER (WHERE success NOT NULL), total(success * length)"""
_LATEST_FIRST = "ORDER BY served_by DESC, moment DESC, id DESC"
_SERVED = """SELECT DISTINCT served_by FROM dialogues WHERE policy IS NULL AND served_by > 0
ORDER BY served_by DESC LIMIT ?"""
_POLICIES = "SELECT policy FROM dialogues WHERE policy > '' GROUP BY policy ORDER BY max(id) DESC LIMIT ?"
_DRAWN = "id * 40503 % 65536"  # A number under 65,536 that follows no period in the order of arrival.


class Source(NamedTuple):
    """Whose dialogues, as an SQL condition."""

    condition: str
    values: tuple[object, ...] = ()

    @staticmethod
    def version(number: int) -> "Source":
        """Under its own policy."""
        return Source("policy IS NULL AND served_by = ?", (number,))

    @staticmethod
    def versions(numbers: Sequence[int]) -> "Source":
        return Source("policy IS NULL AND served_by IN (SELECT value FROM json_each(?))", (json.dumps(numbers),))

    @staticmethod
    def policy(spec: str) -> "Source":
        """Of all versions that have another as their own."""
        return Source("policy = ?", (spec,))

    def judged(self, by_labels: bool) -> "Source":
        return self._replace(condition=f"{self.condition} AND success {'NOT NULL' if by_labels else 'IS NULL'}")


OLD_BOT = Source("policy IS NULL AND served_by IS NULL")
ALL_VERSIONS = Source("policy IS NULL AND served_by > 0")


class Totals(NamedTuple):
    labelled: Outcomes
    unlabelled: Outcomes  # Its successes are by the task's rule, and are not stored for the old bot.


class Ending(NamedTuple):
    """How one dialogue went."""

    id: int
    moment: int
    version: int | None
    labelled: bool
    success: bool  # By its label, or else as in `Totals.unlabelled`.
    length: int


_ENDING = "SELECT id, moment, served_by, success NOT NULL, coalesce(success, completed, 0), length FROM dialogues"


def totals(connection: Connection, source: Source) -> Totals:
    row = connection.exec_driver_sql(f"SELECT {_SUMS} FROM dialogues WHERE {source.condition}", source.values).one()
    sums = [int(amount or 0) for amount in row]
    labelled = Outcomes(*sums[5:])
    return Totals(labelled, Outcomes(*(whole - part for whole, part in zip(sums[:5], labelled, strict=True))))


def latest(connection: Connection, source: Source, count: int) -> list[Ending]:
    """Oldest first, and a later version's after an earlier one's."""
    query = f"{_ENDING} WHERE {source.condition} {_LATEST_FIRST} LIMIT ?"
    return list(map(Ending._make, connection.exec_driver_sql(query, (*source.values, count)).all()))[::-1]


def latest_on_trial(connection: Connection, trial: trials.Trial, tried: bool, count: int) -> list[Ending]:
    """The latest of the dialogues that `trials.stages` counts on one side, newest first."""
    query = f"""{_ENDING} JOIN assignments ON dialogue = id WHERE trial = ? AND tried = ? AND success NOT NULL
    AND (position NOT NULL) = ? ORDER BY dialogue DESC LIMIT ?"""
    values = trial.id, tried, trials.counts_keys(connection, trial), count
    return list(map(Ending._make, connection.exec_driver_sql(query, values)))


def count(connection: Connection, source: Source) -> int:
    query = f"SELECT count(*) FROM dialogues WHERE {source.condition}"
    return int(connection.exec_driver_sql(query, source.values).scalar_one())


def sample(connection: Connection, source: Source, size: int) -> list[Ending]:
    """All, or about so many that are spread evenly. Oldest first."""
    under = 65_536 * size / max(count(connection, source), 1)
    query = f"{_ENDING} WHERE {source.condition} AND {_DRAWN} < ? ORDER BY +moment, +id"
    return list(map(Ending._make, connection.exec_driver_sql(query, (*source.values, under)).all()))


def sums(endings: Sequence[Ending]) -> Outcomes:
    lengths = [one.length for one in endings]
    successful = [one.length for one in endings if one.success]
    return Outcomes(len(lengths), len(successful), sum(lengths), sum(turns**2 for turns in lengths), sum(successful))


def serving_versions(connection: Connection, count: int) -> list[int]:
    """The newest versions that served a dialogue under their own policy. Some may have been pruned."""
    return list(connection.exec_driver_sql(_SERVED, (count,)).scalars())


def other_policies(connection: Connection, count: int) -> list[str]:
    """The latest policies that served in place of a version's own."""
    return sorted(connection.exec_driver_sql(_POLICIES, (count,)).scalars())
