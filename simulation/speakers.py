"""Who says what in a simulated dialogue: each speaker turns states and random points into symbols."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from apfsba.automaton.arrays import Column, Ints, Options, distinct
from apfsba.automaton.distributions import Smoothed, mix
from apfsba.automaton.draws import Draws
from apfsba.automaton.space import Space
from apfsba.policies.manager import Manager


class Speaker(Protocol):
    space: Space
    remembers: bool

    def say(self, states: Ints, points: Ints, past: Ints | None) -> tuple[Ints, Ints]:
        """The symbols, and a label for each draw. Points between two of one state and label draw the same symbol."""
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

    def say(self, states: Ints, points: Ints, past: Ints | None) -> tuple[Ints, Ints]:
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
        self._backend = user_model.table.only(self.space.imposed[user_model.table.entries.symbol])

    def say(self, states: Ints, points: Ints, past: Ints | None) -> tuple[Ints, Ints]:
        if self.remembers:
            draws = Draws()
            entries = draws.draw(draws.add(self._options(states, past)), points)
        else:
            draws = self._draws
            entries = draws.at(states, points, self._options)
        return draws.outcomes.data.take(entries), entries

    def _options(self, states: Ints, past: Ints | None = None) -> Options:
        choices = self._manager.decide(states, past).choices
        if not self._backend.entries.symbol.size:
            return choices
        rows, weights = self._user_model.mixture(states)
        listening = ~self.space.hangs_up[self.space.parts(states).user]
        imposed = mix(self.space, self._backend, rows, weights * listening[:, None])
        imposed = self._manager.possible(states, past, imposed)
        left = np.maximum(1 - np.bincount(imposed.owner, imposed.value, len(states)), 0)
        return Options.joined(imposed, choices._replace(value=choices.value * left[choices.owner]))
