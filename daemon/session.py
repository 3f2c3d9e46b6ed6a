"""One learning session: take the waiting dialogues, simulate, measure, and store all of it or nothing."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from filelock import Timeout
from sqlalchemy import Connection

from apfsba.automaton.model import Model
from apfsba.daemon import release, trials
from apfsba.daemon.assessing import Assessor
from apfsba.daemon.candidate import Candidate, Measurement, store
from apfsba.daemon.examining import Examiner
from apfsba.daemon.measuring import Rival, measure, measure_rival, repeat
from apfsba.daemon.options import SessionOptions
from apfsba.daemon.promotion import Verdict, judge, judge_by_outcomes
from apfsba.daemon.release import RESTART_AFTER, Step
from apfsba.daemon.simulating import Simulation, simulate
from apfsba.daemon.taking import take
from apfsba.errors import InputError, describe
from apfsba.policies.manager import Manager
from apfsba.policies.names import VALUE
from apfsba.policies.registry import parse_spec
from apfsba.progress import Progress, silent
from apfsba.storage import dialogues, kept_tests, models, pointers, results, sessions, values, versions
from apfsba.storage.database import Database
from apfsba.storage.dialogues import Stored
from apfsba.storage.errors import StorageError
from apfsba.storage.locks import locked
from apfsba.storage.pointers import Pointers
from apfsba.storage.provenance import SessionFacts
from apfsba.storage.versions import Version


class OvertakenError(InputError):
    """A rollback, promotion or requeue came while a version was being made, so it was not stored."""


@dataclass(frozen=True)
class Outcome:
    version: int
    simulated: int
    merged: int
    taken: int
    policy: str
    promoted: bool
    reason: str
    lacking_values: str = ""  # Why some dialogues were left waiting.

    def __str__(self) -> str:
        return (
            f"version {self.version}: took {self.taken:,} real dialogues, merged {self.merged:,} of {self.simulated:,} "
            f"simulated, serves {self.policy}; {'promoted' if self.promoted else 'not promoted'} ({self.reason})"
        ) + (self.lacking_values and f"; {self.lacking_values}")


@contextmanager
def sole_learner(database: Database, progress: Progress) -> Iterator[None]:
    """Wait until no other process is making a version."""
    while True:
        with suppress(Timeout), locked(database.path, "session", timeout=0.2):
            yield
            return
        progress("waiting for another session", 0, 0)


def require_unchanged(connection: Connection, before: Pointers) -> None:
    if pointers.read(connection).generation != before.generation:
        raise OvertakenError("a rollback, promotion or requeue came first, so the new version was not stored")


def run_session(database: Database, options: SessionOptions, progress: Progress = silent) -> Outcome:
    """Make the next version. However the session ends, it is recorded."""
    with sole_learner(database, progress):
        with database.write() as connection:
            session = sessions.begin(connection)
        try:
            return _learn(database, session, options, progress)
        except BaseException as error:
            if isinstance(error, MemoryError):
                traceback.clear_frames(error.__traceback__)  # They hold the memory that recording and logging need.
            outcome = {OvertakenError: "overtaken", KeyboardInterrupt: "interrupted"}.get(type(error), "failed")
            with suppress(StorageError, MemoryError), database.write() as connection:
                sessions.finish(connection, session, outcome, describe(error))
            raise


def _starting_point(connection: Connection, at: Pointers, left: set[int]) -> tuple[Version, list[Stored]]:
    """The parent and the dialogues to take. A restart drops only simulated counts: the real dialogues come along."""
    waiting = [one for one in dialogues.waiting(connection) if one.id not in left]
    if at.losses < RESTART_AFTER:
        return versions.get(connection, at.head), waiting
    kept = {one.id for one in dialogues.taken(connection, at.active)}
    again = [one for one in dialogues.taken(connection, at.head) if one.id not in kept]
    return versions.get(connection, at.active), again + waiting


def _learn(database: Database, session: int, options: SessionOptions, progress: Progress) -> Outcome:
    progress("reading", 0, 0)
    with database.read() as connection:
        at = pointers.read(connection)
        lacking = [] if options.allow_missing else values.awaited(connection)
        parent, new = _starting_point(connection, at, {one.id for one in lacking})
        start = models.load(database, connection, parent)
        live = trials.keyed_traffic(connection)
        earlier = [] if live else _load_rivals(database, connection, at, parent, start)
        candidate = take(connection, start, new, parent)
        candidate = replace(candidate, ventures=live and not trials.refuted(connection, VALUE))
        known = results.of(connection, parent.id, "version")

    policies = options.policies or parent.policies
    has_news = bool(new or at.changes)
    if repeated := repeat(candidate, parent, options, known):
        simulation, measurement = Simulation(candidate), repeated
    else:
        simulation = simulate(candidate, policies, options, [options.seed, at.head], has_news, progress)
        candidate = simulation.candidate
        is_light = has_news and not simulation.dialogues and options.dialogues is None
        briefly = (is_light or simulation.strayed) and not options.policies
        measurement = simulation.noted(measure(candidate, policies, options.evaluation, progress, briefly=briefly))
    verdict: Verdict | None = None
    rivals: list[Rival] = []
    if repeated and parent.id == at.active:
        verdict = Verdict(True, False, f"nothing has changed since version {parent.id}")
    elif not live and not earlier:
        verdict = Verdict(True, False, "no earlier version has its task")
    elif not live:
        verdict, rivals = _verdict(candidate, measurement, earlier)

    examiner = Examiner.of_model(parent, candidate.model, measurement.policy)
    with database.read() as connection:
        examiner.failed(connection)

    progress("storing", 0, 0)
    with database.write() as connection:
        require_unchanged(connection, at)
        failed = examiner.failed(connection)
        decided = release.decide(connection, at, verdict, failed)
        promoted = decided.step is Step.PROMOTE
        facts = SessionFacts(
            options.seed, options.batch, simulation.dialogues, simulation.merged, promoted, decided.reason
        )
        version = store(connection, candidate, measurement, parent, "session", session=facts)
        for rival in rivals:
            results.store(connection, rival.version.id, "comparison", [rival.result])
        kept_tests.record(connection, version.id, failed)
        release.carry_out(connection, version.id, decided, at, has_news)
        outcome = Outcome(
            version=version.id,
            simulated=simulation.dialogues,
            merged=simulation.merged,
            taken=len(new),
            policy=version.policy,
            promoted=promoted,
            reason=decided.reason,
            lacking_values=values.advice(lacking),
        )
        sessions.finish(connection, session, "stored", str(outcome), version.id)
    return outcome


def _load_rivals(
    database: Database, connection: Connection, at: Pointers, parent: Version, start: Model
) -> list[tuple[Version, Model]]:
    """The active version and the first of the parent's line, in the space of `start`, which is the parent's model."""
    rivals = [versions.get(connection, number) for number in dict.fromkeys((at.active, parent.root))]
    return [
        (one, start if one.id == parent.id else models.load(database, connection, one, start.space))
        for one in rivals
        if one.task == parent.task  # A held or an amended version may have another.
    ]


def _verdict(
    candidate: Candidate, measurement: Measurement, earlier: list[tuple[Version, Model]]
) -> tuple[Verdict, list[Rival]]:
    """Real outcomes judge where they taught either side or contradict the rule, and simulated users otherwise."""
    active, its_model = earlier[0]
    own, other = (parse_spec(spec).policy for spec in (measurement.policy, active.policy))
    if measurement.evidence is None or other.from_outcomes or (own.follows_logs and candidate.rule.contradicted):
        assessor = Assessor.of(candidate)
        lead = None
        if assessor:
            lead = assessor.lead(Manager(candidate.model, measurement.policy), Manager(its_model, active.policy))
        return judge_by_outcomes(lead, active.id), []
    rivals = [measure_rival(candidate, measurement, version, model) for version, model in earlier]
    evidence = {rival.version.id: rival.evidence for rival in rivals}
    followed = set(Manager(candidate.model, measurement.policy).policy.successors)
    outdated = [version.id for version, model in earlier if followed.difference(model.successors)]
    verdict = judge(measurement.evidence, evidence, own.follows_logs and not other.follows_logs, outdated)
    if any(rival.result.policy != rival.version.policy for rival in rivals):
        verdict = verdict._replace(reason=f"{verdict.reason}, both under {measurement.policy}")
    return verdict, rivals
