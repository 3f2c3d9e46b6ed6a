"""What the reports say, from stored results and dialogues alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sqlalchemy import Connection

from apfsba.daemon import alerts
from apfsba.daemon.alerts import Alert
from apfsba.daemon.rule_findings import rule_warnings
from apfsba.evaluation.intervals import headline
from apfsba.figures import LIVE, Failures, Figures, Outcomes, RealFigures, Result
from apfsba.operations.real_success import RealSuccess, real_success
from apfsba.policies.names import BASELINE, FROM_LOGS_ALONE, VALUE, name_of
from apfsba.records import FLAT, HIDDEN, named
from apfsba.storage import kept_tests, live, pointers, results, versions
from apfsba.storage.database import Database
from apfsba.storage.provenance import Provenance
from apfsba.storage.versions import Name, Version

ENOUGH_LIVE = 100
"""Labelled live dialogues, whose figures then take the place of an estimate."""


@dataclass(frozen=True)
class ParentFigures:
    tc: float
    adl: float


@dataclass(frozen=True)
class ComparedResult:
    result: Result = field(metadata=FLAT)
    parent: ParentFigures | None  # If the parent was measured on the same task and in the same way.
    earlier: Result | None = None  # What a live result has taken the place of.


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
    live: RealFigures | None  # Of the dialogues that it served under its own policy, by labels or else the rule.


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
    real: RealSuccess
    alerts: list[Alert]  # About the active version.
    amends: int | None  # If it is an amendment and so has no figures, the version whose counts it has.
    failed_tests: list[kept_tests.Failure]  # Of this version, and of head if this one is active.
    baseline: str = field(metadata=HIDDEN)  # The policy whose results in `history` show what learning alone did.
    from_logs_alone: bool = field(metadata=HIDDEN)  # Whether simulation leaves the served policy as it is.
    from_outcomes: bool = field(metadata=HIDDEN)  # Whether real outcomes taught it.


def report(database: Database, name: Name = None, last: int = 12) -> Report:
    """One version in full, by default the active one, and the `history` of the latest made and the latest to serve."""
    with database.read() as connection:
        at = pointers.read(connection)
        version = versions.get(connection, name)
        latest = [row.version for row in versions.listing(connection, last)]
        serving = live.serving_versions(connection, last)
        listed = [version.root, version.provenance.amends or version.id, at.active, at.head, *latest, *serving]
        shown = versions.chosen(connection, listed)
        served = {number: live.totals(connection, live.Source.version(number)) for number in {version.id, *listed}}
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
                live=_real_figures(Outcomes.total(served[one.id])),
            )

        parent = versions.get(connection, version.parent) if version.parent else None
        rule = version.provenance.rule
        stored = _beside_parent(connection, version, parent)
        return Report(
            summary=summary(version, _with_live(stored, version, served[version.id].labelled)),
            created=version.created,
            provenance=version.provenance,
            stored_provenance=version.provenance.to_stored(version.kind),
            warnings=rule_warnings(rule) if rule else [],
            parent_policy=parent.policy if parent else None,
            judged_by=version.judged_by,
            logged={group: tally.figures() for group, tally in version.users.items()},
            history=[summary(one, _curve(connection, one)) for one in shown],
            real=real_success(connection, version, served, last),
            alerts=alerts.current(connection),
            amends=version.provenance.amends,
            failed_tests=kept_tests.failures(connection, version.id, at.head if version.id == at.active else 0),
            baseline=BASELINE,
            from_logs_alone=name_of(version.policy) in FROM_LOGS_ALONE,
            from_outcomes=name_of(version.policy) == VALUE,
        )


def _real_figures(sums: Outcomes) -> RealFigures | None:
    return RealFigures(sums.dialogues, sums.mean(), sums.turns / sums.dialogues) if sums.dialogues else None


def _with_live(stored: list[ComparedResult], version: Version, labelled: Outcomes) -> list[ComparedResult]:
    """The served policy's test row is the figure to quote, so live dialogues fill it when enough, or all there is."""
    quoted = [one for one in stored if (one.result.policy, one.result.users) == (version.policy, "test")]
    if labelled.dialogues < (ENOUGH_LIVE if quoted else 1):
        return stored
    figures = Figures(**vars(headline(labelled)), dialogues=labelled.dialogues, failures=Failures({}, {}))
    result = Result(version.policy, "test", LIVE, labelled.dialogues, version.settings.seed, figures, LIVE)
    row = ComparedResult(result, None, quoted[-1].result if quoted else None)
    return [*(one for one in stored if one not in quoted), row]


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
