"""The default policy: the likeliest reply at the dialogue's learned state."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import count
from typing import ClassVar

import numpy as np

from apfsba.automaton.arrays import Column, Flags, Ints, Options, spans
from apfsba.automaton.learned import Leaves
from apfsba.automaton.model import Model
from apfsba.automaton.verdicts import inseparable
from apfsba.corpus.context import Context
from apfsba.policies.latest import Latest
from apfsba.policies.policy import Parameter, Policy

_NEGLIGIBLE = 0.002  # Next to the likeliest reply.
_KEPT_NUMBERS = 2_000_000  # Leaves and scores.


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
        self._leaves = Latest(self._locate)
        self._forget()

    def scores(self, states: Ints, past: Ints | None, contexts: Sequence[Context] | None = None) -> Options:
        assert past is not None
        rows = self._rows_at(self._leaves(states, past, contexts))
        owner, positions = spans(self._bounds.data, rows)
        return Options(owner, self._symbols.data.take(positions), self._scores.data.take(positions))

    def digest(self, state: Ints, past: Ints, context: Context) -> Hashable:
        return self._leaves(state, past, [context]).tobytes()

    def undecided(self, states: Ints, scores: Options) -> Flags:
        real = self.model.manager.at(states[scores.owner], scores.symbol)[0]
        plausible = scores.value >= self.values["least"] * scores.tops()
        return plausible & inseparable(scores._replace(value=real.astype(np.float64)))

    def _locate(self, states: Ints, past: Ints, contexts: Sequence[Context] | None) -> Leaves:
        return self.states.leaves(self.states.history.facts(states, past, contexts))

    def _rows_at(self, leaves: Leaves) -> Ints:
        """Each history's row of scores. Many histories reach the same leaves, whose row is made once."""
        if len(self._rows) * leaves.shape[1] + self._symbols.size > _KEPT_NUMBERS:
            self._forget()
        keys = leaves.view(f"V{leaves.itemsize * leaves.shape[1]}").ravel().tolist()
        if new := [key for key in dict.fromkeys(keys) if key not in self._rows]:
            self._add_rows(np.frombuffer(b"".join(new), leaves.dtype).reshape(len(new), -1))
            self._rows.update(zip(new, count(len(self._rows))))
        return np.fromiter(map(self._rows.__getitem__, keys), np.int64, len(keys))

    def _add_rows(self, leaves: Leaves) -> None:
        probabilities = self.states.probabilities(leaves)
        owner, reply = (probabilities >= _NEGLIGIBLE * probabilities.max(axis=1, keepdims=True)).nonzero()
        counts = probabilities[owner, reply] * self.states.turns[leaves[:, 0]][owner]
        self._bounds.extend(self._symbols.size + np.bincount(owner, minlength=len(leaves)).cumsum())
        self._symbols.extend(self.states.symbols[reply])
        self._scores.extend(counts.round(9))

    def _forget(self) -> None:
        self._rows: dict[bytes, int] = {}  # By the leaves.
        self._symbols = Column()  # (entry,)
        self._scores = Column(np.float64)  # (entry,)
        self._bounds = Column()  # (row + 1,) Where each row's entries begin.
        self._bounds.extend([0])
