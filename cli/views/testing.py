"""The results of tests, and the tests that are kept."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from apfsba.cli.views.parts import View, acts, add_row, count, line, table, warnings
from apfsba.storage.kept_tests import Failure, in_words

if TYPE_CHECKING:  # These bring NumPy, which the quick commands start without.
    from apfsba.operations.kept_tests import Dropped, KeptTest
    from apfsba.operations.testing import Tested, WrongTurn

_SHOWN = 20


def tested(result: Tested) -> View:
    for wrong in result.failures[:_SHOWN]:
        yield from _wrong(wrong)
    if len(result.failures) > _SHOWN:
        yield line(f"--json lists all {len(result.failures):,} wrong turns.", "dim")
    right = f"{result.turns - len(result.failures):,} of {count(result.turns, 'turn')}"
    tests = count(result.passed + result.failed, "test")
    yield line(f"Version {result.version} passes {result.passed:,} of {tests}, and says {right}.", "bold")
    if result.empty:
        yield line(f"Left out {count(result.empty, 'dialogue')} with no turn that is the manager's to say.")
    if result.kept:
        yield line(f"Kept {count(len(result.kept), 'test')}. A version that fails one is not promoted or tried.")
    if result.kept is not None and result.failed:
        yield line("A test that fails is not kept. Correct the reply with `apfsba fix`, and keep it then.", "yellow")
    yield from warnings(result.warnings)


def _wrong(wrong: WrongTurn) -> View:
    from apfsba.cli.views.explanation import REASONS

    where = f"kept test {wrong.test}" if wrong.test else wrong.origin
    yield line(f"{wrong.dialogue}{f' ({where})' if where else ''}, turn {wrong.turn}", "bold red")
    if wrong.after is not None:
        yield line(f"  after     {acts(wrong.after)}")
    yield line(f"  expected  {acts(wrong.expected)}")
    yield line(f"  said      {acts(wrong.said)}")
    yield line(f"  why       {'; '.join([REASONS[wrong.reason], *_grounds(wrong)])}")
    yield line("")


def _grounds(wrong: WrongTurn) -> Iterator[str]:
    grounds = wrong.grounds
    if grounds.fixed_by:
        yield f"{grounds.fixed_by} is the first that matches"
        return
    if wrong.guarded:
        yield "a guard, the contract or the allowed acts rule out the expected reply"
    if not grounds.learned and grounds.nearest != grounds.state:
        yield "the logs do not hold this state"
    logged = {action.acts: action.real for action in grounds.actions}
    if wrong.reason == "policy" and (turns := logged.get(wrong.said)):
        yield f"the logs say it in {count(turns, 'similar turn')}"


def stopped(failures: Sequence[Failure]) -> View:
    for version, failed in groupby(failures, lambda one: one.version):
        advice = f"`apfsba test --version {version}` shows why"
        yield line(f"Version {version} fails {in_words(list(failed))}. {advice}.", "yellow")


def listing(tests: list[KeptTest]) -> View:
    if not tests:
        yield line("No test is kept. `apfsba test --keep` keeps those that pass.")
        return
    shown = table("test", "name", "turns", left=(1,))
    for one in tests:
        add_row(shown, one.test, one.name, len(one.turns) - (not one.turns[0]))
    yield shown


def dropped(result: Dropped) -> View:
    yield line(f"Dropped {count(len(result.dropped), 'test')}.")
