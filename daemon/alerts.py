"""Alerts about the active version. They follow from stored dialogues alone, so nothing has to raise or clear them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.corpus.dialogue import SYSTEM, USER, Turns
from apfsba.errors import excerpt
from apfsba.evaluation import shifts
from apfsba.evaluation.sequential import LOSS
from apfsba.evaluation.shifts import Count, Shift, running_totals
from apfsba.figures import ESTIMATED, Stage
from apfsba.records import HIDDEN
from apfsba.storage import live, recent, results, trials, versions
from apfsba.storage.live import Ending, Source
from apfsba.storage.recent import Exchange
from apfsba.storage.versions import Version

KINDS = UNDER_ESTIMATE, FALL, UNSEEN_STATES, NEW_ACTS = "under_estimate", "success_fell", "unseen_states", "new_acts"

_ENOUGH_LABELS = 20
_ENOUGH_OF_ITS_OWN = 30  # Until then the versions before it count too, or frequent promotions would hide a gap.
_ENOUGH_ON_TRIAL = 50
_REFERENCE = 1_000  # Training dialogues that show how many unseen states are usual.
_ACTS_TESTED = 100
_ACTS_NAMED = 5


@dataclass(frozen=True)
class Alert:
    kind: str  # One of `KINDS`.
    message: str
    acts: tuple[str, ...] = field(default=(), metadata=HIDDEN)  # Those that it names.


class Promise(NamedTuple):
    success: float
    origin: str  # In words.
    by_labels: bool  # If so, success by the task's rule says nothing about it.


def goes_by_labels(labelled: int, unlabelled: int) -> bool:
    """Whether labels judge a set of dialogues, and not the task's rule. The two are never mixed."""
    return labelled >= max(1, min(_ENOUGH_LABELS, unlabelled))


def judged_alike(endings: Sequence[Ending]) -> list[Ending]:
    labelled = sum(one.labelled for one in endings)
    by_labels = goes_by_labels(labelled, len(endings) - labelled)
    return [one for one in endings if one.labelled == by_labels]


def judge_in_words(by_labels: bool) -> str:
    return "by labels" if by_labels else "by the task's rule"


def current(connection: Connection) -> list[Alert]:
    """At most one of each kind."""
    active = versions.get(connection)
    line = recent.line_of(connection, active.id)
    return [*_of_success(connection, active, line), *_of_callers(connection, active, line)]


def _of_success(connection: Connection, active: Version, line: list[int]) -> Iterator[Alert]:
    endings = judged_alike(live.latest(connection, Source.versions(line), shifts.HISTORY))
    if not endings:
        return
    yield from _under_promise(connection, active, endings)
    if shift := shifts.fall(_failures(endings)):
        yield Alert(FALL, f"{_success_in_words(shift, endings)}, down from {1 - shift.usual:.0%} before them")


def _under_promise(connection: Connection, active: Version, endings: list[Ending]) -> Iterator[Alert]:
    promises = [_promise(connection, active)]
    own = [one for one in endings if one.version == active.id]
    earlier = [one.version for one in endings if one.version and one.version != active.id]
    if len(own) >= _ENOUGH_OF_ITS_OWN:
        endings = own
    else:
        promises += [_promise(connection, one) for one in versions.chosen(connection, earlier[-1:])]
    promise = min((one for one in promises if one and (endings[0].labelled or not one.by_labels)), default=None)
    if promise and (shift := shifts.under_promise(_failures(endings), promise.success)):
        gap = f"well under the {promise.success:.0%} {promise.origin}"
        yield Alert(UNDER_ESTIMATE, f"{_success_in_words(shift, endings)}, {gap}")


