"""What the manager says when its policy has nothing that may be said."""

from functools import cached_property

import numpy as np

from apfsba.automaton.alphabet import END, SILENCE
from apfsba.automaton.arrays import Ints, Options
from apfsba.automaton.distributions import summed
from apfsba.corpus.dialogue import SYSTEM
from apfsba.policies.restrictions import Restrictions, Standing
from apfsba.policies.support import Support


class LastResort:
    def __init__(self, restrictions: Restrictions, support: Support | None) -> None:
        self.model = restrictions.model
        self._restrictions = restrictions
        self._support = support
        space = self.model.space
        self._fallback_symbol = space.alphabet.respell(SYSTEM, space.task.fallback.acts) if space.task.fallback else END

    def replies(self, at: Standing, owners: Ints) -> Ints:
        """At some of these states: the fallback, or else the commonest allowed reply, in like situations first.

        No guard holds the fallback back, but the contract does.
        """
        symbols = np.full(len(at.states), END)

        def settle(todo: Ints, taken: Options) -> Ints:
            symbols[taken.owner] = taken.symbol
            return np.setdiff1d(todo, taken.owner)

        todo = owners
        if self.model.space.task.fallback:
            lawful = self._restrictions.by_contract(at, _everywhere(self._fallback_symbol, todo))
            todo = settle(todo, self._restrictions.by_application(at, lawful))
        if self._support and todo.size:
            todo = settle(todo, self.logged(at, todo).best())
        for symbol in self.by_frequency:
            if not todo.size:
                break
            todo = settle(todo, self._restrictions.allowed(at, _everywhere(symbol, todo)))
        return symbols[owners]

    def logged(self, at: Standing, owners: Ints) -> Options:
        """The allowed replies that the logs support at some of these states, by frequency."""
        assert self._support
        logged = self._support.replies(at.states[owners])
        return self._restrictions.allowed(at, logged._replace(owner=owners[logged.owner]))

    def all_guarded(self, at: Standing, scores: Options) -> Ints:
        """The states where silence or the ending is left only because the guards forbid every logged reply."""
        todo = np.unique(scores.owner[scores.symbol <= SILENCE[SYSTEM]])
        for symbol in self._spoken:
            if not todo.size:
                break
            free = self._restrictions.allowed(at._replace(ledgers=None), _everywhere(symbol, todo), listed=True)
            todo = np.setdiff1d(todo, free.owner)
        return todo if self._spoken else todo[:0]

    @cached_property
    def _spoken(self) -> list[int]:
        """The logged replies with acts that a policy may choose, apart from the fallback."""
        space = self.model.space
        states, symbols = space.ends(self.model.manager.edges())
        own = symbols[space.chosen(states, symbols) & (symbols > SILENCE[SYSTEM]) & (symbols != self._fallback_symbol)]
        return list(map(int, np.unique(own)))

    @cached_property
    def by_frequency(self) -> list[int]:
        """The harmless logged replies, the commonest first."""
        transitions = self.model.transitions
        rows, symbols, _ = transitions.table.entries
        real = self.model.manager.real[transitions.edges].astype(np.float64)
        said = Options(0 * rows, symbols, real).where((transitions.turns[rows] == SYSTEM) & (symbols != END))
        totals = summed(self.model.space, said)
        ordered: list[int] = totals.symbol[np.argsort(-totals.value, kind="stable")].tolist()
        return [symbol for symbol in ordered if not self._support or symbol in self._support.harmless]


def _everywhere(symbol: int, owners: Ints) -> Options:
    return Options(owners, np.full(len(owners), symbol), np.ones(len(owners)))
