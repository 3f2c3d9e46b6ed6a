"""The paper's local policies (Eq. 3), which look only at the edges that leave the present state."""

from collections.abc import Sequence

from apfsba.automaton.arrays import Ints, Options
from apfsba.corpus.context import Context
from apfsba.policies.policy import EdgePolicy


class MaximumProbability(EdgePolicy):
    """MP takes the most probable edge."""

    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        transitions = self.model.transitions
        return transitions.table.options(transitions.rows(states))


class RandomSampling(MaximumProbability):
    """RS draws an edge by its probability."""

    draws = True
