"""A memo in front of a speaker, which answers most draws at busy states with one lookup."""

import numpy as np

from apfsba.automaton.arrays import Column, Ints, distinct, run_starts
from apfsba.automaton.draws import POINT_BITS, POINTS
from apfsba.automaton.space import SYMBOL_BITS
from apfsba.simulation.speakers import Past, Speaker

_CELL_BITS = 9
_CELLS = 1 << _CELL_BITS
_WIDTH = POINT_BITS - _CELL_BITS
_CELL_BOUNDS = np.minimum(np.arange(_CELLS + 1) << _WIDTH, POINTS - 1)  # Each cell's first point, and the very last.
_BUSY = _CELLS // 2  # Draws at a state after which its cells have paid for themselves.
_MOST_CELLS = 1 << 23
_WORTH_A_LOOK = 2_000  # With fewer dialogues than this in a step, time goes to overheads that the memo only adds to.


class SampleCache:
    """Splits a busy state's points into cells, and keeps the edge of each cell whose points all agree on it.

    The speaker is asked for the rest, so the memo changes the speed and never the result.
    """

    def __init__(self, speaker: Speaker) -> None:
        self._speaker = speaker
        self._space = speaker.space
        self._cells = Column(np.int32)  # (busy state × cell,) The edge, or -1. The first block is all -1.
        self._cells.extend(np.full(_CELLS, -1))
        self._blocks = Column()  # (state,) Where its cells begin.
        self._asked = Column()  # (state,) How often the speaker was asked.

    def edges(self, states: Ints, bits: Ints, past: Past | None) -> Ints:
        """The edge that each dialogue takes. `bits` holds 64 random bits for each."""
        if self._speaker.remembers or len(states) < _WORTH_A_LOOK:
            return self._ask(states, bits, past)
        cells = (bits.view(np.uint64) >> np.uint64(64 - _CELL_BITS)).view(np.int64)
        cells += self._blocks.reserve(len(self._space.states)).take(states, mode="wrap")
        edges: Ints = self._cells.data.take(cells, mode="wrap").astype(np.int64)
        unknown = (edges < 0).nonzero()[0]
        if unknown.size:
            asked = states.take(unknown)
            edges[unknown] = self._ask(asked, bits.take(unknown), past)
            self._count(asked[cells.take(unknown) < _CELLS])
        return edges

    def _ask(self, states: Ints, bits: Ints, past: Past | None) -> Ints:
        points = (bits.view(np.uint64) >> np.uint64(64 - POINT_BITS)).view(np.int64)
        return self._space.edge(states, self._speaker.say(states, points, past)[0])

    def _count(self, states: Ints) -> None:
        asked = self._asked.reserve(len(self._space.states))
        np.add.at(asked, states, 1)
        busy = states[asked.take(states) > _BUSY]
        if busy.size:
            self._fill(distinct(busy)[: (_MOST_CELLS - self._cells.size) // _CELLS])

    def _fill(self, busy: Ints) -> None:
        if not busy.size:
            return
        states = busy.repeat(len(_CELL_BOUNDS))
        symbols, labels = self._speaker.say(states, np.tile(_CELL_BOUNDS, len(busy)), None)
        firsts = run_starts((states << SYMBOL_BITS) | symbols)
        edges = self._space.edge(states[firsts], symbols[firsts]).repeat(np.diff(firsts, append=len(states)))
        at_starts = edges.reshape(len(busy), -1)[:, :-1]  # (busy state, cell)
        agreed = np.diff(labels.reshape(len(busy), -1)) == 0
        self._blocks.data[busy] = self._cells.size + _CELLS * np.arange(len(busy))
        self._cells.extend(np.where(agreed, at_starts, -1).ravel())
