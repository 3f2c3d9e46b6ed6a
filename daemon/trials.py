"""Live trials: a version answers a share of the keyed conversations, and their outcomes promote or withdraw it.

Each function runs in its caller's transaction. Whoever stores an outcome reviews the trial, so it needs no daemon.
"""

import time
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import Connection

from apfsba.evaluation.sequential import SHARES, Comparison, Difference, decide, despite_missing
from apfsba.figures import Outcomes, Stage
from apfsba.policies.names import name_of
from apfsba.storage import dialogues, kept_tests, pointers, trials, versions
from apfsba.storage.trials import Assignment, Trial

_KEYED_OUTCOMES = 5  # That show keyed traffic, if they came within `_KEYED_SECONDS`.
_KEYED_SECONDS = 7 * 86_400
_REST = 100  # Keyed outcomes between a withdrawal and the next trial. Each further withdrawal doubles them.
_MOST_DOUBLINGS = 5
_RECORD = 200  # Earlier dialogues that stand in for a thin control side.


class Served(NamedTuple):
    """A keyed dialogue that a version answered with its own policy."""

    name: str
    version: int
    key: str  # Empty if it was posted without the key that it had.


def keyed_traffic(connection: Connection) -> bool:
    """Whether conversations come with keys and their outcomes come back, so that a trial could end."""
    return trials.has_keyed_outcomes(connection, _KEYED_OUTCOMES, since=time.time() - _KEYED_SECONDS)


def resting(connection: Connection) -> int:
    """How many keyed outcomes must follow the latest withdrawal before another trial, or 0 if they have."""
    latest = trials.latest(connection, _MOST_DOUBLINGS + 1)
    withdrawn = list(takewhile(lambda one: one.outcome == trials.WITHDRAWN, latest))
    if not withdrawn:
        return 0
    needed = _REST << (len(withdrawn) - 1)
    return 0 if trials.has_keyed_outcomes(connection, needed, after=withdrawn[0].last_dialogue or 0) else needed


def refuted(connection: Connection, policy: str) -> bool:
    """Whether the latest trial withdrew this policy in favour of another, so that the next should try that other."""
    withdrawn = [one for one in trials.latest(connection, 1) if one.outcome == trials.WITHDRAWN]
    served = (versions.served_policy(connection, number) for one in withdrawn for number in (one.version, one.control))
    return [name_of(spec or "") == policy for spec in served] == [True, False]


def begin(connection: Connection, version: int, *, by_hand: bool, share: float | None = None) -> None:
    """A `share` that is given stays as it is."""
    active = versions.get(connection)
    trials.add(
        connection,
        f"begun by {'hand' if by_hand else 'a session'} with {percent(share or SHARES[0])} of keyed conversations",
        control=active.id,
        version=version,
        share=share or SHARES[0],
        grows=share is None,
        by_hand=by_hand,
        turn_cost=versions.task(connection, active.task).turn_cost,
    )


def may_succeed(connection: Connection, trial: Trial) -> bool:
    """Whether a newer version may take over. Sooner, no version would stay long enough to be promoted."""
    return Comparison.of(trials.stages(connection, trial), trial.version, trial.turn_cost).replaceable


def succeed(connection: Connection, trial: Trial, version: int) -> None:
    reason = f"a newer version takes over the evidence: {in_words(trials.stages(connection, trial))}"
    trials.change(connection, trial, reason, version=version, outcome=trials.RUNNING)


def stop(connection: Connection, cause: str) -> Trial | None:
    """End the open trial, if there is one, with no verdict."""
    if trial := trials.current(connection):
        trials.end(connection, trial, trials.STOPPED, f"{cause}; {in_words(trials.stages(connection, trial))}")
    return trial


def enrol(connection: Connection, served: Iterable[Served]) -> None:
    """Count newly stored dialogues in the open trial, unless they were answered on the other side than their key's."""
    trial = trials.current(connection)
    if trial is None:
        return
    assigned = []
    for name, version, key in served:
        tried = trial.tries(key) if key else version == trial.version
        if version == (trial.version if tried else trial.control):
            assigned.append(Assignment(name, tried, trial.position(key) if key else None))
    trials.assign(connection, trial, assigned)


def review(connection: Connection) -> bool:
    """Withdraw, promote or widen the open trial as its outcomes warrant. Returns whether anything changed."""
    trial = trials.current(connection)
    if trial is None:
        return False
    stages = trials.stages(connection, trial)
    known_winner = trial.outcome == trials.WON and _waits(connection, trial)  # Its keys need not be read again.
    decision = decide(
        stages,
        trial.version,
        trial.turn_cost,
        record=lambda: trials.record_of_control(connection, trial, _RECORD),
        keys=lambda: [] if known_winner else trials.by_key(connection, trial),
    )
    if (decision.won and not known_winner) or (trial.grows and decision.share > trial.share):
        decision = despite_missing(decision, stages, trials.unlabelled(connection, trial))
    lost_on, won, share, behind = decision
    if lost_on:
        trials.end(connection, trial, trials.WITHDRAWN, in_words(lost_on))
    elif won and not _waits(connection, trial):
        trials.end(connection, trial, trials.PROMOTED, in_words(stages))
        _promote(connection, trial.version, f"won its trial: {in_words(stages)}")
    elif won and trial.outcome != trials.WON:
        trials.change(connection, trial, f"won, and waits for a promote: {in_words(stages)}", outcome=trials.WON)
    elif behind and trial.outcome == trials.WON:
        trials.change(connection, trial, f"no longer wins: {in_words(stages)}", outcome=trials.RUNNING)
    elif trial.grows and share > trial.share:
        trials.change(connection, trial, f"widened to {percent(share)}: {in_words(stages)}", share=share)
    else:
        return False
    return True


def _promote(connection: Connection, version: int, reason: str) -> None:
    """Head moves too if it lacks dialogues that the winner took, as it does after a rollback."""
    if dialogues.beyond(connection, version, pointers.read(connection).head):
        dialogues.move_to(connection, version, reason, pinned=False, tried=version)
    else:
        pointers.adjust(connection, reason, active=version, losses=0)


def _waits(connection: Connection, trial: Trial) -> bool:
    """Whether a winner must wait for a person. One that fails a kept test is on trial only by force."""
    at = pointers.read(connection)
    return at.pinned or at.manual or bool(kept_tests.failures(connection, trial.version))


def in_words(stages: Sequence[Stage]) -> str:
    """The totals mislead if the callers changed while the share grew, so the difference within stages comes too."""
    if not stages:
        return "no outcomes came back"
    tried, control = map(_side, Stage.sides(stages))
    success, _ = Difference.of(stages, 0)
    if len(stages) == 1 or not success.weight:
        return f"{tried} on trial, against {control}"
    return f"{tried} on trial, against {control} ({100 * success.total / success.weight:+z.1f} points side by side)"


def _side(side: Outcomes) -> str:
    if not side.dialogues:
        return "no dialogues"
    return f"{side.mean():.1%} of {side.dialogues:,} in {side.turns / side.dialogues:.1f} turns"


def percent(share: float) -> str:
    return f"{100 * share:g}%"
