"""A person's control of what callers meet: trials by hand, holding active, and the settings for live traffic."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from apfsba.daemon import examining, trials
from apfsba.errors import InputError
from apfsba.figures import Stage
from apfsba.records import HIDDEN
from apfsba.storage import kept_tests, pointers, rows, versions
from apfsba.storage import trials as stored_trials
from apfsba.storage.database import Database


@dataclass(frozen=True)
class OnTrial:
    version: int
    share: float
    won: bool = field(metadata=HIDDEN)  # Whether it only waits for a promote.
    stages: list[Stage] = field(metadata=HIDDEN)


@dataclass(frozen=True)
class Rollout:
    active: int
    pinned: bool
    trial: OnTrial | None
    promotion: str  # "auto" or "manual".
    explore: float
    stopped: int | None  # The version whose trial the command ended.


def on_trial(connection: Connection) -> OnTrial | None:
    trial = stored_trials.current(connection)
    if trial is None:
        return None
    won = trial.outcome == stored_trials.WON
    return OnTrial(trial.version, trial.share, won, stored_trials.stages(connection, trial))


def _rollout(connection: Connection, stopped: stored_trials.Trial | None = None) -> Rollout:
    at = pointers.read(connection)
    promotion = "manual" if at.manual else "auto"
    ended = stopped.version if stopped else None
    return Rollout(at.active, at.pinned, on_trial(connection), promotion, at.explore, ended)


def show(database: Database) -> Rollout:
    with database.read() as connection:
        return _rollout(connection)


def start_trial(database: Database, name: int | str, share: float | None = None, *, force: bool = False) -> Rollout:
    """Try a version in place of any other. If it is on trial already, it keeps its evidence, unless its share falls."""
    with database.read() as connection:
        target = versions.get(connection, name)
        rows.require_sound(connection, target)
        examiner = examining.Examiner.of_version(database, target)
        examiner.failed(connection)
    with database.write() as connection:
        number = versions.get(connection, target.id).id  # It may have been pruned.
        if number == pointers.read(connection).active:
            raise InputError(f"version {number} is active, so there is nothing to try it against; name another")
        failed = examiner.failed(connection)
        if not force:
            examining.require_passed(number, failed)
        kept_tests.record(connection, number, failed)
        trial = stored_trials.current(connection)
        if trial and trial.version == number and (share or trial.share) >= trial.share:
            kept = share or trial.share
            reason = f"taken over by hand with {trials.percent(kept)} of keyed conversations"
            stored_trials.change(connection, trial, reason, by_hand=True, share=kept, grows=share is None)
            return _rollout(connection)
        stopped = trials.stop(connection, "another trial was begun by hand")
        trials.begin(connection, number, by_hand=True, share=share)
        return _rollout(connection, stopped)


def stop_trial(database: Database) -> Rollout:
    with database.write() as connection:
        return _rollout(connection, trials.stop(connection, "by hand"))


def hold(database: Database, held: bool = True) -> Rollout:
    """Keep active where it is while learning goes on, or let it move again."""
    with database.write() as connection:
        at = pointers.read(connection)
        if at.pinned != held:
            pointers.adjust(connection, "", pinned=held)
            pointers.record(connection, "active", at.active, at.active, "held" if held else "no longer held")
        return _after_change(connection, "active is held")


def configure(database: Database, promotion: str | None = None, explore: float | None = None) -> Rollout:
    with database.write() as connection:
        active = pointers.read(connection).active
        if promotion is not None:
            pointers.adjust(connection, "", manual=promotion == "manual")
            pointers.record(connection, "settings", active, active, f"promotion is {promotion}")
        if explore is not None:
            pointers.adjust(connection, "", explore=explore)
            pointers.record(connection, "settings", active, active, f"exploration is {trials.percent(explore)}")
        return _after_change(connection, "only a person promotes")


def _after_change(connection: Connection, cause: str) -> Rollout:
    """A session's trial ends if active may no longer move, and one that has won is promoted if it now may."""
    at = pointers.read(connection)
    trial = stored_trials.current(connection)
    if trial and not trial.by_hand and (at.pinned or at.manual):
        return _rollout(connection, trials.stop(connection, cause))
    trials.review(connection)
    if not (at.pinned or at.manual):
        pointers.wake(connection)
    return _rollout(connection)
