"""Dialogues as tests of a version, and the tests that are kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from apfsba.corpus.expectations import Case
from apfsba.daemon import trials
from apfsba.daemon.examining import Examiner, live_manager
from apfsba.daemon.live import LiveManager
from apfsba.daemon.replay import Checked, passes, replay
from apfsba.errors import InputError, excerpt
from apfsba.records import HIDDEN
from apfsba.serving.explanation import Grounds, of_decision
from apfsba.storage import kept_tests, pointers, versions
from apfsba.storage import trials as stored_trials
from apfsba.storage.database import Database
from apfsba.storage.versions import Name


@dataclass(frozen=True)
class WrongTurn:
    dialogue: str
    origin: str
    test: int | None  # Its number, if it is kept.
    turn: int  # From 1. Neighbours by one speaker are one turn, and an opening that was left out is none.
    after: tuple[str, ...] | None  # The user's turn before. None at the opening.
    expected: tuple[str, ...]
    said: tuple[str, ...] | None  # None is the ending.
    reason: str
    grounds: Grounds
    guarded: bool = field(metadata=HIDDEN)  # Whether the expected reply was one that the manager could not say.


@dataclass(frozen=True)
class Tested:
    version: int
    ok: bool
    passed: int  # Dialogues.
    failed: int
    empty: int  # Those with no turn to expect.
    turns: int
    failures: list[WrongTurn]
    kept: list[int] | None  # The numbers of the tests, if they were to be kept.
    warnings: list[str]


def run_tests(database: Database, name: Name, given: Iterable[Case] | None, *, keep: bool = False) -> Tested:
    """By default the kept tests. Only those that pass are kept, since one that fails would stop every promotion."""
    with database.read() as connection:
        version = versions.get(connection, name)
        cases = kept_tests.kept(connection) if given is None else given
        if not cases:
            raise InputError("no test is kept; name a file of dialogues, or type a dialogue's turns")
        live = live_manager(database, connection, version)
    failures: list[WrongTurn] = []
    to_keep = []
    passed = failed = empty = turns = 0
    for case in cases:
        checked = list(replay(live, case))
        wrong = [_explained(live, case, one) for one in checked if not one.passed]
        failures += wrong
        turns += len(checked)
        if not checked:
            empty += 1
        elif wrong:
            failed += 1
        else:
            passed += 1
            to_keep += [case] * keep
    if not turns:
        raise InputError("there is nothing to test: no dialogue has a system turn that is the manager's to say")
    kept, warnings = _keep(database, live, to_keep) if keep else (None, [])
    return Tested(version.id, not failed, passed, failed, empty, turns, failures, kept, warnings)


def _explained(live: LiveManager, case: Case, one: Checked) -> WrongTurn:
    turns = case.dialogue.turns
    task = live.space.task
    grounds = of_decision(live, one.state, one.edges, one.context, one.ledger)
    barred = [task.symbol(action.acts) for action in grounds.actions if action.acts and not action.allowed]
    return WrongTurn(
        dialogue=case.name,
        origin=case.dialogue.origin,
        test=case.number,
        turn=one.turn + bool(turns[0]),
        after=turns[one.turn - 1] if one.turn else None,
        expected=turns[one.turn],
        said=one.said,
        reason=one.reason,
        grounds=grounds,
        guarded=task.symbol(turns[one.turn]) in barred,
    )


def _keep(database: Database, live: LiveManager, cases: Sequence[Case]) -> tuple[list[int], list[str]]:
    """The version on trial is tested at once, so that whoever stores its winning outcome need load no model."""
    warnings = []
    masked = []
    for case in cases:
        if passes(live, stored := case.without_values(live.space.task.keep_values)):
            masked.append(stored)
        else:
            warnings.append(f"{excerpt(case.name)} passes only with its values, so it was not kept")
    if not masked:
        return [], warnings
    with database.write() as connection:
        numbers = list(dict.fromkeys(kept_tests.add(connection, case) for case in masked))
        trial = stored_trials.current(connection)
        in_use = {pointers.read(connection).active, *([trial.version] if trial else [])}
        for number in sorted(in_use - {live.version.id}):
            failed = Examiner.of_version(database, versions.get(connection, number)).failed(connection)
            kept_tests.record(connection, number, failed)
            if new := [case for case in failed if case.number in numbers]:
                cause = f"version {number} fails {kept_tests.in_words(new)}"
                ended = trial and trial.version == number and trials.stop(connection, cause)
                warnings.append(f"{cause}, so its trial has ended" if ended else f"{cause}, and it is active")
    return numbers, warnings
