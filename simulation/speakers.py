"""Who says what in a simulated dialogue: each speaker turns states and random points into symbols."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from apfsba import limits
from apfsba.automaton.arrays import Column, Ints, Options, distinct
from apfsba.automaton.distributions import Smoothed, mix
from apfsba.automaton.draws import POINTS, Draws
from apfsba.automaton.space import Space
from apfsba.policies.manager import Manager
from apfsba.policies.restrictions import Standing


class Past(NamedTuple):
    """What a manager that remembers is told of the dialogues so far."""

    edges: Ints  # (dialogue, turn)
    ledgers: Ints  # (dialogue,) As `Ledgers` numbers them.


class Speaker(Protocol):
    space: Space
    remembers: bool

    def say(self, states: Ints, points: Ints, past: Past | None) -> tuple[Ints, Ints]:
        """The symbols, and a label for each draw.

        Unless it `remembers`, points between two of one state and label draw the same symbol.
        """
        ...


class _StateDraws(Draws):
    """A row for each state, made when the state is first reached."""

    def __init__(self, space: Space) -> None:
        super().__init__()
        self._space = space
        self._rows = Column(fill=-1)

    def at(self, states: Ints, points: Ints, options: Callable[[Ints], Options]) -> Ints:
        rows = self._rows.reserve(len(self._space.states)).take(states)
        new = states[rows < 0]
        if new.size:
            new = distinct(new)
            self._rows.data[new] = self.add(options(new))
            rows = self._rows.data.take(states)
        return self.draw(rows, points)


class User:
    """The user. It draws one of the rows that the model mixes at the state, then a symbol from that row."""

    remembers = False

    def __init__(self, user_model: Smoothed) -> None:
        self.space = user_model.space
        self._user_model = user_model
        self._components = _StateDraws(user_model.space)
        self._symbols = Draws()
        self._symbols.add(user_model.table.entries)

    def say(self, states: Ints, points: Ints, past: Past | None) -> tuple[Ints, Ints]:
        components = self._components.at(states, points, self._mixture)
        rows = self._components.outcomes.data.take(components)
        entries = self._symbols.draw(rows, self._components.rescaled(components, points))
        return self._symbols.outcomes.data.take(entries), entries

    def _mixture(self, states: Ints) -> Options:
        rows, weights = self._user_model.mixture(states)
        used = weights.nonzero()
        return Options(used[0], rows[used], weights[used])


class System:
    """The backend's acts, as often as the user model has them at the state, and otherwise the manager's choice."""

    def __init__(self, manager: Manager, user_model: Smoothed) -> None:
        self.space = user_model.space
        self.remembers = manager.remembers
        self._manager = manager
        self._user_model = user_model
        self._draws = _StateDraws(user_model.space)
        self._backend = backend = user_model.table.only(self.space.imposed[user_model.table.entries.symbol])
        self._row_shares = np.bincount(backend.entries.owner, backend.entries.value, len(backend.totals))
        self._reaches = Column(fill=-1)  # (state,) The point beyond which the backend surely says nothing.

    def say(self, states: Ints, points: Ints, past: Past | None) -> tuple[Ints, Ints]:
        if not self.remembers:
            entries = self._draws.at(states, points, self._options)
            return self._draws.outcomes.data.take(entries), entries
        assert past is not None
        choices = self._manager.decide_at(Standing(states, None, past.ledgers), past.edges).choices
        symbols = np.empty(len(states), np.int64)
        symbols[choices.owner] = choices.symbol
        # Most dialogues have one choice, and a point beyond the backend's share. Only the others need a draw.
        uncertain = (np.bincount(choices.owner) > 1) | (points < self._reach(states))
        if uncertain.any():
            choices = choices.where(uncertain[choices.owner])
            choices = choices._replace(owner=uncertain.cumsum()[choices.owner] - 1)
            draws = Draws()
            rows = draws.add(self._with_backend(Standing(states[uncertain], None, past.ledgers[uncertain]), choices))
            symbols[uncertain] = draws.outcomes.data.take(draws.draw(rows, points[uncertain]))
        return symbols, symbols

    def _reach(self, states: Ints) -> Ints:
        reaches: Ints = self._reaches.reserve(len(self.space.states)).take(states)
        if not self._backend.entries.symbol.size:
            return reaches
        new = distinct(states[reaches < 0])
        rows, weights = self._user_model.mixture(new)
        shares = (self._row_shares[rows] * weights).sum(axis=1)
        self._reaches.data[new] = shares * POINTS + limits.SYMBOLS  # Each symbol's width is rounded to a whole point.
        return self._reaches.data.take(states)

    def _options(self, states: Ints) -> Options:
        return self._with_backend(Standing(states, None, None), self._manager.decide(states).choices)

    def _with_backend(self, at: Standing, choices: Options) -> Options:
        states = at.states
        if not self._backend.entries.symbol.size:
            return choices
        rows, weights = self._user_model.mixture(states)
        listening = ~self.space.hangs_up[self.space.parts(states).user]
        imposed = mix(self.space, self._backend, rows, weights * listening[:, None])
        imposed = self._manager.restrictions.possible(at, imposed)
        left = np.maximum(1 - np.bincount(imposed.owner, imposed.value, len(states)), 0)
        return Options.joined(imposed, choices._replace(value=choices.value * left[choices.owner]))
