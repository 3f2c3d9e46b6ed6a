"""The dialogue manager: a policy, held to the task's hang-ups, guards and fallback.

The simulator and the server both decide through this class, and through nothing else.
"""

from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from apfsba.automaton.alphabet import END
from apfsba.automaton.arrays import Ints, Options
from apfsba.automaton.distributions import summed
from apfsba.automaton.model import Model
from apfsba.corpus.dialogue import SYSTEM
from apfsba.policies.registry import parse_spec


class Reason(IntEnum):
    """What settled a decision."""

    POLICY = 0
    HANG_UP = 1
    TOO_FAR = 2
    LOOP = 3
    NOTHING_ALLOWED = 4


class Decisions(NamedTuple):
    choices: Options  # What is said at each state, and with what probability.
    reasons: Ints  # (state,)
    scores: Options  # The policy's score for each symbol that the guards allow.


class Manager:
    def __init__(self, model: Model, policy: str) -> None:
        spec, space = parse_spec(policy), model.space
        self.model, self.spec, self.policy = model, str(spec), spec.policy(model, spec.values)
        self._fallback = space.task.fallback
        self._fallback_symbol = space.alphabet.respell(SYSTEM, self._fallback.acts) if self._fallback else END
        self.remembers = self.policy.remembers or bool(self._fallback and self._fallback.max_visits)

    def decide(self, states: Ints, past: Ints | None = None) -> Decisions:
        """Decide at system states. `past` is (state, turn), the edges so far, and is needed if `remembers`."""
        space = self.model.space
        parts = space.parts(states)
        scores = self.policy.scores(states, past)
        scores = scores.where(space.allowed(parts.attributes[scores.owner], scores.symbol))
        reasons = np.full(len(states), Reason.NOTHING_ALLOWED.value)
        reasons[scores.owner] = Reason.POLICY
        if self._fallback and self._fallback.max_distance is not None:
            reasons[self.model.transitions.distances(states) > self._fallback.max_distance] = Reason.TOO_FAR
        if self._fallback and self._fallback.max_visits and past is not None:
            reasons[(space.ends(past)[0] == states[:, None]).sum(axis=1) >= self._fallback.max_visits] = Reason.LOOP
        reasons[space.hangs_up[parts.user]] = Reason.HANG_UP
        chosen = scores.normalised() if self.policy.draws else scores.best().certainly()
        others = reasons.nonzero()[0]
        if others.size:
            instead = self._fallback_symbol if self._fallback else self._commonest(parts.attributes[others])
            forced = Options(others, np.where(reasons[others] == Reason.HANG_UP, END, instead), np.ones(len(others)))
            chosen = Options.joined(chosen.where(reasons[chosen.owner] == Reason.POLICY), forced)
        return Decisions(chosen, reasons, scores)

    def _commonest(self, attributes: Ints) -> Ints:
        """The logs' commonest symbol that the guards allow with each attribute set: the last resort."""
        symbols, todo = np.full(len(attributes), END), np.arange(len(attributes))
        for symbol in self._by_frequency:
            allowed = self.model.space.allowed(attributes[todo], np.full(len(todo), symbol))
            symbols[todo[allowed]], todo = symbol, todo[~allowed]
            if not todo.size:
                break
        return symbols

    @cached_property
    def _by_frequency(self) -> list[int]:
        transitions = self.model.transitions
        rows, symbols, _ = transitions.table.entries
        real = self.model.manager.real[transitions.edges].astype(np.float64)
        said = Options(0 * rows, symbols, real).where((transitions.turns[rows] == SYSTEM) & (symbols != END))
        totals = summed(self.model.space, said)
        ordered: list[int] = totals.symbol[np.argsort(-totals.value, kind="stable")].tolist()
        return ordered
