"""The most travelled part of an automaton, grown from the start so that it hangs together."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from apfsba.automaton.arrays import bounds_of
from apfsba.automaton.counts import Automaton
from apfsba.automaton.space import START, State
from apfsba.records import FLAT


@dataclass(frozen=True)
class Node:
    state: State = field(metadata=FLAT)
    completed: bool
    visits: int


@dataclass(frozen=True)
class Edge:
    source: int
    target: int | None  # None at the end of a dialogue.
    acts: tuple[str, ...] | None
    count: int
    probability: float


@dataclass(frozen=True)
class Backbone:
    states: list[Node]
    edges: list[Edge]
    all_edges: int
    share: float  # Of all counts, which these edges hold.


def backbone(automaton: Automaton, size: int) -> Backbone:
    """Takes the busiest edge that leaves a state already reached, so many times. States are numbered as reached."""
    space, edges = automaton.space, automaton.edges()
    edges = edges[np.argsort(space.ends(edges)[0])]
    (sources, symbols), counts = space.ends(edges), (automaton.real + automaton.simulated)[edges]
    bounds, ranks = bounds_of(sources, len(space.states)), space.alphabet.ranks()[symbols]
    visits = np.bincount(sources, counts, len(space.states))
    numbers: dict[int, int] = {}
    frontier: list[tuple[int, int, int, int]] = []

    def reach(state: int) -> int:
        if state not in numbers:
            numbers[state] = len(numbers)
            for i in range(bounds[state], bounds[state + 1]):
                heapq.heappush(frontier, (-int(counts[i]), numbers[state], int(ranks[i]), i))
        return numbers[state]

    reach(START)
    taken: list[Edge] = []
    while frontier and len(taken) < size:
        _, source, _, i = heapq.heappop(frontier)
        target = int(space.targets.data[edges[i]])
        taken.append(
            Edge(
                source=source,
                target=reach(target) if target >= 0 else None,
                acts=space.alphabet.spelled(symbols[i]),
                count=int(counts[i]),
                probability=float(counts[i] / visits[sources[i]]),
            )
        )
    described = zip(numbers, space.describe(np.array(list(numbers))), strict=True)
    states = [
        Node(words, space.task.completed(space.task.mask(words.attributes)), int(visits[state]))
        for state, words in described
    ]
    share = sum(edge.count for edge in taken) / max(int(counts.sum()), 1)
    return Backbone(states, taken, len(edges), share)
