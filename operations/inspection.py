"""Looking into stored versions: what changed, how they talk, and their shape. Nothing here writes."""

from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from apfsba.daemon import groups
from apfsba.evaluation.backbone import Backbone, backbone
from apfsba.evaluation.difference import ChangedDecisions, OnlyIn, changed_decisions, only_in
from apfsba.evaluation.samples import Samples, sample
from apfsba.evaluation.simulated import evaluate
from apfsba.figures import ESTIMATED, SIMULATED, Departure, Headline, Result
from apfsba.policies.manager import Manager
from apfsba.policies.registry import parse_spec
from apfsba.progress import Progress, counter, silent
from apfsba.records import FLAT
from apfsba.storage import models, results, versions
from apfsba.storage.database import Database
from apfsba.storage.versions import Name, Version


@dataclass(frozen=True)
class Side:
    """One of two versions that are compared. In JSON, the policy of its `result` replaces the one that it serves."""

    version: int
    task: str
    policy: str
    states: int
    edges: int
    result: Result | None = field(default=None, metadata=FLAT)


@dataclass(frozen=True)
class PairedChange:
    figures: Headline = field(metadata=FLAT)
    evidence: str = SIMULATED


@dataclass(frozen=True)
class Difference:
    """Versions of different tasks have nothing after `same_task`, and their sides have no results.

    Where real outcomes taught either version, `lead` stands in place of all that comes from simulation.
    """

    a: Side
    b: Side
    same_task: bool
    added: OnlyIn | None = None
    removed: OnlyIn | None = None
    decisions: ChangedDecisions | None = None
    change: PairedChange | None = None
    notes: list[str] | None = None
    lead: float | None = None  # Of B over A, estimated from labelled dialogues, where outcomes taught either.
    departures: list[Departure] | None = None  # Of B from the logs, if they have labels.


@dataclass(frozen=True)
class Simulation:
    version: int
    policy: str
    users: str
    seed: int
    failures: bool  # Whether only failures were asked for.
    samples: Samples = field(metadata=FLAT)


@dataclass(frozen=True)
class Graph:
    version: int
    task: str
    model: str
    backbone: Backbone = field(metadata=FLAT)


def diff(
    database: Database,
    names: tuple[Name, Name],
    policy: str | None,
    users: str | None,
    dialogues: int | None,
    seed: int | None,
    top: int,
    progress: Progress = silent,
) -> Difference:
    """From version A to B, by default measured as the newer one's session did. Two tasks are not compared."""
    with database.read() as connection:
        pair = [versions.get(connection, name) for name in names]
        tasks = versions.task_names(connection)
        a, b = (Side(one.id, tasks[one.task], one.policy, one.states, one.edges) for one in pair)
        if pair[0].task != pair[1].task:
            return Difference(a, b, same_task=False)
        new = models.load(database, connection, pair[1])
        old = models.load(database, connection, pair[0], new.space)
        later, its_model = (pair[0], old) if pair[0].id > pair[1].id else (pair[1], new)
        group = groups.named(connection, later, its_model, users, later.id)
        estimates = [_estimate(connection, one) for one in pair]
    dialogues = dialogues or later.provenance.evaluation
    seed = later.settings.seed if seed is None else seed
    first, second = (Manager(model, policy or one.policy) for model, one in zip((old, new), pair, strict=True))
    departing = None
    if pair[1].provenance.outcomes:
        from apfsba.evaluation.departures import departures  # LightGBM is slow to import.

        progress("comparing with the logs", 0, 0)
        departing = departures(second, top)
    if later.provenance.outcomes and (first.policy.from_outcomes or second.policy.from_outcomes):
        a, b = (replace(side, result=estimate) for side, estimate in zip((a, b), estimates, strict=True))
        lead = _lead(second, first, group) if later is pair[1] else _lead(first, second, group, -1)
        return Difference(a, b, same_task=True, lead=lead, departures=departing)
    advance = counter(progress, "evaluating", 2 * dialogues)
    before, after = (evaluate(one, group.users, dialogues, seed, advance) for one in (first, second))
    return Difference(
        a=replace(a, result=group.result(first.spec, seed, before.figures())),
        b=replace(b, result=group.result(second.spec, seed, after.figures())),
        same_task=True,
        added=only_in(new.manager, old.manager, top),
        removed=only_in(old.manager, new.manager, top),
        decisions=changed_decisions(first, second, group.users, dialogues, seed, top),
        change=PairedChange(after.minus(before).figures()),
        notes=_unlike_stored(later, min(pair, key=lambda one: one.id), group, policy, dialogues, seed),
        departures=departing,
    )


def _estimate(connection: Connection, version: Version) -> Result | None:
    stored = results.of(connection, version.id, "version", policy=version.policy)
    return next((one for one in stored if one.evidence == ESTIMATED), None)


def _lead(later: Manager, earlier: Manager, group: groups.Group, sign: int = 1) -> float | None:
    """As the later version's session found it. Simulated users send no signals, so they cannot compare these."""
    from apfsba.evaluation.off_policy import OffPolicy

    return sign * OffPolicy(later.model).lead(group.labelled, later, earlier) if group.labelled else None


def _unlike_stored(
    later: Version, earlier: Version, group: groups.Group, policy: str | None, dialogues: int, seed: int
) -> list[str]:
    """Why the difference may not be the one that the later version's session and report give."""
    causes = {
        "the policy": policy is not None,
        "the users' logged dialogues": group.tally.user_set != later.users[later.judged_by].user_set,
        "the number of dialogues": dialogues != later.provenance.evaluation,
        "the seed": seed != later.settings.seed,
    }
    notes = []
    if differing := [cause for cause, differs in causes.items() if differs]:
        notes.append(f"This differs from how version {later.id} was measured when made in: {', '.join(differing)}.")
    if later.kind == "session" and later.provenance.cross_validated and earlier.id != later.id:
        notes.append(f"The session of version {later.id} also weighed cross-validation folds, which are left out here.")
    if earlier.policy != later.policy and policy is None and parse_spec(later.policy).policy.follows_logs:
        notes.append(f"A session measures both versions under {later.policy}, as `--policy {later.policy}` does here.")
    return notes


def simulate(
    database: Database, name: Name, policy: str | None, users: str | None, dialogues: int, seed: int, failures: bool
) -> Simulation:
    version, model, group = groups.open_version(database, name, users)
    manager = Manager(model, policy or version.policy)
    samples = sample(manager, group.users, dialogues, seed, failures)
    return Simulation(version.id, manager.spec, group.name, seed, failures, samples)


def graph(database: Database, name: Name, which: str, edges: int) -> Graph:
    version, model = models.open_version(database, name)
    automaton = model.user if which == "user" else model.manager
    return Graph(version.id, model.space.task.name, which, backbone(automaton, edges))
