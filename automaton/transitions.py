"""An automaton's probabilities P and P_f, smoothed to the nearest state."""

import numpy as np

from apfsba.automaton.arrays import Column, Flags, Floats, Ints, Options, distinct, run_starts
from apfsba.automaton.counts import Automaton
from apfsba.automaton.distributions import Distributions
from apfsba.automaton.nearest import Candidates
from apfsba.automaton.space import SYMBOL_BITS
from apfsba.corpus.dialogue import SPEAKERS, SYSTEM, USER
from apfsba.errors import InputError


class Transitions:
    """One row of probabilities for each state that has edges. Any other state borrows the nearest one's row."""

    def __init__(
        self,
        automaton: Automaton,
        attribute_weight: float = 1,
        cap: float | None = None,
        *,
        backend: bool = True,
        logged: "Transitions | None" = None,
    ) -> None:
        """Given the `logged` part, only its system states have rows, and any other borrows as it would there."""
        self.space = space = automaton.space
        edges = automaton.edges()
        sources, symbols = space.ends(edges)
        order = np.argsort((sources << SYMBOL_BITS) | space.alphabet.ranks()[symbols])
        if not backend:
            order = order[~space.imposed[symbols[order]]]
        if logged:
            by_user = space.parts(sources).turn == USER
            order = order[(by_user | np.isin(sources, logged.states))[order]]
        self._logged = logged
        self.edges = edges[order]  # (entry of `table`,)
        sources = sources[order]
        self.states: Ints = sources[run_starts(sources)]  # (row,)
        self.turns = space.parts(self.states).turn  # (row,)
        self._rows = Column(fill=-1)  # (state,) Its own or borrowed row, or -1 until it is asked for.
        self._distances = Column(np.float64)  # (state,) G to that row's state.
        self._rows.reserve(len(space.states))[self.states] = np.arange(len(self.states))
        entries = Options(self._rows.data[sources], symbols[order], automaton.weights(self.edges, cap))
        self.table = Distributions.of(entries, len(self.states))
        self._attribute_weight = attribute_weight
        self._candidates: dict[int, tuple[Ints, Candidates]] = {}

    def rows(self, states: Ints) -> Ints:
        """The row that answers for each state."""
        rows: Ints = self._rows.reserve(len(self.space.states)).take(states)
        if rows.size and rows.min() < 0:
            self._smooth(distinct(states[rows < 0]))
            rows = self._rows.data.take(states)
        return rows

    def distances(self, states: Ints) -> Floats:
        """G from each state to the one whose row it uses."""
        self.rows(states)
        return self._distances.reserve(len(self.space.states)).take(states)

    def borrowed(self, states: Ints) -> Flags:
        """Whether each state uses another's row."""
        borrowed: Flags = self.states[self.rows(states)] != states
        return borrowed

    def mixture(self, states: Ints) -> tuple[Ints, Floats]:
        return self.rows(states)[:, None], np.ones((len(states), 1))

    def candidates(self, turn: int) -> tuple[Ints, Candidates]:
        """The rows of one turn in the order that settles ties: most visited first, then sorted."""
        if turn not in self._candidates:
            rows = np.flatnonzero(self.turns == turn)
            if not rows.size:
                raise InputError(f"the dialogues that feed this model hold no {SPEAKERS[turn]} turn to learn from")
            rows = rows[np.argsort(self.space.sorted_ranks(self.states[rows]))]
            rows = rows[np.argsort(-self.table.totals[rows].round(6), kind="stable")]
            parts = self.space.parts(self.states[rows])
            self._candidates[turn] = rows, Candidates(self.space, parts, self._attribute_weight)
        return self._candidates[turn]

    def _smooth(self, states: Ints) -> None:
        parts = self.space.parts(states)
        for turn in set(parts.turn.tolist()):
            chosen = parts.turn == turn
            unseen = states[chosen]
            if self._logged and turn == SYSTEM:
                self._rows.data[unseen] = self._rows.data[self._logged.states[self._logged.rows(unseen)]]
                distances = self._logged.distances(unseen)
            else:
                rows, candidates = self.candidates(turn)
                found, distances = candidates.nearest(parts.at(chosen))
                self._rows.data[unseen] = rows[found]
            self._distances.reserve(len(self.space.states))[unseen] = distances
