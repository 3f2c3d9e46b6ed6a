"""A test's true history, fed to the manager that the server would use."""

from collections.abc import Iterator, Mapping
from operator import sub
from typing import NamedTuple

from apfsba.automaton.space import START
from apfsba.corpus.context import NO_CONTEXT, Context, bare_act, recall, slots_given
from apfsba.corpus.dialogue import SYSTEM
from apfsba.corpus.expectations import Case
from apfsba.daemon.live import Acts, LiveManager, Said
from apfsba.daemon.tracker import Tracker
from apfsba.tasks.contract import Ledger


class Checked(NamedTuple):
    """One expected turn, and where the dialogue stood before it."""

    turn: int
    passed: bool
    said: Acts | None  # None is the ending. Of a policy that draws, the likeliest wrong reply, if any is wrong.
    reason: str
    state: int
    edges: list[int]
    context: Context
    ledger: Ledger


def replay(live: LiveManager, case: Case) -> Iterator[Checked]:
    """A turn with a backend act is not expected, nor is an opening that was left out."""
    task = live.space.task
    dialogue = case.dialogue
    tracker = Tracker(live)
    states = [START]
    edges: list[int] = []
    history: list[Said] = []
    memory: Mapping[str, float] = {}
    seen = NO_CONTEXT
    for turn, acts in enumerate(dialogue.turns):
        given = dialogue.contexts[(turn + 1) // 2] if dialogue.contexts else NO_CONTEXT
        if turn % 2 != SYSTEM:
            memory, seen = recall(memory, Context(given.signals), slots_given(task.symbol(acts)))
            acts += task.markers(seen.signals)
        elif turn >= case.first and (turn or acts) and not task.backend.match(task.symbol(acts)):
            context = Context(seen.signals, given.allowed)
            ledger = tracker.follow(history)
            decision = live.decision(states, edges, context, ledger)
            chances = dict(zip(decision.choices, map(sub, decision.shares, (0, *decision.shares)), strict=True))
            wrong = [one for one in chances if one is None or set(map(bare_act, one)) != set(map(bare_act, acts))]
            said = max(wrong or chances, key=chances.__getitem__)
            yield Checked(turn, not wrong, said, decision.reason, states[-1], edges.copy(), context, ledger)
        history.append(live.read(turn % 2, acts))
        edge, state = live.step(states[-1], history[-1].symbol)
        edges.append(edge)
        states.append(state)


def passes(live: LiveManager, case: Case) -> bool:
    return all(one.passed for one in replay(live, case))
