"""A memo for the steps of one live decision, which each ask about the same dialogue."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from apfsba.automaton.arrays import Ints
from apfsba.corpus.context import Context

Value = TypeVar("Value")


class Latest(Generic[Value]):
    """A function of dialogues so far, which keeps its latest result for a single one. No caller may change that."""

    def __init__(self, function: Callable[[Ints, Ints, Sequence[Context] | None], Value]) -> None:
        self._function = function
        self._kept: tuple[object, Value] | None = None

    def __call__(self, states: Ints, past: Ints, contexts: Sequence[Context] | None) -> Value:
        if len(states) != 1:
            return self._function(states, past, contexts)
        key = states.item(), past.tobytes(), contexts and contexts[0]
        if not self._kept or self._kept[0] != key:
            self._kept = key, self._function(states, past, contexts)
        return self._kept[1]
