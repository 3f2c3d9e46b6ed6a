"""What every policy is."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from apfsba.automaton.arrays import Flags, Ints, Options
from apfsba.automaton.learned import Succession
from apfsba.automaton.model import Model
from apfsba.corpus.context import Context


class Parameter(NamedTuple):
    default: float  # An integer here makes the parameter a whole number.
    least: float
    most: float


class Policy(ABC):
    """Scores the system's symbols at any state. It never offers a backend act, and always gives the same scores."""

    parameters: ClassVar[Mapping[str, Parameter]] = {}
    draws: ClassVar[bool] = False  # Whether scores are probabilities to draw by. Otherwise the best is taken.
    remembers: ClassVar[bool] = False  # Whether it reads `past`.
    follows_logs: ClassVar[bool] = False  # Whether it predicts the logged system, so that real turns can judge it.
    from_outcomes: ClassVar[bool] = False  # Whether real outcomes taught it, so that only they can judge it.
    keeps_to_allowed: ClassVar[bool] = False  # Whether it offers only what the application allows.
    optimises: ClassVar[bool] = False  # Whether it maximises simulated TC, which then says nothing about it.
    successors: tuple[Succession, ...] = ()  # Changes of reply that it follows, and that older logs must not block.

    def __init__(self, model: Model, values: Mapping[str, float]) -> None:
        self.model = model
        self.values = values

    @classmethod
    def defaults(cls) -> dict[str, float]:
        return {key: parameter.default for key, parameter in cls.parameters.items()}

    @abstractmethod
    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        """Each state's symbols in sorted order. `past` is (state, turn): the edges of each dialogue so far."""

    def digest(self, state: Ints, past: Ints, context: Context) -> Hashable | None:
        """All that one state's scores owe to its past and signals, if that is quick to say and often the same."""
        return None

    def undecided(self, states: Ints, scores: Options) -> Flags:
        """Which of these scores real turns cannot separate from their state's best, so that simulation may rank."""
        return np.zeros(len(scores.owner), np.bool_)


class EdgePolicy(Policy):
    """A policy that chooses among the edges of the paper's state, or of the nearest one."""

    def undecided(self, states: Ints, scores: Options) -> Flags:
        return self.model.transitions.borrowed(states)[scores.owner]