def _promise(connection: Connection, version: Version) -> Promise | None:
    """The figure of a trial that it won, or else its stored figure, or else that of a trial that was cut short.

    An amended version is held to the promise of the one that it amends.
    """
    stored = {one.users: one for one in results.of(connection, version.id, "version", policy=version.policy)}
    result = stored.get("test") or stored.get(version.judged_by)
    trial = trials.last_of(connection, version.id)
    if trial and (trial.outcome == trials.PROMOTED or not result):
        tried, control = Stage.sides([one for one in trials.stages(connection, trial) if one.version == version.id])
        has_both = trial.outcome == trials.PROMOTED and tried.dialogues and control.dialogues >= _ENOUGH_ON_TRIAL
        if has_both and tried.mean() < control.mean() - LOSS:  # Its outcomes were corrected after it won.
            return Promise(control.mean(), f"that version {trial.control} had in the trial against it", True)
        if tried.dialogues >= _ENOUGH_ON_TRIAL:
            return Promise(tried.mean(), f"that version {version.id} had on trial", True)
    if result is None:
        amended = versions.chosen(connection, [version.provenance.amends or 0])
        return _promise(connection, amended[0]) if amended else None
    return Promise(result.figures.tc, f"{result.evidence} for version {version.id}", result.evidence == ESTIMATED)


def _failures(endings: Sequence[Ending]) -> list[int]:
    return running_totals(not one.success for one in endings)


def _success_in_words(shift: Shift, endings: Sequence[Ending]) -> str:
    first, last = endings[-shift.latest.dialogues], endings[-1]
    served = (
        f"version {last.version}" if first.version == last.version else f"versions {first.version} to {last.version}"
    )
    return (
        f"live success is {1 - shift.latest.rate:.0%} {judge_in_words(last.labelled)} "
        f"in the latest {shift.latest.dialogues:,} dialogues of {served}"
    )


def _of_callers(connection: Connection, active: Version, line: list[int]) -> Iterator[Alert]:
    numbers = recent.arrived(connection, line, max(shifts.WINDOWS))
    if not numbers:
        return
    kept = versions.task(connection, active.task).keep_values
    arrivals = list(map(_exchanges, recent.turns(connection, numbers, kept).values()))
    trained = recent.turns(connection, recent.trained(connection, line, _REFERENCE), kept)
    known = recent.exchanges(connection, active.id, kept)
    yield from _unseen_states(active, arrivals, known, list(map(_exchanges, trained.values())))
    yield from _new_acts(active, arrivals, known)


def _exchanges(turns: Turns) -> set[Exchange]:
    return set(zip(turns[SYSTEM::2], turns[USER::2], strict=False))


def _unseen_states(
    active: Version, arrivals: list[set[Exchange]], known: set[Exchange], trained: list[set[Exchange]]
) -> Iterator[Alert]:
    """Only states that the caller made unseen count, since a policy that departs from the logs makes others.

    A training dialogue would have reached one if it has an exchange that no other has.
    """
    prompts = {system for system, _ in known}
    unseen = running_totals(any(system in prompts for system, _ in said - known) for said in arrivals)
    dialogues_with = Counter(chain.from_iterable(trained))
    usual = Count(sum(any(dialogues_with[one] == 1 for one in said) for said in trained), len(trained))
    if shift := shifts.more_unseen(unseen, usual):
        yield Alert(
            UNSEEN_STATES,
            f"callers led {shift.latest.rate:.0%} of the latest {shift.latest.dialogues:,} dialogues to states "
            f"that version {active.id} has never seen, where {shift.usual:.0%} is usual",
        )


def _new_acts(active: Version, arrivals: list[set[Exchange]], known: set[Exchange]) -> Iterator[Alert]:
    heard = {act for _, answer in known for act in answer}
    new = [{act for _, answer in said - known for act in answer} - heard for said in arrivals]
    learned_from = active.users["train"].dialogues
    found = {}
    for act, _ in Counter(chain.from_iterable(map(sorted, new))).most_common(_ACTS_TESTED):
        if shift := shifts.new_habit(running_totals(act in acts for acts in new), learned_from):
            found[act] = f"{excerpt(act)} in {shift.latest.events:,} of the latest {shift.latest.dialogues:,} dialogues"
    if named := tuple(found)[:_ACTS_NAMED]:
        listed = ", ".join(found[act] for act in named) + ", and others" * (len(found) > len(named))
        yield Alert(NEW_ACTS, f"callers say what version {active.id} has no example of: {listed}", named)
