"""The task's fixed replies, for many states at once."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from apfsba.automaton.arrays import Derived, Ints
from apfsba.automaton.space import Space
from apfsba.corpus.acts import Symbol
from apfsba.corpus.context import NO_CONTEXT, Context
from apfsba.corpus.dialogue import SYSTEM
from apfsba.policies.allowed import permits
from apfsba.tasks.task import Patterns

NONE = -1


class FixedReplies:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._replies = replies = space.task.replies
        self.symbols = np.array([space.alphabet.add(SYSTEM, reply.say) for reply in replies], np.int64)
        self._by_system, self._by_user = (
            Derived(space.alphabet.symbols, partial(_fitting, patterns), np.bool_, len(replies))
            for patterns in ([reply.system for reply in replies], [reply.user for reply in replies])
        )
        self._by_attributes = Derived(space.attribute_sets, self._meeting, np.bool_, len(replies))

    def first(self, states: Ints, contexts: Sequence[Context] | None) -> Ints:
        """(state,) The place of the first reply that matches and that the application allows, or `NONE`."""
        parts = self._space.parts(states)
        matching = self._by_system[parts.system] & self._by_user[parts.user] & self._by_attributes[parts.attributes]
        found = np.full(len(states), NONE)
        for owner, place in zip(*(part.tolist() for part in matching.nonzero()), strict=True):
            if found[owner] == NONE and self._applies(place, contexts[owner] if contexts else NO_CONTEXT):
                found[owner] = place
        return found

    def _applies(self, place: int, context: Context) -> bool:
        allowed = permits(context.allowed, self._space.alphabet.acts(self.symbols[place]))
        return allowed and all(test.holds(context.signals) for test in self._replies[place].when)

    def _meeting(self, attributes: int) -> list[bool]:
        return [not reply.condition.unmet(attributes) for reply in self._replies]


def _fitting(patterns: list[Patterns | None], symbol: tuple[int, Symbol]) -> list[bool]:
    return [not one or one.match_turn(symbol[1]) for one in patterns]
