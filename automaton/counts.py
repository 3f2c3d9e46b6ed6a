"""An A-PFSBA's parameters: how often each edge was taken."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Flags, Floats, Ints, distinct, padded
from apfsba.automaton.space import Space
from apfsba.corpus.acts import Symbol


class ExportedEdge(TypedDict):
    """An edge in words: its source state, what was said there, and how often."""

    turn: str
    system: Symbol
    user: Symbol
    attributes: tuple[str, ...]
    acts: Symbol | None  # None is the ending.
    count: int  # Real plus simulated.


def _none() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Automaton:
    """Immutable counts by edge id. Edges past the end of the arrays have none."""

    space: Space
    real: Ints = field(default_factory=_none)
    simulated: Ints = field(default_factory=_none)

    def merge(self, real: Ints | None = None, simulated: Ints | None = None) -> "Automaton":
        """The automaton with one more count for each occurrence of an edge in these lists."""
        size = len(self.space.edges)
        counts = padded(self.real, size), padded(self.simulated, size)
        for total, edges in zip(counts, (real, simulated), strict=True):
            if edges is not None:
                total += np.bincount(edges, minlength=size)
        return Automaton(self.space, *counts)

    def plus_simulated(self, counts: Ints) -> "Automaton":
        """The automaton with these simulated counts added, one for every edge of the space."""
        return Automaton(self.space, padded(self.real, len(counts)), padded(self.simulated, len(counts)) + counts)

    def real_part(self, keep: Callable[[Ints], Flags]) -> "Automaton":
        """The real counts of the edges whose source states pass a test."""
        kept = self.real * keep(self.space.ends(np.arange(len(self.real)))[0])
        return Automaton(self.space, kept, np.zeros_like(kept))

    def edges(self) -> Ints:
        return np.flatnonzero(self.real + self.simulated)

    def at(self, states: Ints, symbols: Ints) -> tuple[Ints, Ints]:
        """The real and the simulated counts of any edges, met or not."""
        asked = self.has_edges(states).nonzero()[0]
        edges = self.space.find_edges(states[asked], symbols[asked])
        counted = (edges >= 0) & (edges < len(self.real))
        real, simulated = np.zeros((2, len(states)), np.int64)
        real[asked[counted]] = self.real[edges[counted]]
        simulated[asked[counted]] = self.simulated[edges[counted]]
        return real, simulated

    def has_edges(self, states: Ints) -> Flags:
        """Whether any edge that leaves each state is counted."""
        return self._has_edges.take(states, mode="clip")

    @cached_property
    def _has_edges(self) -> Flags:
        """(state + 1,) The last stands for the states that are met later."""
        found = np.zeros(len(self.space.states) + 1, np.bool_)
        found[self.space.ends(self.edges())[0]] = True
        return found

    def size(self) -> tuple[int, int]:
        """The number of states and of edges."""
        edges = self.edges()
        return len(distinct(self.space.ends(edges)[0])), len(edges)

    def dialogues(self) -> tuple[int, int]:
        """How many real and how many simulated dialogues were merged."""
        endings = self.space.ends(np.arange(len(self.real)))[1] == END
        return int(self.real[endings].sum()), int(self.simulated[endings].sum())

    def weights(self, edges: Ints, cap: float | None) -> Floats:
        """Real plus simulated counts. A state's simulated ones shrink to at most `cap` times its real ones (or 1)."""
        real = self.real[edges].astype(np.float64)
        simulated = self.simulated[edges]
        if cap is None:
            return real + simulated
        sources = self.space.ends(edges)[0]
        room = cap * np.maximum(np.bincount(sources, real), 1)
        shrinkage = room / np.maximum(np.bincount(sources, simulated), room)
        weights: Floats = real + simulated * shrinkage[sources]
        return weights

    def export(self) -> list[ExportedEdge]:
        """Every edge in words, in an order that depends on nothing but the model."""
        space = self.space
        edges = self.edges()
        sources, symbols = space.ends(edges)
        order = np.lexsort((space.alphabet.ranks()[symbols], space.sorted_ranks(sources), space.parts(sources).turn))
        states = space.describe(sources[order])
        counts = (self.real + self.simulated)[edges[order]]
        return [
            {
                "turn": state.turn,
                "system": state.system,
                "user": state.user,
                "attributes": state.attributes,
                "acts": None if symbol == END else space.alphabet.acts(symbol),
                "count": count,
            }
            for state, symbol, count in zip(states, symbols[order].tolist(), counts.tolist(), strict=True)
        ]
