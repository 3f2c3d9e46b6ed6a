"""The default policy: the likeliest reply at the dialogue's learned state."""

from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from apfsba.automaton.arrays import Flags, Ints, Options
from apfsba.automaton.model import Model
from apfsba.automaton.verdicts import inseparable
from apfsba.corpus.context import Context
from apfsba.policies.policy import Parameter, Policy

_NEGLIGIBLE = 0.002  # Next to the likeliest reply.


class LearnedAutomaton(Policy):
    """A score is the reply's probability times the real turns at the learned state: a smoothed count."""

    remembers = True
    follows_logs = True
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "least": Parameter(0.05, 0, 1),  # The share of the best score at which simulation may prefer a reply.
    }

    def __init__(self, model: Model, values: Mapping[str, float]) -> None:
        super().__init__(model, values)
        self.states = model.learned.current
        self.successors = tuple(model.successors)

    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        assert past is not None
        facts = self.states.history.facts(states, past, contexts)
        leaves = self.states.locate(facts)
        probabilities = self.states.probabilities(facts, leaves)
        owner, reply = (probabilities >= _NEGLIGIBLE * probabilities.max(axis=1, keepdims=True)).nonzero()
        counts = probabilities[owner, reply] * self.states.turns[leaves][owner]
        return Options(owner, self.states.symbols[reply], counts.round(9))

    def digest(self, state: Ints, past: Ints, context: Context) -> Hashable:
        return self.states.leaves_of(self.states.history.facts(state, past, [context]))

    def undecided(self, states: Ints, scores: Options) -> Flags:
        real = self.model.manager.at(states[scores.owner], scores.symbol)[0]
        plausible = scores.value >= self.values["least"] * scores.tops()
        return plausible & inseparable(scores._replace(value=real.astype(np.float64)))
