"""What changed between two managers of one space: states, edges and decisions."""

from dataclasses import dataclass, field

import numpy as np

from apfsba.automaton.arrays import Ints, distinct
from apfsba.automaton.counts import Automaton
from apfsba.automaton.dialogues import Dialogues
from apfsba.automaton.space import State
from apfsba.corpus.dialogue import SYSTEM
from apfsba.policies.manager import Manager
from apfsba.records import FLAT
from apfsba.simulation.simulator import Simulator
from apfsba.simulation.users import Users

TRACED = 5_000
"""The most dialogues of each manager in which visits are counted."""


@dataclass(frozen=True)
class CountedEdge:
    state: State = field(metadata=FLAT)
    acts: tuple[str, ...] | None
    count: int


@dataclass(frozen=True)
class OnlyIn:
    states: int
    edges: int
    top: list[CountedEdge]


@dataclass(frozen=True)
class ChangedDecision:
    state: State = field(metadata=FLAT)
    visits: float  # In one dialogue, on average.
    a: tuple[str, ...] | None
    b: tuple[str, ...] | None


@dataclass(frozen=True)
class ChangedDecisions:
    compared: int
    changed: int
    top: list[ChangedDecision]


def only_in(one: Automaton, other: Automaton, top: int) -> OnlyIn:
    """How many states and edges only the first has, and the most travelled of those edges."""
    space, own, others = one.space, one.edges(), other.edges()
    edges = np.setdiff1d(own, others)
    (sources, symbols), counts = space.ends(edges), (one.real + one.simulated)[edges]
    order = np.lexsort(
        (space.alphabet.ranks()[symbols], space.parts(sources).turn, space.sorted_ranks(sources), -counts)
    )[:top]
    listed = zip(space.describe(sources[order]), symbols[order].tolist(), counts[order].tolist(), strict=True)
    return OnlyIn(
        states=len(np.setdiff1d(space.ends(own)[0], space.ends(others)[0])),
        edges=len(edges),
        top=[CountedEdge(state, space.alphabet.spelled(symbol), count) for state, symbol, count in listed],
    )


def changed_decisions(a: Manager, b: Manager, users: Users, dialogues: int, seed: int, top: int) -> ChangedDecisions:
    """The system states at which the two choose differently, by their visits in both managers' dialogues."""
    space, dialogues = a.model.space, min(dialogues, TRACED)
    runs = [batch.dialogues() for one in (a, b) for batch in Simulator(one, users).run(dialogues, [seed], dialogues)]
    lengths = np.concatenate([np.diff(run.bounds) for run in runs])
    traced = Dialogues(space, np.concatenate([run.edges for run in runs]), np.concatenate([[0], lengths.cumsum()]))
    sources = space.ends(traced.edges)[0]
    if a.remembers or b.remembers:
        states, choices = _at_first_visits(a, b, traced)
    else:
        states = distinct(np.concatenate([sources, a.model.transitions.states, b.model.transitions.states]))
        states = states[space.parts(states).turn == SYSTEM]
        choices = np.array([_choice(one, states, None) for one in (a, b)])
    changed = np.flatnonzero(choices[0] != choices[1])
    visits = np.bincount(sources, minlength=len(space.states))[states] / (2 * dialogues)
    order = changed[np.lexsort((space.sorted_ranks(states[changed]), -visits[changed]))][:top]
    listed = zip(space.describe(states[order]), visits[order].tolist(), *choices[:, order].tolist(), strict=True)
    spelled = space.alphabet.spelled
    busiest = [ChangedDecision(state, often, spelled(old), spelled(new)) for state, often, old, new in listed]
    return ChangedDecisions(len(states), len(changed), busiest)


def _choice(manager: Manager, states: Ints, past: Ints | None) -> Ints:
    """For a policy that draws, its likeliest symbol."""
    return manager.decide(states, past).choices.best().symbol


def _at_first_visits(a: Manager, b: Manager, traced: Dialogues) -> tuple[Ints, Ints]:
    """For managers that read a dialogue's past: the visited system states, and both choices on the first visit."""
    states, steps = np.unique(traced.space.ends(traced.edges)[0], return_index=True)
    starts = traced.bounds[traced.owners()[steps]]
    turns = steps - starts
    choices = np.zeros((2, len(states)), np.int64)
    for turn in distinct(turns[turns % 2 == SYSTEM]):
        past = traced.edges[starts[turns == turn, None] + np.arange(turn)]
        choices[:, turns == turn] = [_choice(one, states[turns == turn], past) for one in (a, b)]
    return states[turns % 2 == SYSTEM], choices[:, turns % 2 == SYSTEM]
