"""The policy `value`: among the replies that real dialogues support, the one that is worth most."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from apfsba.automaton.arrays import Ints, Options
from apfsba.automaton.model import Model
from apfsba.corpus.context import Context
from apfsba.policies.policy import Parameter, Policy
from apfsba.policies.value.critic import Caution, Critic


class OutcomeValue(Policy):
    """A score is the chance of success less the cost of the exchanges to come, less a charge for a rare reply."""

    remembers = True
    from_outcomes = True
    keeps_to_allowed = True
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "loyalty": Parameter(0.002, 0, 1),
        "least_turns": Parameter(3, 1, 1_000_000),
        "least_share": Parameter(0.1, 0, 1),
        "blind": Parameter(0.1, 0, 1),
    }

    def __init__(self, model: Model, values: Mapping[str, float]) -> None:
        super().__init__(model, values)
        self.critic = Critic.of(model, Caution.of(values))
        self.successors = tuple(model.successors)

    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        assert past is not None
        describer = self.critic.describer
        situations = describer.situations(states, past, contexts)
        owners, replies, charge = self.critic.tried.candidates(situations)
        values = self.critic.values(situations, owners, replies) if owners.size else charge
        return Options(owners, describer.learned.symbols[replies], values - charge)
