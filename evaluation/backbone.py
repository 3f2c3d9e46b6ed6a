"""The most travelled part of an automaton, grown from the start so that it hangs together."""

import heapq
from typing import Any

import numpy as np

from apfsba.automaton.arrays import bounds_of
from apfsba.automaton.counts import Automaton
from apfsba.automaton.space import START


def backbone(automaton: Automaton, size: int) -> dict[str, Any]:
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
    taken: list[dict[str, Any]] = []
    while frontier and len(taken) < size:
        _, source, _, i = heapq.heappop(frontier)
        target = int(space.targets.data[edges[i]])
        taken.append(
            {
                "source": source,
                "target": reach(target) if target >= 0 else None,
                "acts": space.alphabet.spelled(symbols[i]),
                "count": int(counts[i]),
                "probability": float(counts[i] / visits[sources[i]]),
            }
        )
    described = zip(numbers, space.describe(np.array(list(numbers))), strict=True)
    return {
        "states": [
            words._asdict()
            | {"completed": space.task.completed(space.task.mask(words.attributes))}
            | {"visits": int(visits[state])}
            for state, words in described
        ],
        "edges": taken,
        "all_edges": len(edges),
        "share": sum(edge["count"] for edge in taken) / max(int(counts.sum()), 1),
    }
