"""What becomes of a session's version: it is promoted, goes on trial, or only becomes head."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.corpus.expectations import Case
from apfsba.daemon import trials
from apfsba.daemon.promotion import Verdict
from apfsba.storage import kept_tests, pointers
from apfsba.storage import trials as stored_trials
from apfsba.storage.pointers import Pointers

RESTART_AFTER = 3
"""Sessions in a row that were refused, after which learning starts again from the active version."""


class Step(Enum):
    PROMOTE = auto()
    TRY = auto()
    REFUSE = auto()
    STOP = auto()  # By a kept test. It counts as a refusal, but leaves an open trial alone.
    WAIT = auto()  # Through no fault of its own.


class Release(NamedTuple):
    step: Step
    reason: str
    gained: bool = False


def decide(connection: Connection, before: Pointers, verdict: Verdict | None, failed: Sequence[Case]) -> Release:
    """Call this in the transaction that stores the version. With no `verdict`, a live trial is to judge it."""
    release = _on_evidence(connection, before, verdict)
    if not failed:
        return release
    fails = f"it fails {kept_tests.in_words(failed)}"
    if release.step in (Step.PROMOTE, Step.TRY):
        return Release(Step.STOP, fails)
    return release._replace(reason=f"{fails}; {release.reason}")


def _on_evidence(connection: Connection, before: Pointers, verdict: Verdict | None) -> Release:
    at = pointers.read(connection)
    trial = stored_trials.current(connection)
    if obstacle := _obstacle(at, trial):
        return Release(Step.WAIT, f"{obstacle}; {verdict.reason}" if verdict else obstacle)
    if verdict and at.active != before.active:
        return Release(Step.WAIT, f"version {at.active} won its trial meanwhile")
    if verdict and trial and trials.keyed_traffic(connection):
        return Release(Step.WAIT, f"version {trial.version} is on trial; {verdict.reason}")
    if verdict:
        return Release(Step.PROMOTE if verdict.passed else Step.REFUSE, verdict.reason, verdict.gained)
    if trial and not trials.may_succeed(connection, trial):
        return Release(Step.WAIT, f"version {trial.version} needs more outcomes on trial first")
    if trial:
        return Release(Step.TRY, f"it goes on trial in place of version {trial.version}, and inherits its evidence")
    if needed := trials.resting(connection):
        return Release(Step.WAIT, f"the next trial begins {needed:,} keyed outcomes after the last was withdrawn")
    return Release(Step.TRY, f"it goes on trial against version {at.active}")


def _obstacle(at: Pointers, trial: stored_trials.Trial | None) -> str | None:
    if at.pinned:
        return "active is held"
    if at.manual:
        return "only a person promotes"
    return f"version {trial.version} was put on trial by hand" if trial and trial.by_hand else None


def carry_out(connection: Connection, version: int, release: Release, before: Pointers, took: bool) -> None:
    """A gain calls for more sessions only if simulation made it, and not dialogues that the session `took`."""
    at = pointers.read(connection)
    restarted = at.losses >= RESTART_AFTER
    losses = 0 if release.step not in (Step.REFUSE, Step.STOP) else 1 if restarted else at.losses + 1
    reason = f"session, restarted from version {at.active} after {at.losses} losses" if restarted else "session"
    stale = 0 if release.gained and not took else at.stale + 1
    pointers.change(connection, reason, head=version, stale=stale, losses=losses, changes=at.changes - before.changes)
    if release.step in (Step.PROMOTE, Step.REFUSE):
        trials.stop(connection, "keyed outcomes no longer arrive")
    if release.step is Step.PROMOTE:
        pointers.change(connection, release.reason, active=version)
    elif release.step is Step.TRY and (trial := stored_trials.current(connection)):
        trials.succeed(connection, trial, version)
    elif release.step is Step.TRY:
        trials.begin(connection, version, by_hand=False)
