"""What the reports say, from stored results alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sqlalchemy import Connection

from apfsba.daemon.rule_findings import rule_warnings
from apfsba.figures import RealFigures, Result
from apfsba.policies.names import BASELINE, FROM_LOGS_ALONE, VALUE, name_of
from apfsba.records import FLAT, HIDDEN, named
from apfsba.storage import dialogues, pointers, results, versions
from apfsba.storage.database import Database
from apfsba.storage.provenance import Provenance
from apfsba.storage.versions import Name, Version


@dataclass(frozen=True)
class ParentFigures:
    tc: float
    adl: float


@dataclass(frozen=True)
class ComparedResult:
    result: Result = field(metadata=FLAT)
    parent: ParentFigures | None  # If the parent was measured on the same task and in the same way.


Row = TypeVar("Row", Result, ComparedResult)


@dataclass(frozen=True)
class Summary(Generic[Row]):
    version: int
    parent: int | None
    kind: str
    active: bool
    head: bool
    task: str
    task_id: int
    policy: str
    states: int
    edges: int
    simulated: int
    results: Sequence[Row]
    live: RealFigures | None  # Of the dialogues that it served.


@dataclass(frozen=True)
class Report:
    summary: Summary[ComparedResult] = field(metadata=FLAT)
    created: str
    provenance: Provenance = field(metadata=HIDDEN)
    stored_provenance: Mapping[str, object] = field(metadata=named("making"))  # For JSON only.
    warnings: list[str]
    parent_policy: str | None
    judged_by: str
    logged: dict[str, RealFigures]  # By group of users.
    history: list[Summary[Result]]
    baseline: str = field(metadata=HIDDEN)  # The policy whose results in `history` show what learning alone did.
    from_logs_alone: bool = field(metadata=HIDDEN)  # Whether simulation leaves the served policy as it is.
    from_outcomes: bool = field(metadata=HIDDEN)  # Whether real outcomes taught it.


def report(database: Database, name: Name = None, last: int = 12) -> Report:
    """One version in full, by default the active one, and the `history` of the latest versions."""
    with database.read() as connection:
        at = pointers.read(connection)
        version = versions.get(connection, name)
        latest = [row.version for row in versions.listing(connection, last)]
        shown = versions.chosen(connection, [version.root, at.active, at.head, *latest])
        live = dialogues.served(connection, [version.id, *(one.id for one in shown)])
        tasks = versions.task_names(connection)

        def summary(one: Version, found: Sequence[Row]) -> Summary[Row]:
            return Summary(
                version=one.id,
                parent=one.parent,
                kind=one.kind,
                active=one.id == at.active,
                head=one.id == at.head,
                task=tasks[one.task],
                task_id=one.task,
                policy=one.policy,
                states=one.states,
                edges=one.edges,
                simulated=one.simulated,
                results=found,
                live=live.get(one.id),
            )

        parent = versions.get(connection, version.parent) if version.parent else None
        rule = version.provenance.rule
        return Report(
            summary=summary(version, _beside_parent(connection, version, parent)),
            created=version.created,
            provenance=version.provenance,
            stored_provenance=version.provenance.to_stored(version.kind),
            warnings=rule_warnings(rule) if rule else [],
            parent_policy=parent.policy if parent else None,
            judged_by=version.judged_by,
            logged={group: tally.figures() for group, tally in version.users.items()},
            history=[summary(one, _curve(connection, one)) for one in shown],
            baseline=BASELINE,
            from_logs_alone=name_of(version.policy) in FROM_LOGS_ALONE,
            from_outcomes=name_of(version.policy) == VALUE,
        )


def _curve(connection: Connection, version: Version) -> list[Result]:
    """The served configuration's results, and the baseline's."""
    policies = dict.fromkeys((version.policy, BASELINE))
    return [result for policy in policies for result in results.of(connection, version.id, "version", policy=policy)]


def _beside_parent(connection: Connection, version: Version, parent: Version | None) -> list[ComparedResult]:
    earlier = {}
    if parent and parent.task == version.task:
        for one in results.of(connection, parent.id, "version", "comparison"):
            earlier[one.policy, one.basis] = ParentFigures(one.figures.tc, one.figures.adl)
    found = results.of(connection, version.id, "version")
    return [ComparedResult(one, earlier.get((one.policy, one.basis))) for one in found]
